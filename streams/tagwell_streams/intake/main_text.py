"""Extracts the title and the main text of a web page."""

from collections.abc import Mapping

import msgspec
import trafilatura
from lxml import etree
from trafilatura.metadata import extract_title

from tagwell_streams.intake.inputs import Invalid

MENUS = "//nav[not(.//text()[normalize-space()][not(ancestor::a)])]"
"""Matches menus that hold only links. trafilatura keeps those if the text has under 100 characters,
which in Chinese can be a whole story."""
MAX_ATTRIBUTES = 1_000
"""The limit for one element, whose parsing time grows with the square of its attributes."""
MAX_ELEMENTS = 250_000
MIN_CHECKED_LENGTH = 50_000
"""Shorter HTML can't hold enough attributes or elements to be slow."""


class Article(msgspec.Struct, frozen=True):
    title: str | None
    text: str
    """The main text, which is empty if the page has none."""


class _MarkupCounter:
    """An lxml parser target that builds no tree, and so takes linear time."""

    def __init__(self) -> None:
        self._elements = 0

    def start(self, _tag: str, attributes: Mapping[str, str]) -> None:
        self._elements += 1
        if len(attributes) > MAX_ATTRIBUTES:
            raise Invalid(
                f"the HTML has an element with {len(attributes):,} attributes, "
                f"and the limit is {MAX_ATTRIBUTES:,}"
            )
        if self._elements > MAX_ELEMENTS:
            raise Invalid(f"the HTML has more than {MAX_ELEMENTS:,} elements")

    def close(self) -> None:
        """lxml requires this of a target."""


def check_markup(html: str) -> None:
    """Raise Invalid if the HTML has so many elements or attributes that its tree would be slow."""
    if len(html) >= MIN_CHECKED_LENGTH:
        parser = etree.HTMLParser(target=_MarkupCounter(), encoding="utf-8")
        etree.fromstring(html.encode(errors="replace"), parser)


def extract_article(html: str) -> Article:
    """Find the title and the text, without navigation and readers' comments.

    The result depends on nothing but the argument. Raises Invalid as `check_markup` does.
    """
    check_markup(html)
    # trafilatura refuses a fragment, and a document whose first 50 characters don't say "html".
    is_document = "<html" in html[:50].lower()
    tree = trafilatura.load_html(html if is_document else f"<html>{html}")
    if tree is None:
        return Article(None, "")
    title = " ".join((extract_title(tree) or "").split())
    # With `deduplicate`, a paragraph is dropped once it has been seen on earlier pages.
    text = trafilatura.extract(
        tree, fast=True, include_comments=False, deduplicate=False, prune_xpath=MENUS
    )
    return Article(title or None, text or "")

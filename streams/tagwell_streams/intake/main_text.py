"""Extracts the title and the main text of a web page."""

from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from itertools import islice

import msgspec
import trafilatura
from lxml import etree
from lxml.html import HtmlElement
from lxml.html.builder import BODY, HTML
from more_itertools import strip

from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.walls import is_notice
from tagwell_streams.intake.inputs import Invalid
from tagwell_streams.intake.titles import extract_title

MENUS = "//nav[not(.//text()[normalize-space()][not(ancestor::a)])]"
"""Matches menus that hold only links. trafilatura keeps those if the text has under 100 characters,
which in Chinese can be a whole story."""
DESCRIPTION = """//meta[@name='description' or @name='Description' or @property='og:description'
    or @name='twitter:description']/@content[normalize-space()]"""
IN_FURNITURE = """ancestor::*[self::nav or self::footer or self::noscript or self::dialog
    or not(self::body) and (contains(@class, 'comment') or contains(@id, 'comment'))]"""
IN_ARTICLE = "ancestor-or-self::article | ancestor-or-self::main"
MAX_SUSPECT_LENGTH = 2_000
"""A longer text is taken to be the article."""
MIN_PROSE_LENGTH = 30
MAX_PARAGRAPHS = 2_000
MAX_BLOCKS = 5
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
    title = extract_title(tree)
    text = _extract_text(tree)
    block = _missed_block(tree, text)
    if block is not None:
        text = _extract_text(_as_article(block)) or text
    if not text or is_junk(text):
        # A page that a script draws has nothing else.
        text = " ".join("".join(tree.xpath(DESCRIPTION)[:1]).split()) or text
    return Article(title, text)


def _extract_text(tree: HtmlElement) -> str:
    """Return trafilatura's main text, without a cookie notice at either end."""
    # With `deduplicate`, a paragraph is dropped once it has been seen on earlier pages.
    text = trafilatura.extract(
        tree, fast=True, include_comments=False, deduplicate=False, prune_xpath=MENUS
    )
    return "\n".join(strip((text or "").split("\n"), is_notice)) or text or ""


def _missed_block(tree: HtmlElement, text: str) -> HtmlElement | None:
    """Return the element with the most prose, if it is the article and the text is not.

    trafilatura discards an article whose container looks like a sidebar, by its tag or its class.
    """
    if len(text) > MAX_SUSPECT_LENGTH:
        return None
    blocks: defaultdict[HtmlElement, list[str]] = defaultdict(list)
    for paragraph in islice(tree.iter("p"), MAX_PARAGRAPHS):
        prose = " ".join(paragraph.text_content().split())
        if len(prose) >= MIN_PROSE_LENGTH and not paragraph.xpath(IN_FURNITURE):
            blocks[paragraph.getparent()].append(prose)
    lengths = {block: sum(map(len, paragraphs)) for block, paragraphs in blocks.items()}
    ranked = sorted(blocks, key=lengths.__getitem__, reverse=True)[:MAX_BLOCKS]
    block = next((block for block in ranked if not is_junk("\n".join(blocks[block]))), None)
    if block is None or any(prose[:MIN_PROSE_LENGTH] in text for prose in blocks[block]):
        return None
    if not text or is_junk(text):
        return block
    is_beside_article = tree.xpath("//article | //main") and not block.xpath(IN_ARTICLE)
    return block if lengths[block] > 2 * len(text) and not is_beside_article else None


def _as_article(block: HtmlElement) -> HtmlElement:
    """Return a document whose only content is a copy of the block, as an article."""
    article = deepcopy(block)
    article.tag = "article"
    article.tail = None
    article.attrib.clear()
    return HTML(BODY(article))

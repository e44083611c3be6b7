"""The title and the main text of a web page."""

import msgspec
import trafilatura
from trafilatura.metadata import extract_title

MENUS = "//nav[not(.//text()[normalize-space()][not(ancestor::a)])]"
"""Only links. trafilatura keeps them beside under 100 characters, in Chinese a whole story."""


class Article(msgspec.Struct, frozen=True):
    title: str | None
    text: str
    """Empty if the page has none."""


def extract_article(html: str) -> Article:
    """Leaves out navigation and readers' comments. Depends on nothing but its argument."""
    # trafilatura refuses a fragment, and a document whose first 50 characters don't say "html".
    whole = "<html" in html[:50].lower()
    tree = trafilatura.load_html(html if whole else f"<html>{html}")
    if tree is None:
        return Article(None, "")
    title = " ".join((extract_title(tree) or "").split())
    # With `deduplicate`, a paragraph is dropped once it has been seen on earlier pages.
    text = trafilatura.extract(
        tree, fast=True, include_comments=False, deduplicate=False, prune_xpath=MENUS
    )
    return Article(title or None, text or "")

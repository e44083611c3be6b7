"""Finds a page's own headline among those of its teasers, and apart from its site's name."""

import re

from lxml.html import HtmlElement

from tagwell_core.text import words

DECLARED_TITLES = (
    "//meta[@property='og:title' or @name='og:title']/@content",
    "//meta[@name='twitter:title' or @property='twitter:title']/@content",
    "//title[not(ancestor::svg)]/text()",
)
SITE_NAME = "//meta[@property='og:site_name' or @name='application-name']/@content"
HEADINGS = """(//h1 | //h2)[not(ancestor::nav or ancestor::footer)]
    [not((parent::a | .//a)[@href='/' or @rel='home'])]"""
"""Leaves out a logo, which is a heading that links to the home page."""
SEPARATOR = re.compile(r" [|•·»–—/~-] | :: |[｜|]")
IN_TEASER = """ancestor::aside | ancestor::a | .//a | ancestor-or-self::*[position() < 4]
    [contains(@class, 'teaser') or contains(@class, 'related') or contains(@class, 'promo')
    or contains(@class, 'widget') or contains(@class, 'sidebar')][not(self::body)]"""
IN_ARTICLE = "ancestor::article | ancestor::main"
MAX_HEADINGS = 200
MAX_LENGTH = 5_000
MAX_SITE_NAME_LENGTH = 25


def extract_title(tree: HtmlElement) -> str | None:
    """Return the heading that the page's metadata confirms, or else the best title there is."""
    site = words(_first(tree, SITE_NAME))
    titles = (_first(tree, path) for path in DECLARED_TITLES)
    declared = [title for title in titles if words(title) not in ((), site)]
    headings = [
        heading
        for heading in tree.xpath(HEADINGS)[:MAX_HEADINGS]
        if words(_text(heading)) not in ((), site)
    ]
    confirmed = [
        _text(heading)
        for heading in headings
        if any(_is_headline_of(title, heading) for title in declared)
    ]
    if confirmed:
        return max(confirmed, key=len)
    own = [heading for heading in headings if heading.tag == "h1" and not heading.xpath(IN_TEASER)]
    # A <title> is often worded for search engines, or is the same on every page.
    has_og_title = bool(_first(tree, DECLARED_TITLES[0])) and bool(declared)
    if len(own) == 1 and not has_og_title and not any(_text(own[0]) in title for title in declared):
        return _text(own[0])
    if declared:
        return _without_site_name(declared[0], site)
    return _text(own[0]) if own else _first(tree, DECLARED_TITLES[-1]) or None


def _is_headline_of(title: str, heading: HtmlElement) -> bool:
    """Say whether a heading is a declared title, but for the names of its site and section."""
    text = " ".join(words(_text(heading)))
    parts = [" ".join(words(part)) for part in SEPARATOR.split(title)]
    whole = " ".join(parts)
    if f" {text} " not in f" {whole} ":
        return False
    # Outside the article, the last part or a short one is rather the name of the site.
    is_site_like = len(parts) > 1 and text == parts[-1]
    if heading.tag == "h1" and heading.xpath(IN_ARTICLE):
        return text in parts or 2 * len(text) > len(whole)
    return not is_site_like and len(text) >= max(map(len, parts))


def _without_site_name(title: str, site: tuple[str, ...]) -> str:
    """Drop the site's name from either end. If it is unknown, it is taken to be the last part."""
    separators = list(SEPARATOR.finditer(title))
    if not separators:
        return title
    if words(title[: separators[0].start()]) == site:
        return title[separators[0].end() :].strip() or title
    last = separators[-1]
    rest = title[: last.start()].strip()
    ending = title[last.end() :]
    is_site = words(ending) == site if site else len(ending) <= max(len(rest), MAX_SITE_NAME_LENGTH)
    return rest if is_site and rest else title


def _first(tree: HtmlElement, path: str) -> str:
    return " ".join("".join(tree.xpath(path)[:1]).split())[:MAX_LENGTH]


def _text(heading: HtmlElement) -> str:
    return " ".join(heading.text_content().split())

"""Removes the HTML that a CMS leaves in a page's `title` and `text`."""

import re

from tagwell_core.text import unescape_html

_BLOCKS = "p|div|br|hr|h[1-6]|li|ul|ol|tr|table|blockquote|figure|figcaption|section|article|pre"
_INLINE = "a|b|i|u|em|strong|span|sup|sub|small|mark|code|cite|abbr|font|img|td|th|html|body"
_SIGN_OF_HTML = re.compile(rf"</(?:{_BLOCKS}|{_INLINE})>|<br ?/?>|\A\s*<p>", re.IGNORECASE)
_BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS})(?:[\s/][^<>]*)?>", re.IGNORECASE)
# w3lib's function for this takes quadratic time on scripts that are never closed.
_SCRIPT = re.compile(r"<(script|style)[\s>].*?(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
_CELL_END = re.compile(r"</t[dh]>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z][a-z0-9-]*(?:[\s/][^<>]*)?>|<![^<>]*>", re.IGNORECASE)


def plain_text(text: str) -> str:
    """Return a text with its tags removed and its escapes decoded. Plain text is unchanged."""
    if _SIGN_OF_HTML.search(text):
        text = _SCRIPT.sub("", text)
        text = _TAG.sub("", _CELL_END.sub(" ", _BLOCK_TAG.sub("\n", text)))
        text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    return unescape_html(text)

"""Removes the HTML that a CMS leaves in a page's `title` and `text`."""

import html
import re

_BLOCKS = "p|div|br|hr|h[1-6]|li|ul|ol|tr|table|blockquote|figure|figcaption|section|article|pre"
_INLINE = "a|b|i|u|em|strong|span|sup|sub|small|mark|code|cite|abbr|font|img|td|th|html|body"
_SIGN_OF_HTML = re.compile(rf"</(?:{_BLOCKS}|{_INLINE})>|<br ?/?>|\A\s*<p>", re.IGNORECASE)
_BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS})(?:[\s/][^<>]*)?>", re.IGNORECASE)
# w3lib's function for this takes quadratic time on scripts that are never closed.
_SCRIPT = re.compile(r"<(script|style)[\s>].*?(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
_CELL_END = re.compile(r"</t[dh]>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z][a-z0-9-]*(?:[\s/][^<>]*)?>|<![^<>]*>", re.IGNORECASE)
# Without the semicolon, the "&copy=2" of a link would be an escape.
_ESCAPE = re.compile(r"&(?:amp;)?(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def plain_text(text: str) -> str:
    """Return a text with its tags removed and its escapes decoded. Plain text is unchanged."""
    if _SIGN_OF_HTML.search(text):
        text = _SCRIPT.sub("", text)
        text = _TAG.sub("", _CELL_END.sub(" ", _BLOCK_TAG.sub("\n", text)))
        text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    return _ESCAPE.sub(_decode, text)


def _decode(escape: re.Match[str]) -> str:
    """Decode an escape, which a feed may have escaped once more."""
    once = html.unescape(escape[0])
    decoded = html.unescape(once) if escape[0].startswith("&amp;") else once
    # html.unescape reads the "&not" of an unknown name such as "&notes;".
    return escape[0] if len(decoded) > 2 and not escape[0].startswith("&amp;") else decoded

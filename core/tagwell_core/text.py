"""Normal forms of text, and what counts as "the same text".

There are two notions of it. The digests of both are stored, so neither may ever change.

    ignores                             normal form   digest
    letter case and spacing             fold          text_digest
    those, and punctuation              words         text_key

The strict one applies where a person means one text: a correction, a label's name, an id.
The loose one applies where near copies must count once: exact matches, training examples, folds
and erasure.
"""

import html
import re
import unicodedata
from functools import lru_cache
from html.entities import html5

from tagwell_core.hashing import digest

MAX_CACHED_LENGTH = 200
MAX_CACHED_TEXTS = 4096
# Not + or #, which tell C from C++ and C#.
_SEPARATORS = re.compile(r"[\s!\"()*,./:;<=>?@\[\\\]^_`{|}~\-‐–—“”«»·•、。]+")
_DOTTED_INITIALS = re.compile(r"\b(?:[^\W\d]\.){1,}[^\W\d]\b")
_COMPARISON_SIGN = re.compile(r"(?<![-=])[<>](?==?\s?[$€£]?\d)")
# Without the semicolon, the "&copy=2" of a link would be an escape.
_HTML_ESCAPE = re.compile(r"&(?:amp;)?([a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def unescape_html(text: str) -> str:
    """Decode HTML's escapes, also those that a feed has escaped once more, as in "&amp;lt;"."""
    return _HTML_ESCAPE.sub(_decode_escape, text)


def _decode_escape(escape: re.Match[str]) -> str:
    name = escape[1]
    # html.unescape would read the "&not" of an unknown name such as "&notes;".
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html5.get(f"{name};", f"&{name};")


def tidy(text: str) -> str:
    """Return the form that a model reads: NFC, with single spaces and no empty lines."""
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    return "\n".join(line for line in lines if line)


def fold(text: str) -> str:
    """Return the strict normal form, which ignores only letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def text_digest(text: str) -> str:
    """Return the digest of the strict normal form. A text's correction is stored under it."""
    return digest(fold(text))


def words(text: str) -> tuple[str, ...]:
    """Return the loose normal form, in which "V.P., R&D" has the words of "vp r and d"."""
    # Several steps of each task ask for the words of a form's value.
    return _cached_words(text) if len(text) <= MAX_CACHED_LENGTH else _words(text)


def _words(text: str) -> tuple[str, ...]:
    plain = _DOTTED_INITIALS.sub(lambda match: match[0].replace(".", ""), fold(text))
    if "<" in plain or ">" in plain:
        plain = _COMPARISON_SIGN.sub(lambda sign: " under " if sign[0] == "<" else " over ", plain)
    plain = plain.replace("&", " and ").replace("'", "").replace("’", "")
    return tuple(filter(None, _SEPARATORS.split(plain)))


_cached_words = lru_cache(MAX_CACHED_TEXTS)(_words)


def text_key(text: str) -> str:
    """Return the digest of the loose normal form. A training example is identified by it."""
    return digest(" ".join(words(text)) or fold(text))

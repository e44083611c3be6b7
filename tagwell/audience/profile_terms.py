"""Names the terms that people have, and on which segments filter."""

from functools import lru_cache
from urllib.parse import urlsplit

from tagwell_core.errors import TagwellError
from tagwell_core.text import words

PERSON = "person"
"""The term that every person has."""
ACCOUNT = "account"
"""The term whose value is the row id of the person's account."""
MARKETING_GIVEN = "+marketing"
MARKETING_REFUSED = "-marketing"
INTERACTION = "interaction"
SITE = "site"
FORM = "form"
MAX_CACHED_NAMES = 50_000


def term(field: str, value: str) -> str:
    return f"{field}={value}"


@lru_cache(MAX_CACHED_NAMES)
def activity_term(field: str, value: str) -> str:
    """Return the term of an interaction type, a site or a form. No task's term can be the same."""
    spelling = "_".join(words(value.replace("_", " "))) if field == INTERACTION else value
    return term(f"#{field}", spelling.casefold())


@lru_cache(MAX_CACHED_NAMES)
def site_of(url: str) -> str:
    """Return a URL's host, or the scheme of a URI that has none, such as `session:`."""
    parts = urlsplit(url)
    return parts.hostname or f"{parts.scheme}:"


def parse_host(site: str | None) -> str | None:
    """Return the host, without its port, of a site written as in the collector's settings."""
    if not site:
        return None
    try:
        return site_of(site if "://" in site else f"//{site}")
    except ValueError:
        raise TagwellError(f"{site!r} is no host, such as news.example.") from None

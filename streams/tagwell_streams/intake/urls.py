"""Canonicalises URLs, so that all those that lead to a page give it one key.

courlan is not used for this. It takes `uid`, `cid`, `keyword` and `source` for trackers, and so
merges pages that differ.
"""

import ipaddress
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

import idna
from more_itertools import powerset

from tagwell_streams.intake.tracking_parameters import is_tracker

MAX_URL_LENGTH = 4096
MAX_COMBINED_PARAMETERS = 4
"""How many of a URL's ignored parameters are tried in every combination for its former keys."""

TEXT_SCHEME = "text:"
"""Starts the key of a text that an interaction gave without a URL."""

_DEFAULT_PORTS = {"http": 80, "https": 443}
# A scheme with a dot in it would be the host of a URL that lacks its scheme.
_OTHER_URI = re.compile(r"(?!localhost:)(?P<scheme>[A-Za-z][A-Za-z0-9+_-]+):(?P<rest>\S.*)")
_BROWSER_SCHEMES = frozenset(
    "http https ftp file data blob about javascript vbscript mailto tel sms".split()  # noqa: SIM905
)
"""These name a web page, or no content at all."""
# A newsletter's link names its reader, and a page's key is kept for good.
_EMAIL = re.compile(r"[\w.+' -]+@[\w-]+(\.[\w-]+)*\.[a-zA-Z]{2,}")
_FILE_ENDING = r"\.(?i:avif|css|gif|html?|jpe?g|js|json|mp[34]|pdf|png|svg|webp)($|[&#])"
_NESTED_EMAIL = re.compile(rf"(^|=)(?![^&#=]*{_FILE_ENDING}){_EMAIL.pattern}($|[&#])")
# With an = before any ?, the fragment is no route but holds values, such as a login's tokens.
_ROUTE = re.compile(r"(?=[!/])(?P<bang>!?)/?(?P<path>[^?#=]*)(\?(?P<query>[^#]*)|(?=#)|$)")
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_PLAIN_PATH = re.compile(r"(/(?!\.)[\w.~-]*)+", re.ASCII)


def canonical_url(
    url: str, ignored_parameters: Collection[str] = (), *, sort_query: bool = True
) -> str:
    """Drop credentials, trackers and an anchor, sort the query, and normalise the rest.

    Without `sort_query` the result is not a key, but the URL to request from the site.
    Raises ValueError for what is not an http or https URL, or is too long.
    """
    _check_length(url)
    url = url.strip()
    try:
        origin, path, query, fragment = _split_url(url)
    except ValueError as error:
        # Whatever stands before an @ may be a password.
        shown = url.rpartition("@")[2][:80]
        raise ValueError(f"{shown!r} is not a page's URL: {error}.") from None
    query = _canonical_query(query, ignored_parameters, _holds_email, sort=sort_query)
    route = _canonical_route(fragment, ignored_parameters) if sort_query else ""
    return _check_length(_join(origin, path, query) + route)


def content_key(uri: str, ignored_parameters: Collection[str] = ()) -> str:
    """Return a web page's canonical URL, or another URI, such as `session:2027/S12`, as it is.

    Raises ValueError for what is neither.
    """
    other = _OTHER_URI.fullmatch(_check_length(uri).strip())
    if other is None or other["scheme"].lower() in _BROWSER_SCHEMES:
        return canonical_url(uri, ignored_parameters)
    if _CONTROL.search(other[0]) or _EMAIL.search(unquote(other[0])):
        raise ValueError("A URI can't hold an e-mail address or a character that is not printable.")
    # It raises for what the readers of a page's key could not split.
    urlsplit(other[0])
    return f"{other['scheme'].lower()}:{other['rest']}"


def is_web_page(key: str) -> bool:
    """Return whether a page's key is an http or https URL."""
    return key.startswith(("https://", "http://"))


def former_keys(url: str, ignored_parameters: Collection[str]) -> list[str]:
    """Return the keys that a valid URL had before some of its parameters were set as ignored."""
    if not is_web_page(content_key(url)):
        return []
    origin, path, query, fragment = _split_url(url.strip())
    parameters = [*_parameters(query), *_parameters(fragment.partition("?")[2])]
    names = {_plain_name(parameter.partition("=")[0]) for parameter in parameters}
    ignored = sorted(names & {name.lower() for name in ignored_parameters})
    subsets = [*powerset(ignored[:MAX_COMBINED_PARAMETERS]), ignored]
    keys = [
        _join(origin, path, _canonical_query(query, subset, _holds_email, sort=True))
        + _canonical_route(fragment, subset)
        for subset in subsets
    ]
    # The last is the key that it has now.
    return [key for key in dict.fromkeys(keys) if key != keys[-1]]


def current_key(key: str, ignored_parameters: Collection[str] = ()) -> str:
    """Return a stored key, or its successor if it holds a tracker or an e-mail address."""
    if "?" not in key or not is_web_page(key) or canonical_url(key) == key:
        return key
    return canonical_url(key, ignored_parameters)


def shared_key(key: str) -> str | None:
    """Return the key that release 1 gave to this page and to others, or None if it had its own.

    It dropped hash routes, and took a file name such as logo@2x.png for an e-mail address.
    """
    if ("#" not in key and "@" not in key) or not is_web_page(key):
        return None
    origin, path, query, _ = _split_url(key)
    shared = _join(origin, path, _canonical_query(query, (), _resembles_email, sort=True))
    return None if shared == key else shared


def _join(origin: str, path: str, query: str) -> str:
    return origin + _canonical_path(path) + (f"?{query}" if query else "")


def _canonical_route(fragment: str, ignored_parameters: Collection[str]) -> str:
    """Return a fragment with its # if it is a single-page app's route, and else nothing."""
    route = _ROUTE.match(fragment)
    if route is None:
        return ""
    query = _canonical_query(route["query"] or "", ignored_parameters, _holds_email, sort=True)
    segments = (segment for segment in route["path"].split("/") if not _holds_email(segment))
    # A plain = would make the key's own fragment no route.
    path = _canonical_path(f"/{'/'.join(segments)}").replace("=", "%3D")
    rest = f"{path}?{query}" if query else path
    return "" if rest == "/" else f"#{route['bang']}{rest}"


def _check_length(url: str) -> str:
    if len(url) > MAX_URL_LENGTH:
        raise ValueError(f"The URL has {len(url):,} characters; the limit is {MAX_URL_LENGTH:,}.")
    return url


def _split_url(url: str) -> tuple[str, str, str, str]:
    """Return a URL's canonical origin, its path, its query and its fragment."""
    if _CONTROL.search(url):
        raise ValueError("it has a line break or another character that is not printable")
    parts = urlsplit(url)
    if parts.scheme not in _DEFAULT_PORTS:
        raise ValueError("it must start with http:// or https://")
    return _canonical_origin(parts.scheme, parts.netloc), parts.path, parts.query, parts.fragment


@lru_cache(maxsize=1024)
def _canonical_origin(scheme: str, authority: str) -> str:
    """Normalise the scheme, host and port, and drop any credentials."""
    # Browsers end the host at a backslash, and urlsplit does not.
    if "\\" in authority:
        raise ValueError("its host has a backslash")
    parts = urlsplit(f"//{authority}")
    host = (parts.hostname or "").removesuffix(".")
    if ":" in host:
        host = f"[{ipaddress.IPv6Address(host)}]"
    else:
        host = unquote(host).lower()
        if not host.isascii():
            host = idna.encode(host, uts46=True).decode().removesuffix(".")
        if not _HOST.fullmatch(host):
            raise ValueError("it has no valid host")
    try:
        port = "" if parts.port in (None, _DEFAULT_PORTS[scheme]) else f":{parts.port}"
    except ValueError:
        raise ValueError("its port is not a number up to 65535") from None
    return f"{scheme}://{host}{port}"


def _canonical_path(path: str) -> str:
    """Normalise percent-encoding, resolve dot segments and drop session ids."""
    if _PLAIN_PATH.fullmatch(path):
        return path
    kept: list[str] = []
    segment = ""
    # Each segment is quoted by itself, since %2F is not a slash.
    for raw_segment in path.split("/")[1:]:
        segment = _SESSION_IN_PATH.sub("", quote(unquote_to_bytes(raw_segment), "!$&'()*+,;=:@"))
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join([*kept, ""] if segment in (".", "..") else kept)


def _canonical_query(
    query: str,
    ignored_parameters: Collection[str],
    is_private: Callable[[str], bool],
    *,
    sort: bool,
) -> str:
    """Drop trackers, ignored parameters and those with a private value, and normalise the rest."""
    if not query:
        return ""
    ignored = {name.lower() for name in ignored_parameters}
    kept = []
    for parameter in _parameters(query):
        name, equals, value = parameter.partition("=")
        plain = _plain_name(name)
        if not (plain in ignored or is_tracker(plain) or is_private(value)):
            kept.append((_requote(name), equals + _requote(value)))
    if sort:
        # The values of a repeated name keep their order, which may have a meaning.
        kept.sort(key=lambda pair: pair[0])
    return "&".join(name + value for name, value in kept)


def _parameters(query: str) -> list[str]:
    return [parameter for parameter in query.replace("+", " ").split("&") if parameter]


def _plain_name(name: str) -> str:
    # Links that were escaped for HTML twice arrive with &amp; between their parameters.
    return unquote(name).lower().removeprefix("amp;")


def _resembles_email(value: str) -> bool:
    return bool(_EMAIL.fullmatch(unquote(value)))


def _holds_email(value: str) -> bool:
    """Return whether a value is an address, or a link with one, even if it was encoded again."""
    if "%" in value:
        value = unquote(unquote(unquote(value)))
    return "@" in value and bool(_NESTED_EMAIL.search(value))


def _requote(text: str) -> str:
    return quote(unquote_to_bytes(text), " !$'()*,;:@/?").replace(" ", "+")

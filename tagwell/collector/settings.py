"""Defines the `collector` section of the settings, and parses the sites that it lists."""

from collections.abc import Iterable
from typing import Annotated

import msgspec

from tagwell_streams.events import Purpose
from tagwell_streams.intake.urls import canonical_url
from tagwell_streams.settings import Count


class CollectorSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    sites: tuple[str, ...] = ()
    """Each is a host, or an origin if the site is not on https."""
    form_events: tuple[str, ...] = ("Form Submitted",)
    consent_categories: dict[Purpose, tuple[str, ...]] = {}
    """The consent manager's categories for a purpose, in place of the usual ones."""
    client_events_a_minute: Count = 600
    site_events_a_minute: Count = 60_000
    fetch: bool = True
    sitemaps: bool = True
    fetch_pause_seconds: Annotated[float, msgspec.Meta(ge=0)] = 1
    refetch_hours: Annotated[float, msgspec.Meta(ge=0)] = 24

    def __post_init__(self) -> None:
        origins(self.sites)


def origins(sites: Iterable[str]) -> dict[str, str]:
    """Map each site's host, with any unusual port, to its origin. Raises ValueError on a path."""
    found = {}
    for site in sites:
        url = canonical_url(site if "://" in site else f"https://{site}")
        if not url.endswith("/") or url.count("/") != 3:
            raise ValueError(f"{site!r} must be a host, such as news.example, with no path")
        found[url.split("/")[2]] = url.removesuffix("/")
    return found


def host_of(url: object) -> str | None:
    """Return a URL's host, with any unusual port, or None if it is not a valid URL."""
    try:
        return canonical_url(url).split("/", 3)[2] if isinstance(url, str) else None
    except ValueError:
        return None

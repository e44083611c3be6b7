"""Reads the `Retry-After` header of an HTTP response."""

from collections.abc import Mapping

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait, or None if the header holds neither a number nor a date."""
    try:
        return Retry().parse_retry_after(headers.get("Retry-After", ""))
    except (InvalidHeader, ValueError, OverflowError):
        return None

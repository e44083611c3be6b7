"""Parses times as producers and spreadsheets write them, and refuses ambiguous ones."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from dateutil import parser

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?", re.ASCII)
_COMPACT_DATE = re.compile(r"(19|20)\d{6}(\d{6})?")
# fromisoformat takes any character for the T, and would read the date 2026-03-03-05:00 as 5 am.
_ISO = re.compile(r"\d{4}-?(\d\d-?\d\d|W\d\d-?\d)([Tt]\d\d[\d:.,]*([Zz]|[+-][\d:]+)?)?")
_YEAR_FIRST = re.compile(r"(?<![\d:.])(\d{4})([-/.]) ?(\d\d?)\2 ?(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d:.])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4})(?!\d)")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
# The zones of RFC 2822, and others whose abbreviation has one meaning. IST and BST have several.
_ZONE_HOURS = {
    "UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SGT": 8, "HKT": 8, "JST": 9,
    "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
_MAX_LENGTH = 100
_UNREADABLE = "is not a time that can be read"
_INCOMPLETE = "is not a whole date with a day, a month and a year of four digits"


class _BadTime(Exception):
    """Says what is wrong with a value, as the end of a sentence about it."""


def parse_time(value: object) -> datetime:
    """Return the time in UTC, or raise ValueError with the cause. A time with no zone is UTC."""
    try:
        moment = _parse(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except _BadTime as error:
        cause = str(error)
    except (ValueError, ArithmeticError):
        cause = "is not a time that exists, or can't be read as one"
    raise ValueError(
        f"{repr(value)[:_MAX_LENGTH]} {cause}. Write it year first, such as 2026-03-25 or "
        "2026-03-25T09:30:00Z, or as seconds or milliseconds since 1970."
    )


def _parse(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _BadTime(_UNREADABLE)
    text = " ".join(str(value).split())
    if len(text) > _MAX_LENGTH:
        raise _BadTime(_UNREADABLE)
    if _COMPACT_DATE.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    if _NUMBER.fullmatch(text):
        return _from_epoch(float(text))
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text.upper())
    return _from_text(text)


def _from_epoch(number: float) -> datetime:
    """Read a number as seconds or as milliseconds since 1970, by its size."""
    # Both ranges run from 1973 to 2286. Outside them lie years and spreadsheets' day numbers.
    if 1e8 <= number < 1e10:
        return _EPOCH + timedelta(seconds=number)
    if 1e11 <= number < 1e13:
        return _EPOCH + timedelta(milliseconds=number)
    raise _BadTime("is a number, but no likely count of seconds or milliseconds")


def _from_text(text: str) -> datetime:
    """Parse any other spelling with dateutil, which must not guess or fill in anything."""
    # JavaScript writes GMT+0100 (Central European Time), and dateutil would reverse that sign.
    text = re.sub(r"(?<=\d) \([^()]*\)$", "", text)
    text = re.sub(r"(GMT|UTC) ?(?=[+-]\d)", "", text)
    text = _with_iso_date(text)
    # dateutil fills missing parts from its default, so two defaults show whether any are missing.
    first, second = (
        parser.parse(text, default=datetime(year, month, month), tzinfos=_zone)  # noqa: DTZ001
        for year, month in ((2000, 1), (2004, 3))
    )
    if first != second or str(first.year) not in text:
        raise _BadTime(_INCOMPLETE)
    return first


def _with_iso_date(text: str) -> str:
    """Rewrite a date that is all numbers as ISO 8601. One that names its month is left alone."""
    year_first = _YEAR_FIRST.search(text)
    if year_first:
        day = date(int(year_first[1]), int(year_first[3]), int(year_first[4]))
        if text[year_first.end() :].startswith(("-", "+")):
            raise _BadTime("has a zone but no time of day")
        return text.replace(year_first[0], day.isoformat())
    year_last = _YEAR_LAST.search(text)
    if year_last:
        low, high = sorted((int(year_last[1]), int(year_last[3])))
        if 0 < low < high <= 12:
            raise _BadTime("is ambiguous: either the day or the month could be first")
        return text.replace(year_last[0], date(int(year_last[4]), low, high).isoformat())
    if not _MONTH_NAME.search(text):
        raise _BadTime(_INCOMPLETE)
    return text


def _zone(name: str | None, seconds: int | None) -> tzinfo:
    """Resolve a time zone for dateutil. With neither a name nor an offset, it is UTC."""
    if seconds is not None or name is None:
        return timezone(timedelta(seconds=seconds or 0))
    if name not in _ZONE_HOURS:
        raise _BadTime(f"has the zone {name}, which is unknown or has several meanings")
    return timezone(timedelta(hours=_ZONE_HOURS[name]))

"""Times as producers and spreadsheets spell them. What could mean two things is refused."""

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
_LONGEST = 100
_UNREADABLE = "is not a time that can be read"


class _Refusal(Exception):
    """Says what is wrong with a value, as the end of a sentence about it."""


def parse_time(value: object) -> datetime:
    """The moment in UTC. A time without a zone is UTC. Raises ValueError with the cause."""
    try:
        moment = _parse(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except _Refusal as refusal:
        cause = str(refusal)
    except (ValueError, ArithmeticError):
        cause = "is not a time that exists, or can't be read as one"
    raise ValueError(
        f"{repr(value)[:_LONGEST]} {cause}. Write it year first, such as 2026-03-25 or "
        "2026-03-25T09:30:00Z, or as seconds or milliseconds since 1970."
    )


def _parse(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _Refusal(_UNREADABLE)
    text = " ".join(str(value).split())
    if len(text) > _LONGEST:
        raise _Refusal(_UNREADABLE)
    if _COMPACT_DATE.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    if _NUMBER.fullmatch(text):
        return _from_epoch(float(text))
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text.upper())
    return _from_words(text)


def _from_epoch(number: float) -> datetime:
    # Both ranges run from 1973 to 2286. Outside them lie years and spreadsheets' day numbers.
    if 1e8 <= number < 1e10:
        return _EPOCH + timedelta(seconds=number)
    if 1e11 <= number < 1e13:
        return _EPOCH + timedelta(milliseconds=number)
    raise _Refusal("is a number, but no likely count of seconds or milliseconds")


def _from_words(text: str) -> datetime:
    # JavaScript writes GMT+0100 (Central European Time), and dateutil would reverse that sign.
    text = re.sub(r"(GMT|UTC) ?(?=[+-]\d)", "", re.sub(r"(?<=\d) \([^()]*\)$", "", text))
    if found := _YEAR_FIRST.search(text):
        day = date(int(found[1]), int(found[3]), int(found[4]))
        if text[found.end() :].startswith(("-", "+")):
            raise _Refusal("has a zone but no time of day")
        text = text.replace(found[0], day.isoformat())
    elif found := _YEAR_LAST.search(text):
        low, high = sorted((int(found[1]), int(found[3])))
        if 0 < low < high <= 12:
            raise _Refusal("is ambiguous: either the day or the month could be first")
        text = text.replace(found[0], date(int(found[4]), low, high).isoformat())
    elif not _MONTH_NAME.search(text):
        raise _Refusal("is not a whole date with a day, a month and a year of four digits")
    # dateutil fills the gaps from its default, so two defaults bring the gaps to light.
    first, second = (
        parser.parse(text, default=datetime(year, month, month), tzinfos=_zone)  # noqa: DTZ001
        for year, month in ((2000, 1), (2004, 3))
    )
    if first != second or str(first.year) not in text:
        raise _Refusal("is not a whole date with a day, a month and a year of four digits")
    return first


def _zone(name: str | None, seconds: int | None) -> tzinfo:
    if seconds is not None or name is None:
        return timezone(timedelta(seconds=seconds or 0))
    if name not in _ZONE_HOURS:
        raise _Refusal(f"has the zone {name}, which is unknown or has several meanings")
    return timezone(timedelta(hours=_ZONE_HOURS[name]))

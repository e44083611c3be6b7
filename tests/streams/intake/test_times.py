import re
import time
from datetime import UTC, datetime

import pytest

from tagwell_streams.intake.times import parse_time

MOMENT = datetime(2026, 3, 25, 9, 30, tzinfo=UTC)


@pytest.fixture(autouse=True)
def local_zone_is_not_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-25T09:30:00Z",
        "2026-03-25t10:30:00.000+01:00",
        " 2026-03-25 09:30 ",
        "2026-03-25 10:30:00+01",
        "2026-03-25 09:30:00 UTC",
        "20260325T093000Z",
        "20260325093000",
        "2026/3/25 9:30",
        1774431000,
        1774431000.0,
        "1774431000",
        1774431000000,
        "1774431000000",
        "25 March 2026 09:30",
        "March 25th, 2026 at 9:30 AM",
        "25-Mar-2026 10:30 CET",
        "Wed, 25 Mar 2026 04:30:00 -0500",
        "Wed, 25 Mar 2026 04:30:00 EST",
        "Wed, 25 Mar 2026 09:30:00 GMT",
        "Wed Mar 25 2026 10:30:00 GMT+0100 (Central European Standard Time)",
        "25/03/2026 09:30",
        "3/25/2026 9:30 am",
        "25.03.2026 09:30",
    ],
)
def test_spellings_of_a_moment_agree(value):
    assert parse_time(value).isoformat() == MOMENT.isoformat()


@pytest.mark.parametrize("value", ["2026-03-03", "20260303", "3 March 2026", "03/03/2026"])
def test_a_date_is_its_midnight_in_utc(value):
    assert parse_time(value) == datetime(2026, 3, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2026", "ambiguous"),
        ("1.2.2026 09:30", "ambiguous"),
        ("25 March 2026 09:30 IST", "zone IST"),
        ("2026-03-25-05:00", "no time of day"),
        *[
            (v, "whole date")
            for v in ("March 2026", "25 March", "2026-03", "09:30", "25/03/26", "")
        ],
        *[(v, "exists") for v in ("2026-02-30", "2026-25-03", "31/04/2026", "2026-03-25T25:00")],
        ("0001-01-01T00:00+05:00", "exists"),
        *[(v, "number") for v in (2026, "46106", -1, 10**20)],
        *[(v, "") for v in (True, None, [], float("nan"), "yesterday", "maybe")],
    ],
)
def test_a_doubtful_time_is_refused_with_the_value_and_the_fix(value, cause):
    with pytest.raises(
        ValueError, match=f"{re.escape(repr(value))} .*{cause}.*Write it year first"
    ):
        parse_time(value)

from datetime import UTC, datetime

import msgspec
import pytest

from tagwell.destinations.slack import slack_message
from tagwell_streams.events import Account, DeadLetter, DriftEvent, Entity, EntityEvent, Surge
from tagwell_streams.log import Origin

AT = datetime(2026, 3, 1, tzinfo=UTC)
ACCOUNT = Account("name:at-t", "AT&T")
PAGE = {"url": "https://a.example/", "title": "Fraud"}


@pytest.mark.parametrize(
    ("event", "lines"),
    [
        (
            Surge("1", AT, ACCOUNT, None, "pay", "Payments", 4, 19, 2, 1.5, 0.01, (PAGE["url"],)),
            ["AT&amp;T is surging on Payments: 19 reads by 4 people in 3 weeks", PAGE["url"]],
        ),
        (
            DriftEvent("1", AT, "topics", None, "topics@1", "new_subject", "New.", 9, (), ()),
            ["Drift in topics: New."],
        ),
        (
            DeadLetter("1", AT, "pages", Origin("pages", 0, 0), "no URL", None, b"raw", False),
            ["Dead letter on pages: no URL"],
        ),
        (
            EntityEvent("1", "k", 1, AT, "pages", "lost", Entity("a", "Acme", "company", True)),
            ["k lost the entity Acme"],
        ),
        (
            {"type": "segment.entered", "segment": "CFOs", "person": "p", "account": ACCOUNT},
            ["p of AT&amp;T entered the segment CFOs"],
        ),
        (
            {"type": "next_page", "page": PAGE, "person": "p", "user_id": "u7"},
            ["Next page for u7: Fraud", PAGE["url"]],
        ),
    ],
)
def test_each_kind_of_event_reads_as_a_sentence(event, lines):
    message = slack_message("any", msgspec.json.decode(msgspec.json.encode(event)))
    assert [block["text"]["text"] for block in message["blocks"]] == lines

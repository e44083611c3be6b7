"""What events say of a conversation, a page's language and an abstention."""

import msgspec
import pytest

from tagwell_streams.events import PageEnriched
from tests.streams.test_records import URL, Flow

TURNS = [
    {"role": "Agent", "text": "Hello", "author": "sam@desk.example"},
    {"role": "Customer", "text": "I want\na"},
]
TRANSCRIPT = "Agent: Hello\nCustomer: I want a"


@pytest.mark.parametrize("turns", [TURNS, TRANSCRIPT])
async def test_a_registration_keeps_its_turns_only_as_its_message(turns):
    flow = Flow("registrations", registration_fields=("turns",))
    await flow.send(0, {"turns": turns})
    assert flow.record == {"message": TRANSCRIPT}
    assert flow.events[0]["tags"]["intent"]["decision"] == "accepted"


async def test_a_page_may_be_a_conversation():
    flow = Flow("pages")
    await flow.send(0, {"url": URL, "turns": TURNS})
    assert flow.record == {"url": URL, "text": TRANSCRIPT}


async def test_a_conversation_is_corrected_by_its_turns():
    flow = Flow("registrations")
    await flow.send(0, {"turns": TURNS})
    label = flow.message(1, {"task": "intent", "turns": TURNS, "label": "b"})
    await flow.route(await flow.intake.accept("labels", label))
    assert flow.events[-1]["tags"]["intent"]["decision"] == "corrected"


async def test_a_count_of_turns_is_ignored_and_a_malformed_turn_is_refused():
    flow = Flow("registrations")
    await flow.send(0, {"message": "a", "turns": 7})
    await flow.send(1, {"turns": [{"text": "a"}]})
    assert [event["record"] for event in flow.events] == [{"message": "a"}]
    assert "`role`" in flow.letters[0].cause


@pytest.mark.parametrize(
    ("text", "language"),
    [("The port is full again", "en"), ("Der Hafen ist wieder voll", "de"), ("404", None)],
)
async def test_a_page_has_its_language(text, language):
    flow = Flow("pages")
    await flow.send(0, {"url": URL, "text": text})
    [event] = flow.events
    assert event.pop("language") == language
    assert msgspec.convert(event, PageEnriched).language is None


async def test_a_pages_title_and_text_lose_their_markup():
    flow = Flow("pages")
    await flow.send(0, {"url": URL, "title": "B&amp;Q", "text": "<p>B&amp;Q grows</p>"})
    assert flow.record == {"url": URL, "title": "B&Q", "text": "B&Q grows"}


async def test_an_empty_value_says_why_it_has_no_label_until_it_is_corrected():
    flow = Flow("registrations")
    await flow.send(0, {"id": "r", "message": " "})
    label = flow.message(1, {"task": "intent", "key": "r", "label": "b"})
    await flow.route(await flow.intake.accept("labels", label))
    assert [event["tags"]["intent"].get("reason") for event in flow.events] == ["empty", None]


async def test_an_abstention_that_was_stored_without_a_reason_is_not_published_again():
    flow = Flow("registrations")
    await flow.send(0, {"id": "r", "message": " "})
    store = flow.partition.store
    assert b',"reason":"empty"' in store[b"head/r"]
    store[b"head/r"] = store[b"head/r"].replace(b',"reason":"empty"', b"")
    await flow.send(1, {"id": "r", "message": " "})
    assert len(flow.events) == 1

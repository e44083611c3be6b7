"""What the release that brought people stores of them keeps its meaning.

release-2-people.json has the stages' state after HISTORY, one internal message of each kind that is
new in that release, and the contact details. `python -m tests.stored.test_people_formats` wrote it.
Never change it once it is released.
"""

import asyncio
import json
from pathlib import Path

import msgspec
import pytest

from tagwell_streams import messages
from tagwell_streams.events import PersonDetails
from tests.streams.pipeline import Pipeline, at

SAMPLE = Path(__file__).with_name("release-2-people.json")
ADA = "ada@acme.example"
CONTACT_FIELDS = ("email", "first_name")
PAGE = {"url": "https://news.example/a"}
FORM = {"id": 1, "id_source": "expo", "visitor": "laptop", "email": ADA, "first_name": "Adelheid"}
HISTORY = [
    ("pages", PAGE | {"text": "about a"}, None),
    ("registrations", FORM | {"job_title": "cfo", "user_id": 7, "opt_in": "no", "at": at(1)}, None),
    ("registrations", {"visitor": "phone", "user_id": 7, "alias": True, "at": at(2)}, "secret"),
    ("page-views", PAGE | {"visitor": "phone", "at": at(3)}, None),
    ("page-views", PAGE | {"visitor": "shy", "consent": {"analytics": False}}, "public"),
    ("interactions", {"type": "meeting", "visitor": "phone", "text": "Adelheid asked"}, None),
    ("registrations", {"id": 2, "visitor": "old", "email": "gone@acme.example"}, None),
]
NEW_MESSAGES = {"Claim", "PersonChoices", "FindVisitor", "ForgetBrowser", "Identify"}


@pytest.fixture(scope="module")
def sample():
    return json.loads(SAMPLE.read_text())


@pytest.fixture
def flow(sample):
    state = {
        stream: {key.encode(): json.dumps(value).encode() for key, value in entries.items()}
        for stream, entries in sample["state"].items()
    }
    return Pipeline(state=state, contact_fields=CONTACT_FIELDS)


async def test_a_stored_person_keeps_their_devices_fields_and_refusal(flow):
    await flow.register("public", visitor="laptop", opt_in="yes")
    await flow.view("tablet", user_id=7)
    assert flow.groups == ["1 laptop phone tablet"]
    ada = flow.people["laptop"]
    assert (ada["tags"], ada["consent"]["marketing"]) == ({"role": ["cfo"]}, False)
    await flow.register(user_id=7, email="ada@other.example")
    assert flow.contacts["laptop"]["first_name"] == "Adelheid"


async def test_a_stored_refusal_and_a_stored_erasure_still_hold(flow):
    await flow.view("shy")
    await flow.view("old")
    await flow.register(visitor="new", email="gone@acme.example")
    assert not flow.profiles
    assert not flow.people


async def test_a_stored_person_can_be_forgotten(flow):
    await flow.forget(ADA)
    assert [word for word in (b"laptop", b"phone", b"Adelheid") if word in flow.state] == []


def test_messages_and_contact_details_decode(sample):
    decoded = [messages.decode(json.dumps(each).encode()) for each in sample["messages"]]
    assert {type(each).__name__ for each in decoded} == NEW_MESSAGES
    details = msgspec.convert(sample["contacts"]["laptop"], PersonDetails)
    assert (details.format, details.fields["email"]) == (1, ADA)


class RecordingPipeline(Pipeline):
    def __init__(self):
        super().__init__(contact_fields=CONTACT_FIELDS)
        self.messages = {}

    async def _run(self, stream, number, batch):
        for message in batch:
            self.messages.setdefault(type(message).__name__, [messages.FORMAT, message])
        await super()._run(stream, number, batch)


async def make_sample():
    flow = RecordingPipeline()
    for stream, row, key in HISTORY:
        await flow.send(stream, row, key=key)
    await flow.forget("gone@acme.example")
    state = {
        stream: {
            key.decode(): json.loads(value)
            for each in partitions
            for key, value in each.store.items()
        }
        for stream, partitions in flow.partitions.items()
    }
    kept = [flow.messages[name] for name in sorted(NEW_MESSAGES)]
    return {"state": state, "messages": kept, "contacts": flow.latest("internal.contacts")}


if __name__ == "__main__":
    SAMPLE.write_bytes(msgspec.json.encode(asyncio.run(make_sample())) + b"\n")

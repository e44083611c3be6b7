"""Those whom release 1 identified become people.

release-1-people.json is the state that release 1 wrote for these registrations, for views by
`laptop` and by `user-7`, and for `tagwell forget gone@acme.example`:

    id               visitor   email              other
    r1               laptop    ada@acme.example   user_id user-7, job_title cfo
    r2               phone                        user_id user-7
    r3                         ada@acme.example
    r4               boss      max@acme.example   assistant_email pa@acme.example
    r5               desk      pa@acme.example
    r6, r7           t1, t2    test@test.com
    news.example:r8  stranger  ada@acme.example   sent with a public key
    r9               kiosk     gone@acme.example
    r10              kiosk     eve@acme.example
"""

import json
from pathlib import Path

import pytest

from tagwell_streams.stages.tagging import registrants
from tests.streams.pipeline import Pipeline

RELEASED = {
    stream: {key.encode(): json.dumps(value).encode() for key, value in entries.items()}
    for stream, entries in json.loads(
        Path(__file__).with_name("release-1-people.json").read_text()
    ).items()
}
ADA = "laptop phone r1 r2 r3 user-7"
OTHERS = ["boss r4", "desk r5", "r10", "r6 t1", "r7 t2"]


@pytest.fixture
def flow():
    return Pipeline(state=RELEASED)


async def test_stored_registrations_become_people_a_few_at_a_time(flow, monkeypatch):
    monkeypatch.setattr(registrants, "MAX_ADOPTED", 2)
    await flow.wait(seconds=1)
    assert flow.groups == sorted([ADA, "news.example:r8 stranger", *OTHERS])
    ada = flow.people["laptop"]
    assert (ada["user_id"], ada["tags"]) == ("user-7", {"role": ["cfo"]})
    assert all(profile for _, profile in flow.published["profiles"])


async def test_new_events_join_them_and_keep_their_reads(flow):
    await flow.view("tablet", user_id="user-7")
    await flow.view("laptop", "b")
    await flow.wait(seconds=1)
    assert flow.people["laptop"]["visitors"] == ["laptop", "phone", "tablet", "user-7"]
    assert flow.reads("laptop") == ["a", "b"]


@pytest.mark.parametrize("who", ["ada@acme.example", "user-7", "phone"])
async def test_forget_takes_the_whole_of_such_a_person(flow, who):
    await flow.wait(seconds=1)
    await flow.forget(who)
    assert flow.groups == OTHERS
    removed = {key for key, profile in flow.published["profiles"] if profile is None}
    assert removed == {"laptop", "phone", "user-7", "stranger"}


async def test_someone_whom_the_release_forgot_does_not_become_a_person(flow):
    await flow.register(id="again", visitor="new", email="gone@acme.example")
    await flow.view("kiosk", user_id="gone")
    await flow.wait(seconds=1)
    assert not [group for group in flow.groups if "again" in group or "kiosk" in group]

"""A receiver that applies `events.audience` to a first export keeps the people of a new export.

Inputs pass through intake and the stages in memory, and then into a read store.
"""

import asyncio
import json
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tagwell.audience import segments
from tagwell.audience.announcer import Standby
from tagwell.audience.people import load_summaries
from tagwell.audience.saved_segments import saved_segments
from tagwell.audience.segment_conditions import match_members
from tagwell_models.tasks import Task
from tests.streams import pipeline
from tests.tagwell.audience.test_events import Console

ADA = "ada@acme.example"
MAX = "max@acme.example"
SEGMENTS = {
    "leads": ["seniority=director+", "topics=payments"],
    "bosses": ["seniority=director+"],
    "readers": ["topics=payments"],
}


class Crm:
    """Sends inputs, and keeps a list for each segment by the documented recipe."""

    def __init__(self, console):
        self.consoles = [console]
        self.flow = pipeline.Pipeline()
        self.flow.now = datetime.now(UTC)
        self.lists = {}
        self.suppressed = set()
        self.ids = set()
        self.people = {}

    def ago(self, days):
        return (self.flow.now - timedelta(days)).isoformat()

    def send(self, stream, key=None, **row):
        asyncio.run(self.flow.send(stream, row, key=key))

    def register(self, id, job_title, **row):
        self.send("registrations", id=id, job_title=job_title, **row)

    def identify(self, visitor, **row):
        self.send("registrations", "secret", visitor=visitor, **row)

    def view(self, visitor, page="payments", **row):
        asyncio.run(self.flow.view(visitor, page, **row))

    def index(self):
        published = self.flow.published
        for stream in ("pages.enriched", "people", "internal.contacts", "profiles"):
            messages = published.pop(stream, [])
            pairs = [(key, event and json.dumps(event).encode()) for key, event in messages]
            for console in self.consoles:
                console.put_pairs(stream, pairs)
            for key, person in messages if stream == "people" else ():
                self.people[key] = person
                self.suppressed |= {key, *(person["visitors"] if person else ())}
                if person and person["consent"]["marketing"] is not False:
                    self.suppressed.remove(key)

    def refusers(self):
        people = [x for x in self.people.values() if x and x["consent"]["marketing"] is False]
        return {key for person in people for key in (person["key"], *person["visitors"])}

    def export(self):
        console = self.consoles[0]
        exports = {}
        for name, conditions in saved_segments(console.home).items():
            [rows] = match_members(console.reader, conditions).nonzero()
            exports[name] = {x.key for x in load_summaries(console.store, rows.tolist()).values()}
        return exports

    def start(self):
        assert self.receive() == []
        for name, conditions in SEGMENTS.items():
            segments.save_segment(self.consoles[0].reader, name, conditions)
        self.lists = self.export()

    def receive(self, segment=None):
        """Apply the new events, and return the kind, person and former ids of a segment's."""
        self.index()
        events = [x for x in self.consoles[0].events() if x["id"] not in self.ids]
        self.ids |= {event["id"] for event in events}
        for event in events:
            assert self.refusers().isdisjoint([event["person"], *event["formerly"]])
            members = self.lists[event["segment"]]
            members -= {event["person"], *event["formerly"]}
            if event["type"] != "segment.left":
                members.add(event["person"])
        return [
            (x["type"].removeprefix("segment."), x["person"], *x["formerly"])
            for x in events
            if segment in (None, x["segment"])
        ]

    def news(self, segment="leads"):
        events = self.receive(segment)
        assert {name: keys - self.suppressed for name, keys in self.lists.items()} == self.export()
        return events


@pytest.fixture
def crm(home, monkeypatch):
    """Ada is a lead, Max is too junior, and `phone` is anonymous. Nobody has acted for days."""
    monkeypatch.setitem(pipeline.TASKS, "seniority", Task("", "registrations", "{job_title}"))
    console = Console(home)
    crm = Crm(console)
    crm.view("someone", "other")
    for visitor in ("ada", "max", "phone"):
        crm.view(visitor, at=crm.ago(5))
    crm.register("1", "vp", visitor="ada", email=ADA, at=crm.ago(20))
    crm.register("2", "staff", visitor="max", email=MAX, at=crm.ago(10))
    crm.start()
    with closing(console.log), closing(console.store):
        yield crm


@pytest.mark.parametrize("sender", [{"email": MAX, "visitor": "max"}, {}])
def test_each_update_with_no_time_is_announced(crm, sender):
    for title, kind in [("vp", "entered"), ("staff", "left"), ("vp", "entered")]:
        crm.register("2", title, **sender)
        assert crm.news() == [(kind, "max")]


@pytest.mark.parametrize("visitor", ["ada", "phone"])
def test_refusing_analytics_makes_a_reader_of_days_ago_leave(crm, visitor):
    crm.view(visitor, "other", consent={"analytics": False})
    assert crm.news("readers") == [("left", visitor)]
    crm.view(visitor, consent={"analytics": True})
    assert crm.news("readers") == [("entered", visitor)]


def test_a_refuser_of_marketing_is_in_no_event_until_they_opt_in(crm):
    crm.identify("ada", email=ADA, consent={"marketing": False})
    assert crm.news(None) == []
    crm.identify("ada", email=ADA, consent={"marketing": True})
    assert crm.news() == [("entered", "ada")]
    crm.register("1", "staff", email=ADA, visitor="ada", consent={"marketing": False})
    assert crm.news(None) == []
    crm.identify("ada", email=ADA, consent={"marketing": True})
    assert crm.news() == [("left", "ada")]


def test_a_leave_that_a_refusal_overtook_is_announced_at_the_next_opt_in(crm):
    crm.register("1", "staff", email=ADA, visitor="ada")
    crm.index()
    crm.consoles[0].fail_to_publish(after_writing=False)
    crm.identify("ada", email=ADA, consent={"marketing": False})
    assert crm.news(None) == []
    crm.identify("ada", email=ADA, consent={"marketing": True})
    assert crm.news() == [("left", "ada")]


def test_a_member_who_turns_out_to_be_a_crawler_leaves(crm):
    crm.view("phone", user_agent="bingbot/2.0")
    assert crm.news("readers") == [("left", "phone")]


def test_members_who_merge_neither_enter_nor_leave(crm):
    crm.identify("phone", email=ADA)
    assert crm.news(None) == [("id_changed", "ada", "phone")]
    assert not crm.consoles[0].store.all("SELECT * FROM former_members")


def test_a_member_who_merges_into_someone_outside_the_segment_leaves(crm):
    crm.register("3", "staff", email=MAX, user_id="u", at=crm.ago(9))
    crm.identify("ada", user_id="u", email=ADA)
    assert [event[0] for event in crm.news()] == ["left"]


def test_a_visitor_whose_only_registration_moves_away_stays_a_reader(crm):
    crm.register("3", "vp", visitor="phone")
    crm.news()
    crm.register("3", "vp", email="eve@acme.example")
    assert [event[0] for event in crm.news("bosses")] == ["left", "entered"]
    assert "phone" in crm.lists["readers"] - crm.suppressed


def test_a_registrant_with_no_cookie_whose_address_is_corrected_does_not_enter_again(crm):
    crm.register("3", "vp", email="eev@acme.example")
    [(_, first_id)] = crm.news("bosses")
    crm.register("3", "vp", email="eve@acme.example")
    [(kind, _, former_id)] = crm.news("bosses")
    assert (kind, former_id) == ("id_changed", first_id)


def test_a_device_gets_no_labels_from_a_registration_that_is_someone_elses(crm):
    crm.register("2", "vp", visitor="phone")
    assert crm.news() == [("entered", "max")]


def test_a_guest_leaves_when_the_owner_refuses_analytics_on_another_device(crm):
    crm.identify("phone", email=ADA, user_id="u")
    crm.identify("tablet", user_id="u")
    crm.view("phone", user_id="w")
    crm.news()
    crm.identify("tablet", user_id="u", consent={"analytics": False})
    assert [event[0] for event in crm.news("readers")] == ["left", "left"]


def test_an_owner_gets_their_id_back_when_a_colleague_is_forgotten(crm):
    crm.register("3", "staff", visitor="ada", email="eve@acme.example")
    [(_, shared_id, _)] = crm.news()
    asyncio.run(crm.flow.forget("eve@acme.example"))
    assert crm.news() == [("id_changed", "ada", shared_id)]


def test_a_corrected_address_splits_a_person(crm):
    crm.register("3", "vp", email=MAX)
    assert crm.news("bosses") == [("entered", "max")]
    crm.register("3", "vp", email="other@acme.example")
    assert sorted(event[0] for event in crm.news("bosses")) == ["entered", "left"]


def test_a_login_that_takes_a_device_is_announced_of_its_former_owner_too(crm):
    crm.register("3", "staff", email="eve@acme.example", user_id="eve")
    crm.identify("ada", user_id="eve")
    assert [event[0] for event in crm.news()] == ["left"]


def test_a_backfill_of_logins_choices_and_forms_waits_until_the_person_acts(crm):
    crm.identify("phone", email=ADA, at=crm.ago(30))
    crm.identify("max", email=MAX, at=crm.ago(8), consent={"marketing": True})
    crm.register("2", "vp", email=MAX, visitor="max", at=crm.ago(9))
    assert crm.receive() == []
    assert crm.lists != crm.export()
    crm.view("phone", "other")
    crm.view("max", "other")
    assert sorted(event[0] for event in crm.news("readers")) == ["id_changed"]


def test_a_sweep_is_silent_even_of_someone_who_has_just_registered(crm):
    crm.register("2", "staff", email=MAX, visitor="max")
    assert crm.news(None) == []
    models = crm.flow.models
    answer = models._answer
    models._answer = lambda card, text: answer(card, text.replace("staff", "vp"))
    models.version += 1
    asyncio.run(crm.flow.wait(minutes=1))
    assert crm.receive() == []
    assert "max" in crm.export()["leads"]


def test_someone_whom_a_backfill_put_into_the_export_is_announced_when_they_leave(crm):
    crm.register("2", "vp", email=MAX, visitor="max", at=crm.ago(9))
    assert crm.receive() == []
    crm.lists = crm.export()
    crm.register("2", "staff", email=MAX, visitor="max")
    assert crm.news() == [("left", "max")]


def test_a_forgotten_member_is_in_no_event_and_leaves_no_trace(crm):
    crm.register("r-adelheid", "vp", visitor="adelheid", email="a@b.example")
    assert crm.news("bosses") == [("entered", "adelheid")]
    asyncio.run(crm.flow.forget("a@b.example"))
    crm.index()
    console = crm.consoles[0]
    console.restart()
    assert "adelheid" not in "".join(console.store.sql.iterdump())
    assert crm.receive() == []


def test_no_id_of_a_member_who_merges_and_is_forgotten_at_once_stays_reachable(crm):
    crm.identify("phone", email=ADA)
    crm.index()
    asyncio.run(crm.flow.forget(ADA))
    assert crm.news(None) == []
    crm.consoles[0].restart()
    assert not crm.consoles[0].store.all("SELECT * FROM former_members")


def test_a_forgotten_guest_leaves_no_trace(crm):
    crm.identify("phone", user_id="u")
    crm.view("phone", user_id="kimberley")
    [guest] = [key for kind, key, *_ in crm.news("readers") if kind == "entered"]
    assert crm.consoles[0].store.one("SELECT 1 FROM profiles WHERE visitor LIKE 'guest:%'")
    asyncio.run(crm.flow.forget("kimberley"))
    crm.news()
    crm.consoles[0].restart()
    dump = "".join(crm.consoles[0].store.sql.iterdump())
    assert not any(trace in dump for trace in (guest, "guest:", "kimberley"))


def test_a_console_that_takes_over_does_not_repeat_a_merge_or_a_leave(crm):
    first = crm.consoles[0]
    other = Console(first.home.path, folder=first.home.path / "other")
    with closing(other.log), closing(other.store):
        first.store.sql.backup(other.store.sql)
        other._offsets = first._offsets
        asyncio.run(Standby(other.home, other.store, other.log, other.run_query).keep_up())
        crm.consoles.append(other)
        crm.view("phone", "other", consent={"analytics": False})
        crm.identify("max", email=MAX, user_id="u")
        crm.identify("ada", email=ADA, user_id="u")
        assert {event[0] for event in crm.news(None)} >= {"left", "id_changed"}
        assert first.events() == other.events()
        assert not other.store.all("SELECT * FROM former_members")


@pytest.mark.parametrize("seed", [28, 44, 79, 107, 147, 148, 1000, 1011])
def test_after_any_live_acts_the_receiver_has_the_people_of_a_new_export(crm, seed):
    pick = random.Random(seed).choice
    acts = ["view", "form", "form", "identify"]
    if seed >= 1000:
        acts = [*acts * 5, "public form", "public form", "public view", "forget"]
    for _ in range(30):
        visitor = pick(["ada", "max", "phone", "kiosk", "tablet"])
        email = pick([ADA, MAX, "eve@acme.example", None])
        row = {"user_id": pick([None, None, None, "u", "w"])}
        if pick([True, False, False]):
            row["consent"] = {pick(["analytics", "marketing"]): pick([True, True, False])}
        match pick(acts):
            case "view":
                crm.view(visitor, pick(["payments", "other"]), **row)
            case "form":
                row |= {"email": email, "visitor": pick([visitor, None])}
                crm.register(pick(["1", "2", "3", None]), pick(["vp", "staff"]), **row)
            case "identify":
                crm.identify(visitor, email=email or ADA, **row)
            case "public form":
                crm.send("registrations", "public", visitor=visitor, email=email, job_title="vp")
            case "public view":
                crm.view(visitor, key="public", **row)
            case "forget":
                if not email:
                    # A visitor who has no entry on `people` gets no tombstone there.
                    crm.view(visitor, "other", consent={"analytics": True})
                asyncio.run(crm.flow.forget(email or visitor))
                crm.index()
        if pick([True, True, False]):
            crm.news()
    crm.news()

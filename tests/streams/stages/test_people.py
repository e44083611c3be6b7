"""Who is one person, and what `forget` takes."""

import asyncio
import json
import random
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages.people import field_sweep, graph
from tagwell_streams.stages.people.stage import PeopleStage
from tagwell_streams.stages.profiles import claim_filter
from tests.streams.fakes import NOW
from tests.streams.pipeline import Pipeline, at

ADA = "ada@acme.example"
MAX = "max@acme.example"
EARLIER = NOW - timedelta(hours=1)


@pytest.fixture
def flow():
    return Pipeline(contact_fields=("email", "first_name"))


async def register_all(flow, *rows, key=None):
    for number, row in enumerate(rows, 1):
        await flow.register(key, **{"id": f"r{number}", "at": at(number), "form": "f"} | row)


@pytest.mark.parametrize(
    ("rows", "groups"),
    [
        (
            [{"visitor": "a", "email": ADA}, {"visitor": "b", "Work E-Mail": ADA.upper()}],
            ["a b r1 r2"],
        ),
        ([{"visitor": "a", "user_id": 7}, {"visitor": "b", "user_id": "7"}], ["a b r1 r2"]),
        ([{"email": ADA}, {"email": ADA}, {}], ["r1 r2", "r3"]),
        ([{"user_id": 7, "email": ADA}, {"user_id": 7, "email": MAX}], ["r1 r2"]),
        ([{"visitor": "a", "user_id": 7}, {"visitor": "a", "email": ADA}], ["a r1 r2"]),
        ([{"email": ADA, "personal_email": "a@gmail.com"}, {"email": "a@gmail.com"}], ["r1 r2"]),
        ([{"user_id": ADA}, {"email": ADA}], ["r1 r2"]),
        # The guards.
        ([{"visitor": "a", "email": ADA}, {"visitor": "a", "email": MAX}], ["a r1", "r2"]),
        ([{"visitor": "a", "user_id": 7}, {"visitor": "a", "user_id": 8}], ["a r1", "r2"]),
        ([{"user_id": 7, "email": ADA}, {"user_id": 8, "email": ADA}], ["r1", "r2"]),
        (
            [
                {"visitor": "a", "email": ADA},
                {"visitor": "a", "email": MAX},
                {"visitor": "a", "user_id": 7},
            ],
            ["a r3", "r1", "r2"],
        ),
        (
            [
                {"visitor": "a", "user_id": 7},
                {"user_id": 7, "email": MAX},
                {"visitor": "a", "email": ADA},
            ],
            ["a r1 r2", "r3"],
        ),
        ([{"email": ADA, "assistant_email": MAX}, {"email": MAX}], ["r1", "r2"]),
        ([{"Assistant's E-mail": MAX}, {"hr_email": MAX}, {"email": MAX}], ["r1", "r2", "r3"]),
        ([{"email": x, "Company Email": "hq@acme.example"} for x in (ADA, MAX)], ["r1", "r2"]),
        ([{"attendee_email": MAX, "contact_email": ADA}, {"contact_email": ADA}], ["r1", "r2"]),
        ([{"email": "", "company_email": ADA}, {"email": ADA}], ["r1 r2"]),
        ([{"email": f"{ADA}, {MAX}"}, {"email": MAX}], ["r1", "r2"]),
        ([{"email": "test@test.com"}, {"email": "Test@Test.com"}], ["r1", "r2"]),
        ([{"user_id": "null"}, {"user_id": "null"}], ["r1", "r2"]),
        ([{"visitor": "undefined"}, {"visitor": "undefined"}], ["r1", "r2"]),
        # An update names its sender anew, unless it names nobody.
        ([{"email": ADA}, {"email": ADA}, {"id": "r2", "email": MAX}], ["r1", "r2"]),
        ([{"email": ADA}, {"email": ADA}, {"id": "r2"}], ["r1 r2"]),
        ([{"email": ADA, "id_source": "expo"}, {"id": "r1", "email": MAX}], ["r1", "r1"]),
    ],
)
async def test_who_is_one_person(flow, rows, groups):
    await register_all(flow, *rows)
    assert flow.groups == groups


async def test_a_person_has_their_latest_tags_and_keeps_their_first_visitors_id(flow):
    await flow.view("laptop", at=at(0))
    await flow.register(visitor="laptop", email=ADA, job_title="vp", at=at(1), form="news")
    await flow.register(id=9, id_source="expo", email=ADA, job_title="ceo", user_id=7, at=at(2))
    await flow.view("phone", user_id=7, at=at(3))
    [(key, person)] = flow.people.items()
    assert (key, person["user_id"], person["visitors"]) == ("laptop", "7", ["laptop", "phone"])
    assert person["tags"] == {"role": ["ceo"]}
    assert person["account"]["id"] == "domain:acme.example"
    assert [(x["id"], x["id_source"], x["form"]) for x in person["registrations"]] == [
        (None, None, "news"),
        ("9", "expo", None),
    ]
    assert "expo:9" in flow.latest("registrations.enriched")


async def test_an_alias_joins_a_visitor_or_a_former_user_id(flow):
    await flow.view("a", user_id="old", at=at(1))
    await flow.register("secret", visitor="old", user_id="new", alias=True, at=at(2))
    await flow.register("secret", visitor="b", user_id="new", alias=True, at=at(3))
    await flow.register("secret", visitor="b", user_id="other", alias=True, at=at(4))
    [person] = flow.people.values()
    assert (person["visitors"], person["user_id"]) == (["a", "b", "old"], "new")


async def test_a_former_user_id_has_one_successor(flow):
    await flow.view("a", user_id="old", at=at(1))
    for minute, user in ((3, "other"), (2, "new")):
        await flow.view(f"of-{user}", user_id=user, at=at(minute))
        await flow.register("secret", visitor="old", user_id=user, alias=True, at=at(minute))
    assert flow.groups == ["a of-new old", "of-other"]


async def test_an_id_on_too_many_visitors_joins_nobody(flow):
    rows = [{"url": "https://a.example/", "visitor": f"v{n}", "user_id": "u"} for n in range(50)]
    await flow.send("page-views", *rows)
    assert [len(person["visitors"]) for person in flow.people.values()] == [graph.MAX_VISITORS]
    await flow.view("one more", user_id="u")
    assert {(len(x["visitors"]), x["user_id"]) for x in flow.people.values()} == {(1, None)}


async def test_repeated_views_reach_the_people_stage_once(flow):
    [people] = flow.partitions["internal.people"]
    await flow.view("a", user_id=7, consent={"analytics": True, "marketing": False}, at=at(0))
    people.outputs = None
    await flow.view("a", "b", user_id=7, consent={"analytics": True, "marketing": False}, at=at(5))
    assert (people.outputs, flow.reads("a")) == (None, ["a", "b"])


@pytest.mark.parametrize("order", [1, -1])
async def test_a_public_key_neither_joins_nor_overwrites_a_known_person(flow, order):
    rows = [
        ("secret", {"id": "real", "visitor": "a", "user_id": 7, "email": ADA, "job_title": "cfo"}),
        ("public", {"id": "x1", "visitor": "x", "email": ADA, "job_title": "fake"}),
        ("public", {"id": "x2", "visitor": "y", "user_id": 7, "job_title": "fake"}),
        ("public", {"id": "x3", "visitor": "a", "job_title": "fake", "firstName": "Fake"}),
        ("public", {"id": "x4", "visitor": "a", "email": MAX, "job_title": "fake"}),
    ]
    for number, (key, row) in list(enumerate(rows))[::order]:
        await flow.register(key, at=at(number), **row)
    assert flow.groups == ["a real x3", "x x1", "x2 y", "x4"]
    [real] = [person for person in flow.people.values() if person["user_id"]]
    assert real["tags"] == flow.profiles["a"]["tags"] == {"role": ["cfo"]}
    assert flow.contacts[real["key"]] == {"email": ADA}
    assert sorted(x["email"] for x in flow.contacts.values()) == [ADA, MAX]

    await flow.forget("x")
    await flow.forget(MAX)
    assert flow.groups == ["a real x3", "x2 y"]
    await flow.forget(ADA)
    assert not flow.people
    assert not flow.profiles


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("flood", ["visitor", "user_id"])
async def test_a_public_flood_takes_no_identifier_from_a_known_person(
    flow, monkeypatch, flood, order
):
    monkeypatch.setattr(graph, "MAX_VISITORS", 3)
    monkeypatch.setattr(graph, "MAX_IDENTITIES", 4)
    known = {"visitor": "a", "user_id": 7}
    rows = [("secret", known | {"id": "r1", "form": "f"})]
    rows += [("public", known | {flood: f"x{number}", "form": "f"}) for number in range(5)]
    rows += [("secret", {"id": "r2", "user_id": 7, "opt_in": "no", "form": "f"})]
    for key, row in rows[::order]:
        await flow.register(key, **row)
    [person] = [x for x in flow.people.values() if x["user_id"] == "7"]
    assert (person["visitors"], person["consent"]["marketing"]) == (["a"], False)
    assert {x["id"] for x in person["registrations"]} == {"r1", "r2"}


@pytest.mark.parametrize(
    "row",
    [
        {"id": "news.example:1", "email": MAX, "job_title": "fake"},
        {"visitor": "x", "op": "u", "after": {"id": "2", "email": MAX, "job_title": "fake"}},
    ],
)
async def test_a_public_key_replaces_no_trusted_registration(flow, row):
    await flow.register(id=1, id_source="news.example", email=ADA, job_title="cfo")
    await flow.register(id=2, email=ADA, job_title="cfo")
    before = flow.people, flow.latest("registrations.enriched")
    await flow.register("public", **row)
    assert (flow.people, flow.latest("registrations.enriched")) == before


async def test_a_user_id_is_no_device_from_which_a_public_key_could_join(flow):
    await flow.register("secret", id="real", visitor="7", user_id=7, form="f", at=at(1))
    fake = {"visitor": "7", "job_title": "fake", "opt_in": True}
    await flow.register("public", id="fake", **fake, at=at(2))
    [real] = [x for x in flow.people.values() if x["user_id"]]
    assert (len(real["registrations"]), real["tags"], real["consent"]["marketing"]) == (1, {}, None)
    await flow.register("public", visitor="7", opt_in=False, at=at(3))
    assert flow.people["7"]["consent"]["marketing"] is False


async def test_a_public_interaction_cannot_use_the_visitor_that_stands_in_for_an_address(flow):
    download = {"type": "download", "title": "Fraud", "email": ADA}
    await flow.send("interactions", download)
    before = flow.people, flow.profiles
    await flow.send("interactions", download | {"title": "Fake", "opt_in": True}, key="public")
    assert (flow.people, flow.profiles) == before
    assert "needs `visitor`" in flow.published["dead-letters"][0][1]["cause"]


async def test_an_interaction_is_its_senders_though_its_visitor_is_a_placeholder():
    flow = Pipeline(contact_fields=("email", "title"))
    scan = {"type": "badge_scan", "title": "Stand 7", "visitor": "NULL"}
    await flow.send("interactions", scan | {"email": ADA}, scan | {"email": MAX})
    assert sorted(flow.profiles) == flow.groups
    assert [list(fields) for fields in flow.contacts.values()] == [["email"], ["email"]]


async def test_public_keys_join_people_whom_only_they_identified(flow):
    await register_all(flow, *({"visitor": x, "email": ADA} for x in "ab"), key="public")
    assert (flow.groups, flow.contacts) == (["a b r1 r2"], {"a": {"email": ADA}})


async def test_contact_fields_are_kept_only_if_listed_and_are_in_no_event(flow):
    row = {"visitor": "a", "Email": ADA, "First Name": "Adelheid", "phone": "555-0100"}
    await flow.register(**row, user_id=ADA, job_title="cfo")
    assert flow.contacts == {"a": {"email": ADA, "first_name": "Adelheid"}}
    events = json.dumps({x: y for x, y in flow.published.items() if x != "internal.contacts"})
    assert not [word for word in (ADA, "Adelheid", "555-0100") if word in events]
    assert b"555-0100" not in flow.state

    unlisted = Pipeline()
    await unlisted.register(**row)
    assert ADA.encode() not in unlisted.state


async def test_a_contact_field_that_is_no_longer_listed_is_deleted(flow, monkeypatch):
    monkeypatch.setattr(field_sweep, "BATCH_SIZE", 1)
    await register_all(flow, *({"email": x, "first_name": "Adelheid"} for x in (ADA, MAX)))
    [people] = flow.partitions["internal.people"]
    people.stage = PeopleStage(AudienceSettings(contact_fields=("email",)))
    await flow.wait(seconds=1)
    assert [list(fields) for fields in flow.contacts.values()] == [["email"], ["email"]]
    assert b"Adelheid" not in flow.state


WHOLE_PERSON = [
    ("registrations", {"id": "r1", "visitor": "laptop", "email": ADA, "first_name": "Adelheid"}),
    ("registrations", {"id": "r2", "email": ADA, "job_title": "cfo"}),
    ("registrations", {"id": "r3", "visitor": "phone", "job_title": "cfo"}),
    ("page-views", {"visitor": "laptop", "user_id": "user-7", "url": "https://a.example/"}),
    ("page-views", {"visitor": "phone", "user_id": "user-7", "url": "https://a.example/"}),
    ("interactions", {"type": "meeting", "email": ADA, "text": "Adelheid wants a discount"}),
]


def assert_erased(flow):
    for stream in ("people", "profiles", "internal.contacts", "registrations.enriched"):
        assert not flow.latest(stream), stream
    assert not flow.latest("pages.enriched")
    words = (b"laptop", b"phone", b"user-7", b"Adelheid", b"ada@")
    assert not [word for word in words if word in flow.state]


@pytest.mark.parametrize("who", [ADA.upper(), "user-7", "laptop", "phone"])
async def test_forget_by_any_identifier_takes_the_whole_person_for_good(flow, who):
    for stream, row in WHOLE_PERSON:
        await flow.send(stream, row)
    await flow.wait(minutes=2)
    assert (len(flow.people), len(flow.profiles)) == (1, 3)
    await flow.forget(who)
    assert_erased(flow)
    await flow.wait(days=2)
    for stream, row in WHOLE_PERSON:
        await flow.send(stream, row)
    await flow.view("new device", user_id="user-7")
    assert not flow.people
    assert not flow.profiles


@pytest.mark.parametrize("who", [ADA, "user-7", "laptop"])
@pytest.mark.parametrize("seed", range(4))
async def test_forget_takes_the_whole_person_though_it_overtook_their_events(who, seed):
    flow = Pipeline(seed, contact_fields=("email", "first_name"))
    for stream, row in WHOLE_PERSON:
        await flow.accept(stream, row)
    await flow.forget(who)
    await flow.wait(minutes=2)
    assert_erased(flow)


async def test_a_later_event_cannot_tie_a_stranger_to_a_forgotten_address(flow):
    await flow.view("stranger")
    await flow.view("overtaken")
    await flow.forget(ADA)
    await flow.send("registrations", {"visitor": "stranger", "email": ADA})
    await flow.send("registrations", {"visitor": "overtaken", "email": ADA}, sent=EARLIER)
    assert list(flow.profiles) == ["stranger"]


async def test_forget_leaves_the_others_who_used_a_device(flow):
    await flow.view("kiosk")
    colleagues = [{"visitor": "kiosk", "email": x} for x in (ADA, MAX, "eve@acme.example")]
    await register_all(flow, *colleagues, {"visitor": "kiosk"})
    await flow.forget(MAX)
    assert (flow.groups, flow.reads("kiosk")) == (["kiosk r1 r4", "r3"], ["a"])
    [ada] = [key for key, person in flow.people.items() if person["visitors"]]
    await flow.forget(ada)
    assert (flow.groups, flow.profiles) == (["r3"], {})
    await flow.forget("kiosk")
    assert not flow.people


async def test_forget_leaves_no_user_id_on_someone_elses_device(flow):
    for minute, user in enumerate(["owner", "lodger"]):
        await flow.view("tablet", user_id=user, at=at(minute))
    await flow.forget("lodger")
    assert (flow.groups, flow.reads("tablet")) == (["tablet"], ["a"])
    assert b"lodger" not in flow.state


KIOSK = [("kai", "a"), ("kim", "b"), ("kim", "a"), (None, "a"), (None, "c")]


async def use_kiosk(flow, order=1):
    for minute, (user, page) in list(enumerate(KIOSK))[::order]:
        await flow.view("kiosk", page, user_id=user, at=at(minute))


def reads_by_user(flow):
    return {
        person["user_id"]: sorted(x for each in person["visitors"] for x in flow.reads(each))
        for person in flow.people.values()
    }


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("by_visitor", [False, True])
async def test_a_read_on_a_shared_device_is_its_own_users_and_is_forgotten_with_them(
    flow, order, by_visitor
):
    await use_kiosk(flow, order)
    assert reads_by_user(flow) == {"kai": ["a", "c"], "kim": ["a", "b"]}
    [guest] = set(flow.profiles) - {"kiosk"}
    await flow.forget(guest if by_visitor else "kim")
    await flow.view("kiosk", "d", user_id="kim")
    assert (reads_by_user(flow), list(flow.profiles)) == ({"kai": ["a", "c"]}, ["kiosk"])


async def test_a_guests_refusal_takes_only_their_own_reads(flow):
    await use_kiosk(flow)
    await flow.register(user_id="kim", analytics_consent="no", at=at(9))
    await flow.register(user_id="kim", analytics_consent="yes", at=at(10))
    await flow.view("kiosk", "d", user_id="kim", at=at(11))
    assert reads_by_user(flow) == {"kai": ["a", "c"], "kim": ["d"]}


async def test_a_public_read_by_another_user_is_not_the_devices_owners(flow):
    await flow.view("kiosk", "a", user_id="kai", at=at(1))
    await flow.register(user_id="kim", form="f")
    await flow.view("kiosk", "b", key="public", user_id="kim", at=at(2))
    assert reads_by_user(flow) == {"kai": ["a"], "kim": []}
    await flow.forget("kim")
    assert reads_by_user(flow) == {"kai": ["a"]}


async def test_a_device_that_is_too_widely_shared_keeps_no_users_reads(flow, monkeypatch):
    monkeypatch.setattr(graph, "MAX_IDENTITIES", 2)
    await use_kiosk(flow)
    await flow.view("kiosk", "d", user_id="kit")
    assert (list(flow.profiles), flow.reads("kiosk")) == (["kiosk"], ["a", "c"])


async def test_a_kiosk_keeps_no_reads_of_more_users_than_it_remembers(flow, monkeypatch):
    monkeypatch.setattr(graph, "MAX_IDENTITIES", 4)
    monkeypatch.setattr("tagwell_streams.stages.profiles.visitor.MAX_DROPPED_READERS", 2)
    monkeypatch.setattr(claim_filter, "MAX_CLAIMS", 1)
    await flow.register(visitor="kiosk", email=ADA, job_title="vp")
    await flow.view("kiosk")
    for user in [*range(1, 7), 1]:
        await flow.view("kiosk", f"of-{user}", user_id=user)
    assert flow.reads("kiosk") == ["a"]
    assert (flow.people["kiosk"]["tags"], flow.people["kiosk"]["user_id"]) == ({}, None)


async def test_an_id_stays_when_earlier_events_or_corrections_are_sent(flow):
    await flow.view("laptop", user_id=7, at=at(5))
    await flow.register(id=1, user_id=7, email=ADA, form="f")
    await flow.register(id=2, email=MAX, form="f", at=at(5))
    ids = set(flow.people)
    await flow.register(id=1, user_id=7, email=ADA, form="f", at=at(1))
    await flow.send("interactions", {"type": "click", "title": "A", "email": MAX, "at": at(1)})
    await flow.register(id=2, email=MAX, user_id=8, form="f", at=at(6))
    assert {key for key, _ in flow.published["people"]} == ids


async def test_forget_leaves_another_user_of_an_address_and_an_assistants_boss(flow):
    rows = [{"user_id": 7, "email": ADA}, {"user_id": 8, "email": ADA}, {"email": ADA}]
    await register_all(flow, *rows, {"email": MAX, "assistant_email": "pa@acme.example"})
    await flow.forget("7")
    await flow.forget("pa@acme.example")
    assert flow.groups == sorted(flow.latest("registrations.enriched")) == ["r2", "r4"]


async def test_forget_takes_every_browser_that_a_registration_has_named(flow):
    for visitor in ("laptop", "phone"):
        await flow.view(visitor)
        await flow.register(id="r", visitor=visitor, email=ADA)
    await flow.forget(ADA)
    assert not flow.profiles


async def test_a_person_with_no_identifier_is_forgotten_by_their_id(flow):
    await flow.register(id="r", job_title="cfo", first_name="Adelheid")
    await flow.forget(*flow.people)
    assert_erased(flow)


def optional(*values):
    return st.sampled_from([None, *values])


EVENTS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["form", "form", "identify", "alias", "view", "interaction"]),
        "key": st.sampled_from(["secret", "public"]),
        "visitor": st.sampled_from(["a", "b", "c", "u1"]),
        "user_id": optional(None, "u1", "u2", "null"),
        "email": optional(ADA, MAX, "eve@other.example"),
        "id": st.integers(0, 3),
        "has_cookie": st.booleans(),
        "consent": st.fixed_dictionaries(
            {"analytics": optional(None, True, False), "marketing": optional(True, False)}
        ),
        "first_name": optional("A", "B"),
    }
)


def as_input(minute, event):
    """Return an event's stream, row and write key."""
    row = {name: event[name] for name in ("visitor", "user_id", "email", "consent", "first_name")}
    row["at"] = at(minute)
    if event["kind"] == "form":
        row |= {"id": f"{event['key']}-{event['id']}", "job_title": f"role{minute}"}
        row["visitor"] = row["visitor"] if event["has_cookie"] else None
    elif event["kind"] in ("view", "interaction"):
        row |= {"id": minute, "url": "https://a.example/", "type": "download"}
        return "page-views" if event["kind"] == "view" else "interactions", row, event["key"]
    return "registrations", row | {"alias": event["kind"] == "alias"}, event["key"]


async def people_after(inputs, seed):
    flow = Pipeline(seed, contact_fields=("email", "first_name"))
    rng = random.Random(seed)
    for stream, row, key, sent in inputs:
        await flow.accept(stream, row, key, sent)
        if rng.random() < 0.5:
            await flow.settle()
    await flow.settle()
    await flow.wait(minutes=2)
    assert not flow.published["dead-letters"]
    # `acted_at` is the worker's time, so it depends on the order.
    contacts = {
        key: (x["markers"], x["fields"])
        for key, x in flow.latest("internal.contacts").items()
        if x["markers"] or x["fields"]
    }
    return {
        key: json.dumps([person | {"id": None, "key": None}, contacts.get(key)], sort_keys=True)
        for key, person in flow.people.items()
    }


@settings(max_examples=40, deadline=None)
@given(st.lists(EVENTS, min_size=2, max_size=10), st.integers(1, 1000))
def test_any_order_repeat_or_replay_gives_the_same_people(events, seed):
    inputs = [
        (*as_input(minute, event), EARLIER + timedelta(minutes=minute))
        for minute, event in enumerate(events)
    ]
    rng = random.Random(seed)
    messy = [*inputs, *rng.choices(inputs, k=3)]
    rng.shuffle(messy)
    people = asyncio.run(people_after(inputs, 0))
    assert asyncio.run(people_after(messy, seed)) == people
    # A person is named after what was sent first, so only their id depends on the order of sending.
    sent_again = [(stream, row, key, None) for stream, row, key, _ in messy]
    assert sorted(asyncio.run(people_after(sent_again, seed)).values()) == sorted(people.values())
    visitors = [visitor for x in people.values() for visitor in json.loads(x)[0]["visitors"]]
    assert len(visitors) == len(set(visitors))

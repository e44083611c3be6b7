"""What becomes of a record between its input stream and its events: order, keys and replays."""

import json
import unicodedata
from contextlib import closing
from datetime import timedelta
from itertools import permutations

import msgspec
import pytest

from tagwell_core.text import text_digest
from tagwell_models.tasks import Task
from tagwell_streams import dead_letters, messages, replays
from tagwell_streams.events import DeadLetter
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.intake.inputs import FETCHED, SEGMENT
from tagwell_streams.intake.parser_process import MAX_TEXT
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.messages import Correction, CorrectText, Forget, Order, Registered, Update
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.settings import AudienceSettings, StreamSettings
from tagwell_streams.stages import erasure
from tagwell_streams.stages.people.stage import PeopleStage
from tagwell_streams.stages.tagging import batch as tagging_batch
from tagwell_streams.stages.tagging import update_order
from tagwell_streams.stages.tagging.stage import TaggingStage
from tagwell_streams.stages.view_join import ViewJoin
from tests.streams.fakes import NOW, Partition, WordModels

URL = "https://news.example/a"
TASKS = {
    "topics": Task("", "pages"),
    "sector": Task("", "companies", "{name}"),
    "intent": Task("", "registrations", "{message}"),
}
ADA = {"visitor": "v", "email": "ada@acme.example", "message": "boom"}


class Flow:
    """Intake, one stream's tagging stage and the people stage. `outputs` has all that they sent."""

    def __init__(self, stream, **settings):
        self.stream = stream
        self.models = WordModels()
        self.partition = Partition(None)
        self.people = Partition(PeopleStage(AudienceSettings()))
        self.outputs = []
        self.restart(**settings)

    def restart(self, **settings):
        settings = StreamSettings(**settings)
        self.intake = Intake(TASKS, settings, self.models)
        self.partition.stage = TaggingStage(self.stream, TASKS, self.models, settings)

    def message(self, second, row, key=b"k", offset=None):
        """Sent so many seconds after NOW. A row of None is a tombstone."""
        origin = Origin(self.stream, 0, second if offset is None else offset)
        return Message(
            origin, after(second), key, None if row is None else json.dumps(row).encode()
        )

    async def send(self, *arguments, **options):
        await self.deliver(self.message(*arguments, **options))

    async def deliver(self, *batch):
        await self.route(await self.intake.process(self.stream, batch))

    async def route(self, outputs):
        while outputs:
            self.outputs += outputs
            own = [x.value for x in outputs if x.stream == self.partition.stage.input]
            await self.partition.run(*map(messages.decode, own), now=after(1000))
            claims = [x.value for x in outputs if x.stream == PeopleStage.input]
            await self.people.run(*map(messages.decode, claims), now=after(1000))
            outputs = self.partition.outputs + self.people.outputs

    async def replay(self, log, letter=None):
        """Mend the models and replay a letter, on a broker that stamps messages by its clock."""
        self.models.failing_word = None
        await replays.replay(log, letter or self.letters[-1])
        [sent] = [message async for message in log.read(self.stream, last=1)]
        await self.deliver(Message(Origin(self.stream, 5, 900), after(900), sent.key, sent.value))

    @property
    def letters(self):
        values = (x.value for x in self.outputs if x.stream == dead_letters.STREAM)
        return [msgspec.json.decode(value, type=DeadLetter) for value in values]

    @property
    def events(self):
        own = (x for x in self.outputs if x.stream == f"{self.stream}.enriched")
        return [json.loads(x.value or "null") for x in own]

    @property
    def record(self):
        return self.events[-1]["record"] if self.events and self.events[-1] else None

    @property
    def to_profiles(self):
        sent = [messages.decode(x.value) for x in self.outputs if x.stream == "internal.profiles"]
        return [message for message in sent if isinstance(message, Registered | Forget)]

    @property
    def state(self):
        return b"".join([*self.partition.store, *self.partition.store.values()])


@pytest.fixture
def log(tmp_path):
    with closing(Database(tmp_path / "streams.db")) as database:
        yield database


def after(seconds):
    return NOW + timedelta(seconds=seconds)


def company(name=None, updated=None, **fields):
    dated = {} if updated is None else {"updated_at": after(updated).isoformat()}
    return {"id": "k", **({"name": name} if name else {}), **dated, **fields}


UNDATED_DELETE = company(deleted=True)


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        ([company("a", 60), None], None),
        ([company("a", 7200), UNDATED_DELETE], None),
        ([company("a", 7200), None, company("b")], "b"),
        ([company("a", -7200), None, company("b", -7100)], "b"),
        ([company("a", 60), None, company("a", 60)], "a"),
        ([company("a", 100), None, company("b", 50), company("stale", 10)], "b"),
        ([company("a", 60), None, company("b"), UNDATED_DELETE], None),
        ([company("a", 60), company(updated=30, deleted=True)], "a"),
        ([company("a", 10), company(updated=30, deleted=True), company("b", 20)], None),
        ([company(updated=30, deleted=True), None, company("b", 20)], None),
    ],
)
async def test_a_delete_has_one_outcome_in_any_order_of_arrival_and_with_repeats(rows, name):
    for arrivals in permutations(enumerate(rows)):
        flow = Flow("companies")
        for second, row in arrivals:
            await flow.send(second, row)
        events = flow.events
        for second, row in arrivals:
            await flow.send(second, row)
        assert (flow.record or {}).get("name") == name, arrivals
        assert flow.events == events
        assert name or b'"name"' not in flow.state


async def test_a_backfill_from_newest_to_oldest_keeps_only_a_few_outdated_updates():
    flow = Flow("companies")
    for second in range(20):
        await flow.send(second, company(f"v{second}", -second))
    assert len(json.loads(flow.partition.store[b"versions/k"])) == 1 + update_order.MAX_OUTDATED
    await flow.send(18, None, offset=100)
    assert flow.record["name"] == "v19"


async def test_a_page_in_local_time_is_removed_by_a_tombstone():
    flow = Flow("pages")
    await flow.send(0, {"url": URL, "text": "a", "updated_at": "2026-03-01 09:00"})
    await flow.send(1, None, key=URL.encode())
    assert [event and event["rev"] for event in flow.events] == [1, None]


async def test_a_delete_stands_when_a_model_fails_on_the_re_creation_that_overtook_it():
    flow = Flow("companies")
    for second, row in [(0, company("a", 60)), (2, company("boom")), (1, None)]:
        await flow.send(second, row)
    assert flow.events[-1] is None
    assert [json.loads(letter.value)["name"] for letter in flow.letters] == ["boom"]


@pytest.mark.parametrize(("deleted_at", "name"), [(-1, "boom"), (0, None), (1, None)])
async def test_a_replay_keeps_its_place_against_a_delete(log, deleted_at, name):
    flow = Flow("companies")
    await flow.send(0, company("boom", 60), offset=0)
    await flow.send(deleted_at, None, offset=1)
    await flow.replay(log)
    assert (flow.record or {}).get("name") == name


async def test_a_replay_that_fails_again_is_a_new_letter_with_the_same_origin_and_contact(log):
    flow = Flow("registrations")
    await flow.send(0, ADA)
    await replays.replay(log, flow.letters[0])
    await flow.deliver(*[message async for message in log.read("registrations")])
    first, second = flow.letters
    assert first.id != second.id
    assert msgspec.structs.replace(second, id=first.id) == first


async def test_state_of_release_1_takes_a_delete_and_keeps_one():
    flow = Flow("companies")
    order = Order(after(7200), Origin("companies", 0, 0))
    await flow.route([Update("k", order, {"name": "a"}).to("companies")])
    flow.partition.store[b"head/gone"] = msgspec.json.encode({"rev": 2, "order": order})
    await flow.send(1, None)
    await flow.send(2, company("b", 60, id="gone"))
    assert [event and event["rev"] for event in flow.events] == [1, None]


@pytest.mark.parametrize(
    ("later", "text"), [({}, "boom"), ({"text": "newer"}, "newer"), ({"deleted": True}, None)]
)
async def test_a_fetched_page_that_failed_replays_unless_it_was_fetched_again(log, later, text):
    flow = Flow("pages")
    await flow.send(0, {"url": URL, "html": "<p>boom</p>"}, key=FETCHED)
    if later:
        await flow.send(1, {"url": URL} | later, key=FETCHED)
    await flow.replay(log)
    assert (flow.record or {}).get("text") == text
    await flow.send(-9, {"url": URL, "text": "theirs"})
    assert flow.record["text"] == "theirs"


async def test_a_replayed_page_still_says_that_it_was_cut(log):
    flow = Flow("pages")
    await flow.send(0, {"url": URL, "text": "boom" * MAX_TEXT})
    await flow.replay(log)
    assert flow.record["truncated"]


async def test_registrations_that_share_an_origin_get_keys_of_their_own():
    flow = Flow("registrations")
    for _ in range(2):
        await flow.send(0, {"message": "first"}, offset=0)
        await flow.send(60, {"message": "second"}, offset=0)
    first, second = flow.events
    assert (first["key"], first["rev"], second["rev"]) == ("registrations/0/0", 1, 1)
    assert second["key"].startswith("registrations/0/0/")


async def test_a_registration_of_release_1_is_not_repeated_and_not_replaced():
    flow = Flow("registrations")
    order = Order(NOW, Origin("registrations", 0, 0))
    await flow.route([Update(str(order.origin), order, {"message": "a"}).to("registrations")])
    await flow.send(60, {"message": "b"}, offset=0)
    await flow.send(0, {"message": "a"}, offset=0)
    assert [(x["record"]["message"], x["rev"]) for x in flow.events] == [("a", 1), ("b", 1)]


async def test_views_that_share_an_origin_both_count_and_a_repeat_does_not():
    flow, join = Flow("page-views"), Partition(ViewJoin(page_wait_seconds=0))
    batch = [flow.message(x, {"url": URL, "visitor": "v"}, offset=0) for x in (0, 0, 60)]
    outputs = await flow.intake.process("page-views", batch)
    first, second = await join.run(*(messages.decode(x.value) for x in outputs))
    assert first["key"] != second["key"]
    assert first["id"] != second["id"]


@pytest.mark.parametrize("row", [{"task": "nope"}, {"task": "sector", "text": "x", "label": "a"}])
async def test_dead_letters_and_training_examples_that_share_an_origin_have_their_own_ids(row):
    flow = Flow("labels")
    outputs = await flow.intake.process(
        "labels", [flow.message(x, row, offset=0) for x in (0, 0, 9)]
    )
    first, repeat, other = (x.key for x in outputs if not x.stream.startswith("internal."))
    assert first == repeat != other


async def test_of_two_updates_with_one_time_the_later_wins_though_its_offset_is_lower():
    flow = Flow("companies")
    await flow.send(0, company("old", -60), offset=500)
    await flow.send(1, company("new", -60), offset=0)
    assert flow.record["name"] == "new"


@pytest.mark.parametrize(
    "row",
    [
        {},
        {"job_title": None, "phone": "555"},
        {"id": 1, "at": "2026-03-01"},
        {"specversion": "1.0", "id": "ce-1", "type": "form", "data": {"job_title": "CFO"}},
        {"message": "", "email": " ", "after": {"job_title": "CFO"}},
        {"specversion": "1.0", "id": "1", "data": {"job_title": "CFO"}},
        {"schema": "iglu:com.example/form/jsonschema/1-0-0", "data": {"job_title": "CFO"}},
    ],
)
async def test_a_registration_with_no_known_field_is_a_dead_letter(row):
    flow = Flow("registrations")
    await flow.send(0, row)
    [letter] = flow.letters
    assert "a registration needs one of" in letter.cause
    assert not flow.events


async def test_a_form_that_was_left_blank_is_still_a_registration():
    flow = Flow("registrations")
    await flow.send(0, {"id": 1, "message": "", "phone": "555"})
    assert flow.record == {"id": "1", "message": ""}


async def test_a_replayed_registration_keeps_its_account_and_can_be_forgotten(log):
    flow = Flow("registrations")
    await flow.send(0, ADA)
    assert b"ada@" not in flow.letters[0].value
    await flow.replay(log)
    assert flow.to_profiles[0].form.account.id == "domain:acme.example"
    await flow.route(erasure.forget(ADA["email"]))
    assert [event and event["rev"] for event in flow.events] == [1, None]


@pytest.mark.parametrize("who", [ADA["email"], "user-7", ADA["visitor"]])
async def test_a_replay_does_not_bring_back_a_forgotten_person(log, who):
    flow = Flow("registrations")
    await flow.send(0, ADA | {"user_id": "user-7"})
    await flow.route(erasure.forget(who))
    assert Forget("v") in flow.to_profiles
    await flow.replay(log)
    assert not flow.events


@pytest.mark.parametrize("first", ["hello", "boom"])
@pytest.mark.parametrize("second", ["more", "boom"])
@pytest.mark.parametrize("arrivals", [(0, 1), (1, 0)])
async def test_an_update_with_no_address_is_forgotten_with_its_id(log, first, second, arrivals):
    flow = Flow("registrations")
    rows = [{"id": "r1", "email": ADA["email"], "message": first}, {"id": "r1", "message": second}]
    for number in arrivals:
        await flow.send(number, rows[number])
    await flow.route(erasure.forget(ADA["email"]))
    events = flow.events
    for letter in flow.letters:
        await flow.replay(log, letter)
    for number in arrivals:
        await flow.send(number, rows[number])
    assert (flow.record, flow.events) == (None, events)
    assert b"r1" not in flow.state


async def test_an_update_with_no_address_is_dropped_when_forget_overtook_its_registration():
    flow = Flow("registrations")
    await flow.route(erasure.forget(ADA["email"]))
    await flow.send(0, {"id": "r1", "email": ADA["email"], "message": "hello"})
    await flow.send(1, {"id": "r1", "message": "more"})
    assert not flow.events


def released_letter(stream, record, at=NOW):
    """A model's failure as release 1 wrote it."""
    origin, value = Origin(stream, -1, 0), json.dumps(record).encode()
    letter = DeadLetter("id", at, stream, origin, "intent@1 failed on it: no", None, value, False)
    assert replays.needs_original(letter)
    return letter


@pytest.mark.parametrize("forgotten", [False, True])
async def test_a_letter_of_release_1_gets_its_address_back_from_the_input(log, forgotten):
    flow = Flow("registrations")
    await log.append([Output("registrations", None, json.dumps(ADA).encode(), time=NOW)])
    letter = released_letter("registrations", {"visitor": "v", "message": "boom"})
    [(whole, obstacle)] = [x async for x in replays.with_originals(log, [letter])]
    assert obstacle is None
    if forgotten:
        await flow.route(erasure.forget(ADA["email"]))
    await flow.replay(log, whole)
    accounts = [x.form.account.id for x in flow.to_profiles if isinstance(x, Registered)]
    assert (len(flow.events), accounts) == ((0, []) if forgotten else (1, ["domain:acme.example"]))


async def test_a_letter_of_release_1_whose_input_is_gone_brings_nothing_back(log):
    await log.append([Output("registrations", None, b'{"message": "other"}', time=after(60))])
    letters = [
        released_letter("registrations", {"message": "boom"}),
        released_letter("companies", company("boom", 60), at=after(60)),
    ]
    (_, obstacle), (letter, _) = [x async for x in replays.with_originals(log, letters)]
    assert "may have been forgotten" in obstacle
    flow = Flow("companies")
    await flow.send(1, None)
    await flow.replay(log, letter)
    assert not flow.events


async def test_a_key_that_is_used_again_after_forget_goes_on_counting():
    flow, key = Flow("registrations"), "desk@acme.example"
    await flow.send(0, {"id": key, "visitor": "old", "message": "a"})
    await flow.send(1, {"id": key, "visitor": "new", "message": "a"})
    await flow.route(erasure.forget("old"))
    assert key.encode() not in flow.state
    await flow.send(2000, {"id": key, "visitor": "new", "message": "a"})

    assert [event and event["rev"] for event in flow.events] == [1, 2, None, 4]
    ids = [json.loads(x.value)["id"] for x in flow.outputs if x.stream == "events.topics"]
    assert len(ids) == len(set(ids)) == 3
    forms = [x.form for x in flow.to_profiles if x.key == "new"]
    assert [(x.number, x.withdrawn) for x in forms] == [(1, False), (2, True), (3, False)]


async def test_a_person_with_many_registrations_is_erased_in_slices(monkeypatch):
    monkeypatch.setattr(tagging_batch, "MAX_ERASED", 2)
    flow = Flow("registrations")
    for second in range(5):
        await flow.send(second, {"email": ADA["email"], "message": "a"})
    assert (
        await flow.partition.run(messages.decode(erasure.forget(ADA["email"])[0].value))
        == [None] * 2
    )
    await flow.route(flow.partition.outputs)
    assert flow.events[5:] == [None] * 5


async def test_a_segment_group_changes_only_its_own_traits_in_any_order_of_arrival():
    sent = [
        (company("Acme", staff=10, plan="free", city="Oslo"), b"k"),
        (company(plan="paid", staff=11), SEGMENT),
        (company(staff=12, city=None), SEGMENT),
        (company(updated=-60, plan="older than the whole record", lost=1), SEGMENT),
    ]
    for arrivals in permutations(enumerate(sent)):
        flow = Flow("companies")
        for second, (row, key) in [*arrivals, *arrivals]:
            await flow.send(second, row, key)
        assert flow.record == {"id": "k", "name": "Acme", "staff": 12, "plan": "paid"}, arrivals
    await flow.send(8, None)
    await flow.send(9, company(plan="trial"), SEGMENT)
    assert flow.record == {"id": "k", "plan": "trial"}


async def test_a_segment_group_replays_as_a_change_and_cannot_grow_a_company_without_end(log):
    flow = Flow("companies")
    await flow.send(0, company("Acme", staff=10))
    await flow.send(1, company("boom"), SEGMENT)
    await flow.replay(log)
    assert flow.record == {"id": "k", "name": "boom", "staff": 10}
    for second in (2, 3):
        await flow.send(second, company(**{f"f{second}": "x" * 200_000}), SEGMENT)
    assert "too large" in flow.letters[-1].cause
    assert ("f2" in flow.record, "f3" in flow.record) == (True, False)


async def test_a_bare_identify_only_says_whose_visitor_it_is():
    flow = Flow("registrations")
    for second, more in enumerate([{}, {"user_id": "u"}, {"user_id": "u"}]):
        await flow.send(second, {"id": second, "visitor": "v"} | more, SEGMENT)
    assert not flow.to_profiles
    await flow.route(erasure.forget("u"))
    assert Forget("v") in flow.to_profiles
    assert not flow.events
    assert not flow.letters


async def test_an_identify_with_only_an_address_gives_the_account_once():
    flow = Flow("registrations")
    for second in range(2):
        await flow.send(second, {"id": second, "visitor": "v", "email": ADA["email"]}, SEGMENT)
    [told] = flow.to_profiles
    assert (told.form.account.id, flow.events) == ("domain:acme.example", [])


@pytest.mark.parametrize("as_tombstone", [False, True])
async def test_a_delete_reaches_a_page_stored_before_its_parameters_were_ignored(as_tombstone):
    flow = Flow("pages")
    url = f"{URL}?list=2&subscriber=4711"
    for second, ignored in enumerate([(), ("list",), ("list", "Subscriber")]):
        flow.restart(ignored_url_parameters=ignored)
        await flow.send(second, {"url": url, "text": "a"})
    row = None if as_tombstone else {"url": url, "deleted": True}
    await flow.send(9, row, key=url.encode())

    latest = {x.key.decode(): x.value for x in flow.outputs if x.stream == "pages.enriched"}
    assert latest == {url: None, f"{URL}?subscriber=4711": None, URL: None}
    assert f"head/{URL}?list=2".encode() not in flow.partition.store


MULLER = "anna.müller@acme.example"
DECOMPOSED = unicodedata.normalize("NFD", MULLER)


@pytest.mark.parametrize(
    ("given", "forgotten"),
    [
        (DECOMPOSED, MULLER),
        (MULLER, DECOMPOSED.upper()),
        ("\uff41da\uff20acme.example", ADA["email"]),
        ("राम@acme.example", "राम@acme.example"),
    ],
)
async def test_forget_matches_any_unicode_form_of_an_address(given, forgotten):
    flow = Flow("registrations")
    await flow.send(0, {"email": given, "message": "a"})
    await flow.send(1, {"email": "ller@acme.example", "message": "a"})
    await flow.route(erasure.forget(forgotten))
    assert [event and event["rev"] for event in flow.events] == [1, 1, None]


@pytest.mark.parametrize("spelling", [MULLER, DECOMPOSED, "\uff41da@acme.example"])
async def test_a_marker_that_the_release_stored_still_refuses_its_address(spelling):
    flow = Flow("registrations")
    await flow.route([Forget(marker(spelling)).to("registrations")])
    await flow.send(2000, {"email": spelling, "message": "a"})
    assert not flow.events


async def test_forget_reaches_the_visitor_of_a_form_that_intake_refused():
    flow = Flow("registrations")
    await flow.send(0, ADA | {"at": "01/02/2026"})
    assert (len(flow.letters), flow.to_profiles) == (1, [])
    await flow.route(erasure.forget(ADA["email"]))
    assert Forget("v") in flow.to_profiles


async def test_a_field_that_the_settings_no_longer_list_is_not_published_again():
    flow = Flow("registrations", registration_fields=("phone", "city"))
    await flow.send(0, {"id": 1, "message": "a", "phone": "555", "city": "Oslo"})
    flow.restart(registration_fields=("city",))
    correction = Correction(Order(NOW, Origin("labels", 0, 0)), ())
    await flow.route([CorrectText(text_digest("a"), "intent", correction).to("registrations")])
    assert [event["record"].get("phone") for event in flow.events] == ["555", None]
    assert flow.record == {"id": "1", "message": "a", "city": "Oslo"}


@pytest.mark.parametrize("key", ["{6F9619FF-8B86}", "12", "true"])
async def test_a_tombstone_deletes_a_company_whose_id_only_looks_like_json(key):
    flow = Flow("companies")
    await flow.send(0, company("a", id=key))
    await flow.send(1, None, key=key.encode())
    assert flow.events[-1] is None

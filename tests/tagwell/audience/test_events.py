"""`events.audience`, from the read store to an embedded log."""

import asyncio
import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest import mock

import jsonschema
import msgspec
import numpy as np
import pytest

from tagwell.audience import announcer, segments
from tagwell.audience.announcer import Standby, announce
from tagwell.audience.indexer import CONTACTS
from tagwell.audience.reader import AudienceReader
from tagwell.audience.saved_segments import write_segment
from tagwell.audience.segment_conditions import Condition
from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up
from tagwell.config.connections import open_log
from tagwell_streams.events import PersonDetails
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.schemas import json_schema
from tests.audiences import Filled, page, person, profile, read
from tests.stack import Stack

STREAM = "events.audience"
NOW = datetime.now(UTC)


def live(topic, days_ago=0, name=""):
    return msgspec.structs.replace(read(topic, page=name), at=NOW - timedelta(days=days_ago))


def embed(texts, kind):
    """Texts are alike if and only if both or neither are about cards."""
    return [np.eye(4, dtype=np.float32)[int("cards" in text)] for text in texts]


class Console(Filled):
    """A store that has caught up, with the log on which it announces."""

    def __init__(self, path, folder=None):
        super().__init__(path, folder=folder)
        self.log = Database(path / "log.db")
        self.seen = 0
        self.restart()

    def restart(self):
        self.store.close()
        self.store = ReadStore(self.store.folder)
        self.reader = AudienceReader(self.home, self.store, embed)
        asyncio.run(catch_up(self.home, self.store, self.log))

    async def run_query(self, query):
        return query(self.reader)

    def events(self, embed=True):
        async def run():
            await announce(self.home, self.store, self.log, self.run_query)
            return [json.loads(x.value) async for x in self.log.read(STREAM)]

        if embed:
            self.embed()
        return asyncio.run(run())

    def fail_to_publish(self, after_writing):
        append = self.log.append

        async def crash(outputs):
            await append(outputs if after_writing else [])
            raise ConnectionError

        with mock.patch.object(self.log, "append", crash), pytest.raises(ConnectionError):
            self.events()

    def news(self):
        events = self.events()[self.seen :]
        self.seen += len(events)
        return [(x["type"], x["person"], x["segment"] or x["page"]["title"]) for x in events]

    def act(self, entry):
        """Index an entry of `people` that a live registration or choice has changed."""
        details = PersonDetails((), {}, acted_at=datetime.now(UTC))
        self.put("people", entry)
        self.put_pairs(CONTACTS, [(entry.key, msgspec.json.encode(details))])

    def publish(self, title, days_ago=0):
        published_at = None if days_ago is None else (NOW - timedelta(days_ago)).isoformat()
        url = read("payments", page=title.replace(" ", "-")).url
        self.put("pages.enriched", page(url, title, title=title, published_at=published_at))


@pytest.fixture
def console(home):
    console = Console(home)
    console.put("profiles", profile("early", live("payments", 1)))
    segments.save_segment(console.reader, "payers", ["topics=payments", "country!=FR"])
    with closing(console.log):
        yield console
    console.store.close()


def test_a_person_enters_and_leaves_once_also_across_restarts(console):
    console.put("profiles", profile("early", live("payments", 1), live("payments")))
    console.put("profiles", profile("ada", live("payments")))
    console.put("people", person("ada", "ada", user_id="u-1"))
    console.restart()
    assert console.news() == [("segment.entered", "ada", "payers")]
    console.restart()
    console.act(person("ada", "ada", country="FR", forms=[("7", None, None)], at=NOW))
    assert console.news() == [("segment.left", "ada", "payers")]
    assert console.news() == []
    entered, left = console.events()
    jsonschema.validate(entered, json_schema(STREAM))
    assert (entered["user_id"], left["registrations"]) == ("u-1", ["7"])


def test_interest_that_has_decayed_makes_a_person_leave(console):
    console.put("profiles", profile("ada", live("payments", 31), live("fraud-prevention", 1)))
    assert console.news() == [("segment.entered", "ada", "payers")]
    console.put("profiles", profile("other", live("fraud-prevention")))
    assert console.news() == [("segment.left", "ada", "payers")]


def test_a_crash_while_publishing_repeats_the_event_with_its_id(console):
    console.put("profiles", profile("ada", live("payments")))
    console.fail_to_publish(after_writing=True)
    console.restart()
    first, repeat = console.events()
    assert first == repeat


@pytest.mark.parametrize("ending", ["refusal", "erasure"])
def test_a_queued_event_is_dropped_when_its_person_withdraws(console, ending):
    console.put("profiles", profile("ada", live("payments")))
    console.fail_to_publish(after_writing=False)
    if ending == "refusal":
        console.put("people", person("ada", "ada", marketing=False))
    else:
        console.put("profiles", "ada")
    assert console.news() == []
    assert not console.store.all("SELECT * FROM outbox")


def test_a_person_is_announced_only_with_consent(console):
    console.configure(require_opt_in=["marketing"])
    console.put("profiles", profile("ada", live("payments")))
    assert console.news() == []
    console.act(person("ada", "ada", marketing=True))
    assert console.news() == [("segment.entered", "ada", "payers")]
    console.put("people", person("ada", "ada", marketing=False))
    assert console.news() == []


def test_a_backfill_and_a_sweep_send_nothing_until_the_person_acts(console):
    other = live("fraud-prevention", 1)
    console.put("profiles", profile("swept", other), profile("filled", live("other", 1)))
    assert console.news() == []
    console.put("profiles", profile("filled", live("other", 1), live("payments", 10)))
    console.put("profiles", profile("imported", live("payments", 10)))
    console.put("pages.enriched", page(other.url, "text", "payments"))
    assert segments.segment(console.reader, "payers").visitors == 4
    assert console.news() == []
    console.put("profiles", profile("swept", other, live("other")))
    assert console.news() == [("segment.entered", "swept", "payers")]


def test_a_backfill_that_reaches_the_last_days_lets_nobody_enter_by_an_older_read(console):
    console.put("profiles", "early", profile("other", live("other", 5)))
    assert console.news() == []
    console.put("profiles", profile("imported", live("payments", 4)))
    console.put("profiles", profile("other", live("other", 2)))
    assert console.news() == []


@pytest.fixture
def readers(console):
    segments.delete_segment(console.reader, "payers")
    console.publish("old cards", days_ago=30)
    console.publish("old sport", days_ago=30)
    cards = live("payments", name="old-cards")
    console.put("profiles", profile("fan", live("payments", name="old-sport")))
    console.put("profiles", *(profile(key, cards) for key in ("ada", "refuser")))
    console.put("people", person("refuser", "refuser", marketing=False))
    return console


def test_a_new_page_is_pushed_to_the_readers_of_similar_ones_up_to_the_cap(readers):
    readers.configure(next_pages_a_day=2)
    has_read = [live("payments", name=name) for name in ("old-cards", "new-cards")]
    readers.put("profiles", profile("quick", *has_read))
    readers.publish("new cards")
    assert readers.news() == [("next_page", "ada", "new cards")]
    readers.publish("new cards")
    assert readers.news() == []
    readers.publish("more cards")
    assert [x[1] for x in readers.news()] == ["ada", "quick"]
    readers.publish("still more cards")
    assert [x[1] for x in readers.news()] == ["quick"]


@pytest.mark.parametrize("days_ago", [10, None, -1])
def test_an_old_undated_or_scheduled_page_is_not_pushed(readers, days_ago):
    readers.publish("new cards", days_ago)
    assert readers.news() == []


def test_a_page_that_is_postponed_waits_for_its_new_date(readers):
    readers.publish("new cards")
    readers.publish("new cards", days_ago=-1)
    assert readers.news() == []
    readers.publish("new cards")
    assert readers.news() == [("next_page", "ada", "new cards")]


def test_a_rebuild_sends_nothing_and_keeps_the_cap(readers):
    readers.publish("new cards")
    assert len(readers.news()) == 1
    segments.save_segment(readers.reader, "all", [])

    readers.store.set_fact("read", 0)
    readers.store.reset_if_stale(readers.store.get_fact("recipe"))
    readers.publish("old cards", days_ago=30)
    readers.publish("new cards")
    cards = live("payments", name="old-cards")
    readers.put("profiles", profile("ada", cards), profile("bo", cards))
    assert readers.news() == []
    readers.restart()
    assert readers.news() == []
    readers.publish("more cards")
    assert readers.news() == [("next_page", "bo", "more cards")]


def test_a_rebuild_that_has_yet_to_embed_its_pages_takes_no_old_member_for_a_new_one(readers):
    write_segment(readers.home, "like", [Condition("like", ("cards",))])
    assert readers.events(embed=False) == []
    assert readers.news() == []
    readers.put("profiles", profile("ada", live("payments", name="old-cards"), live("other")))
    assert readers.news() == []


def test_the_cap_goes_with_a_visitor_who_joins_a_person(readers):
    readers.publish("new cards")
    assert readers.news() == [("next_page", "ada", "new cards")]
    readers.put("people", person("phone", "phone", "ada"))
    readers.publish("more cards")
    assert readers.news() == []


def test_a_console_that_takes_over_repeats_nothing_misses_nothing_and_keeps_the_cap(console):
    other = Console(console.home.path, folder=console.home.path / "other")
    reads = [live("payments", name="old-cards"), live("payments")]
    with closing(other.log), closing(other.store):
        asyncio.run(Standby(other.home, other.store, other.log, other.run_query).keep_up())
        for each in (console, other):
            each.publish("old cards", days_ago=30)
            each.put("profiles", profile("ada", *reads), profile("bo", *reads))
            each.publish("new cards")
        assert len(console.news()) == 4
        other.seen = 4
        other.publish("more cards")
        other.act(person("bo", "bo", country="FR", forms=[("7", None, None)], at=NOW))
        assert other.news() == [("segment.left", "bo", "payers")]


def test_a_console_that_takes_over_does_not_announce_an_old_sweep(console, monkeypatch):
    monkeypatch.setattr(announcer, "STANDBY_ROUND_SECONDS", 0)
    standby = Standby(console.home, console.store, console.log, console.run_query)
    other = live("fraud-prevention")
    console.put("profiles", profile("swept", other))
    for _ in range(announcer.STANDBY_ROUNDS_KEPT + 1):
        asyncio.run(standby.keep_up())
    console.put("pages.enriched", page(other.url, "text", "payments"))
    assert console.news() == []


async def test_on_kafka_one_console_announces_until_it_stops(broker, home, monkeypatch):
    rounds = asyncio.Queue()
    monkeypatch.setattr(announcer, "ROUND_SECONDS", 0.05)
    monkeypatch.setattr(announcer, "announce", lambda _home, store, *_: rounds.put(store))
    monkeypatch.setattr(Standby, "keep_up", mock.AsyncMock())
    with Stack(home, broker, kafka={"partitions": 1}) as stack:
        async with open_log(stack.home, None) as log, asyncio.TaskGroup() as group:
            stores = [mock.Mock(is_live=True) for _ in range(2)]
            consoles = {
                store: group.create_task(announcer.run_announcer(stack.home, store, log, None))
                for store in stores
            }
            # A new broker has no group coordinator to ask until someone has joined a group.
            await rounds.get()
            while await asyncio.to_thread(stack.members, STREAM) != 2:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
            # The first rounds may be from before the second console joined.
            *_, leader = [await rounds.get() for _ in range(rounds.qsize() + 40)]
            assert {await rounds.get() for _ in range(10)} == {leader}
            consoles.pop(leader).cancel()
            while await rounds.get() is leader:
                pass
            consoles.popitem()[1].cancel()

"""Pages that release 1 stored under keys that have since changed are still found, once.

release-1-pages.json is the state that release 1 wrote for these pages:

    /a?_bhlid=1                   "Tracked", corrected to the label a
    /b?_sp=0 to /b?_sp=3          one page four times: deleted, older, newest, deleted
    /gone?_sp=1                   deleted
    /c?e=ada%2540acme.example     a reader's address, encoded twice
    /carried?_sp=1                content that a view carried
    /app#/pricing                 "Pricing", corrected to the label a, and stored as /app
    /gallery?img=logo@2x.png      stored as /gallery
"""

import json
from collections import deque
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zlib import crc32

import pytest

from tagwell_models.tasks import Task
from tagwell_streams import messages
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message, Origin, Route
from tagwell_streams.messages import Order, Update, View
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.enricher import Enricher
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages.partitioning import Partitioner
from tagwell_streams.stages.pipeline import STATE_LAYOUTS
from tagwell_streams.stages.tagging import page_moves
from tagwell_streams.stages.tagging.stage import TaggingStage
from tagwell_streams.stages.view_join import ViewJoin
from tests.streams.fakes import Partition, WordModels

SITE = "https://news.example"
TASKS = {"topics": Task("", "pages")}
RELEASED = {
    stream: {key.encode(): json.dumps(value).encode() for key, value in entries.items()}
    for stream, entries in json.loads(
        Path(__file__).with_name("release-1-pages.json").read_text()
    ).items()
}
PARTITIONER = Partitioner(3, lambda key: crc32(key) % 3)
UNTOUCHED = {"/a", "/b", "/c", "/carried", "/app", "/gallery"}
OLD_URLS = {
    "/a?_bhlid=1": "/a",
    "/c?e=ada%2540acme.example": "/c",
    "/app#/pricing": "/app",
    "/gallery?img=logo@2x.png": "/gallery",
}
"""Each URL, and the key under which its stored page is found."""
MOVED_URLS = ["/a?_bhlid=1", "/c?e=ada%2540acme.example"]
LATER = "2026-04-01T00:00:00Z"


def message(stream, row):
    now = datetime.now(UTC)
    row = {name: SITE + value if name in ("url", "key") else value for name, value in row.items()}
    return Message(Origin(stream, 0, now.microsecond), now, None, json.dumps(row).encode())


class Upgraded:
    """Today's tagging stage and view join, on release 1's state in three partitions."""

    def __init__(self):
        models = WordModels()
        self.intake = Intake(TASKS, StreamSettings(), models)
        self.partitions = {}
        for stage in (TaggingStage("pages", TASKS, models), ViewJoin(page_wait_seconds=30)):
            self.partitions[stage.input] = [Partition(stage) for _ in range(PARTITIONER.count)]
            entries = RELEASED[stage.input].items()
            for entry in STATE_LAYOUTS[stage.input].split(entries, PARTITIONER):
                self.partitions[stage.input][entry.partition].store[entry.key] = entry.value
        bodies = (key for key in RELEASED["internal.pages"] if key.startswith(b"body/"))
        self.latest = {key.decode().removeprefix(f"body/{SITE}"): {} for key in bodies}
        self.views = []
        self.now = datetime.now(UTC)

    @property
    def pages(self):
        """What a consumer of the compacted `pages.enriched` holds."""
        return {key: event for key, event in self.latest.items() if event is not None}

    async def send(self, stream, **row):
        await self.settle(await self.intake.accept(stream, message(stream, row)))

    async def settle(self, outputs=()):
        """Deliver the outputs and all that follows, and then let every wait run out."""
        await self._deliver((None, output) for output in outputs)
        for _ in range(2):
            for partitions in self.partitions.values():
                for partition in partitions:
                    await partition.run(now=self.now)
                    await self._deliver((partition, output) for output in partition.outputs)
            self.now += timedelta(minutes=1)

    async def _deliver(self, outputs):
        pending = deque(outputs)
        while pending:
            partition, output = pending.popleft()
            assert output.stream != "dead-letters"
            if output.stream == "pages.enriched":
                key = output.key.decode().removeprefix(SITE)
                self.latest[key] = json.loads(output.value or "null")
            elif output.stream == "page-views.enriched":
                self.views.append(json.loads(output.value))
            elif output.stream in self.partitions:
                if output.route != Route.SAME_PARTITION:
                    partition = self.partitions[output.stream][PARTITIONER.partition_of(output.key)]
                await partition.run(messages.decode(output.value), now=self.now)
                pending += ((partition, caused) for caused in partition.outputs)


@pytest.fixture
def upgraded():
    return Upgraded()


def labels(event):
    tag = event["tags"]["topics"]
    return tag["decision"], [label["id"] for label in tag["labels"]]


@pytest.mark.parametrize("max_moved", [1, 100])
async def test_pages_move_once_and_the_newest_of_several_stays(upgraded, monkeypatch, max_moved):
    monkeypatch.setattr(page_moves, "MAX_MOVED", max_moved)
    await upgraded.settle()
    assert upgraded.pages.keys() == UNTOUCHED
    assert upgraded.pages["/b"]["record"]["text"] == "newest b"
    assert upgraded.pages["/a"]["record"]["url"] == f"{SITE}/a"
    assert (upgraded.pages["/a"]["rev"], labels(upgraded.pages["/a"])) == (1, ("corrected", ["a"]))


@pytest.mark.parametrize("url", OLD_URLS)
async def test_a_view_finds_its_page(upgraded, url):
    await upgraded.send("page-views", url=url, visitor="v")
    [view] = upgraded.views
    assert view["page"]["key"] == SITE + OLD_URLS[url]


@pytest.mark.parametrize("url", MOVED_URLS)
async def test_an_update_replaces_its_page(upgraded, url):
    await upgraded.send("pages", url=url, text="new text")
    assert upgraded.pages.keys() == UNTOUCHED
    assert upgraded.pages[OLD_URLS[url]]["record"]["text"] == "new text"


async def test_a_page_keeps_its_correction_and_its_place_in_the_order(upgraded):
    url = "/a?_bhlid=1"
    await upgraded.send("pages", url=url, text="outdated", updated_at="2026-01-01T00:00:00Z")
    assert upgraded.pages["/a"]["record"]["text"] == "old a"
    await upgraded.send("pages", url=url, text="new text", updated_at=LATER)
    assert labels(upgraded.pages["/a"]) == ("corrected", ["a"])


@pytest.mark.parametrize("url", MOVED_URLS)
async def test_a_delete_removes_its_page(upgraded, url):
    await upgraded.send("pages", url=url, deleted=True)
    assert upgraded.pages.keys() == UNTOUCHED - {OLD_URLS[url]}


@pytest.mark.parametrize("url", MOVED_URLS)
async def test_a_correction_reaches_its_page(upgraded, url):
    await upgraded.send("labels", task="topics", key=url, label="b")
    assert upgraded.pages.keys() == UNTOUCHED
    assert labels(upgraded.pages[OLD_URLS[url]]) == ("corrected", ["b"])


async def test_a_deleted_page_stays_deleted(upgraded):
    await upgraded.settle()
    await upgraded.send("pages", url="/gone?_sp=1", text="late", updated_at="2026-01-01")
    assert "/gone" not in upgraded.pages


@pytest.mark.parametrize("url", ["/app#/careers", "/app?img=logo@2x.png"])
@pytest.mark.parametrize(
    "row",
    [
        {"url": None, "deleted": True},
        {"url": None, "text": "jobs"},
        {"url": None, "title": "Pricing", "text": "One title for every route"},
        {"url": None, "title": "Careers | Pricing", "text": "jobs"},
        {"key": None, "task": "topics", "label": "b"},
    ],
)
async def test_a_route_takes_nothing_from_the_page_of_its_document(upgraded, url, row):
    row = {name: value or url for name, value in row.items()}
    await upgraded.send("labels" if "task" in row else "pages", **row)
    await upgraded.send("page-views", url="/app", visitor="v")
    assert upgraded.latest["/app"] == {}
    assert labels(upgraded.views[0]["page"]) == ("corrected", ["a"])
    if "text" in row:
        assert labels(upgraded.pages[url])[0] != "corrected"


async def test_a_route_with_the_stored_content_gets_a_copy_of_its_corrections(upgraded):
    await upgraded.send("pages", url="/app#/pricing", title="Pricing", text="our old prices")
    assert labels(upgraded.pages["/app#/pricing"]) == ("corrected", ["a"])
    assert upgraded.latest["/app"] == {}
    await upgraded.send("pages", url="/app", deleted=True)
    assert upgraded.pages.keys() == UNTOUCHED - {"/app"} | {"/app#/pricing"}


async def test_a_route_copies_nothing_from_a_page_that_was_sent_since(upgraded):
    await upgraded.send("pages", url="/new", text="one shell")
    await upgraded.send("labels", task="topics", key="/new", label="b")
    await upgraded.send("pages", url="/new#/one", text="one shell")
    assert labels(upgraded.pages["/new#/one"])[0] != "corrected"


async def test_a_view_of_an_unknown_route_and_document_is_published_once(upgraded):
    await upgraded.send("page-views", url="/new#/one", visitor="v")
    [view] = upgraded.views
    assert (view["record"]["url"], view["page"]) == (f"{SITE}/new#/one", None)


async def test_messages_that_were_in_flight_follow_their_page(upgraded):
    await upgraded.settle()
    key = f"{SITE}/a?_bhlid=1"
    order = Order(upgraded.now, Origin("pages", 0, 99))
    update = Update(key, order, {"url": key, "text": "in flight"})
    view = View(key, "id", upgraded.now, {"url": key, "visitor": "v"})
    await upgraded.settle([update.to("pages"), view.to("page-views")])
    assert upgraded.pages.keys() == UNTOUCHED
    assert upgraded.pages["/a"]["record"] == {"url": f"{SITE}/a", "text": "in flight"}
    assert [view["page"]["key"] for view in upgraded.views] == [f"{SITE}/a"]


@pytest.mark.parametrize("url", OLD_URLS)
async def test_enrich_finds_the_page_and_prints_one_event_for_a_row(tmp_path, url):
    with closing(Database(tmp_path / "enrich.db")) as database:
        database.finish("internal.pages", [], RELEASED["internal.pages"], [])
        enricher = Enricher(database, TASKS, StreamSettings(), WordModels())

        async def enrich(stream, **row):
            [[event]] = await enricher.enrich(stream, [message(stream, row)])
            return json.loads(event.value or "null")

        assert (await enrich("page-views", url=url, visitor="v"))["page"]
        key = OLD_URLS[url] if url in MOVED_URLS else url
        assert (await enrich("pages", url=url, text="new"))["key"] == SITE + key
        assert await enrich("pages", url=url, deleted=True) is None
        assert (await enrich("page-views", url=url, visitor="v"))["page"] is None

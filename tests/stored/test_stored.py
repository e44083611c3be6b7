"""What each release stored opens in this one, and what a newer one stores is refused."""

import asyncio
import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from tagwell.audience.saved_segments import saved_segments
from tagwell.config.home import Home
from tagwell.services import run_log
from tagwell_core.errors import TagwellError
from tagwell_streams import messages
from tagwell_streams.log import Output
from tagwell_streams.runtimes.kafka import journal
from tagwell_streams.topics import STAGE_INPUTS
from tagwell_trainers.data import example_store
from tests.chaos.checker import read_embedded
from tests.stack import json_lines
from tests.stored.make import COMPANY, work
from tests.streams.fakes import DictStore

pytestmark = pytest.mark.models


ARCHIVES = sorted(x.name for x in Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES or ["none"], autouse=True)
def unpacked(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(request.param)) as archive:
        archive.extractall(tmp_path, filter="data")


def test_settings_a_model_and_its_examples_open(tagwell, home):
    assert Home.open(home).settings.models.max_tokens == 512
    asked = '{"text": "what about a vegan meal for my team in berlin"}'
    [found] = json_lines(tagwell("predict", "requests", "-", input=asked).stdout)
    assert (found["model"], found["candidates"][0]["id"]) == ("requests@1", "food")
    assert json_lines(tagwell("refresh", "requests", "--dry-run").stdout)[0]["decision"]
    assert json_lines(tagwell("status", "--json").stdout)[0]["runs"]


def test_a_home_moves_to_a_store_in_which_another_home_finds_all(tagwell, home, tmp_path):
    url = (tmp_path / "store").as_uri()
    before = Home.open(home)
    tagwell("move", "--store", url)
    other = tmp_path / "other"
    other.mkdir()
    (other / "tagwell.yaml").write_text(f"store: {url}\n")
    for moved in map(Home.open, (home, other)):
        assert (moved.store.url, moved.task("requests")) == (url, before.task("requests"))
        live = moved.registry.live("requests")
        moved.registry.verify(live)
        taxonomy = moved.taxonomy("requests")
        assert example_store.load_required(moved.training_folder("requests"), live, taxonomy)
        assert (saved_segments(moved), run_log.read(moved)) == (
            saved_segments(before),
            run_log.read(before),
        )


def test_a_store_that_is_named_before_the_move_loses_no_model(tagwell, home, tmp_path, monkeypatch):
    url = (tmp_path / "store").as_uri()
    monkeypatch.setenv("TAGWELL_STORE", url)
    with pytest.raises(TagwellError, match=r"trained ones: requests\. Move them first"):
        Home.open(home)
    tagwell("move", "--store", url)
    assert Home.open(home).registry.live("requests").trained


def test_state_still_spares_a_model_and_applies_a_correction(home):
    inputs = [
        ("companies", COMPANY | {"domain": "a.example"}),
        ("registrations", {"job_title": "ninja"}),
    ]
    asked = asyncio.run(work(Home.open(home), inputs))
    assert "sector" not in dict(asked)
    streams = read_embedded(home / "streams.db")
    assert msgspec.json.decode(streams["companies.enriched"][-1][1])["rev"] == 2
    assert b'"corrected"' in streams["registrations.enriched"][-1][1]


def test_internal_messages_and_a_kafka_journal_decode(home):
    with closing(sqlite3.connect(home / "streams.db")) as sql:
        rows = sql.execute("SELECT stream, value FROM log").fetchall()
    kinds = {type(messages.decode(y)).__name__ for x, y in rows if x in STAGE_INPUTS}
    assert kinds >= {"Update", "CorrectText", "View", "PageChange", "Visit", "Registered"}
    store = DictStore(msgspec.msgpack.decode((home / "journal.msgpack").read_bytes()))
    assert journal.unfinished_entry(store).outputs == [Output("profiles", b"ada", None)]


def test_the_read_store_and_segments_open(tagwell, home):
    [profile] = json_lines(tagwell("profile", "ada").stdout)
    published = msgspec.json.decode(read_embedded(home / "streams.db")["profiles"][-1][1])
    for field in ("key", "at", "tags", "topics", "entities", "reads"):
        assert profile[field] == published[field]
    assert tagwell("segments", "count", "acme").stdout.strip() == "1"


@pytest.mark.parametrize(
    "pattern",
    ["tagwell.yaml", "segments.json", "runs.jsonl", "streams.db", "audience/*/store.db"]
    + [f"models/requests/{x}.json" for x in ("live", "1/manifest")],
)
def test_a_newer_format_is_refused_by_name(tagwell, home, pattern):
    [path] = home.glob(pattern)
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as sql:
            sql.execute("PRAGMA user_version = 99")
    else:
        path.write_text(re.sub(r'(format"?: ?)\d+', r"\g<1>99", path.read_text()))
    command = (
        ["segments", "count", "acme"] if re.match("segments|audience", pattern) else ["status"]
    )
    done = tagwell(*command, check=False)
    assert done.returncode == 1
    assert f"{path.name} has format 99" in done.stderr


def test_a_newer_message_is_refused_and_not_taken_for_a_broken_one():
    with pytest.raises(TagwellError, match="has format 99"):
        messages.unpack(b'[99,{"type":"Novel"}]')

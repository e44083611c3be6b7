import asyncio
import json
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import msgspec
import pytest

import tagwell
from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.demo.samples import CATALOG
from tagwell.demo.traffic import traffic
from tagwell.readers.taxonomies import read_taxonomy
from tagwell_models.entities.catalog import CatalogEntry
from tests.stack import environment, free_port, json_lines, run_tagwell

DEMO_THAT_KEEPS_ITS_HOME = (
    "import shutil; from tagwell.cli.app import main; shutil.rmtree = lambda *_, **__: None; main()"
)


def take(seed, count):
    return list(islice(traffic(seed), count))


def kinds(rows):
    """Names what each row is, given the rows before it."""
    last = {}
    for stream, row in rows:
        key = row.get("url" if stream == "pages" else "id")
        if stream == "page-views":
            page = row["url"].partition("?")[0].partition("#")[0]
            assert page in last
            yield "view" if page == row["url"] else "tracked view"
        elif stream in ("registrations", "labels"):
            yield stream
        elif key is None:
            yield "bad"
        elif row.get("deleted"):
            assert last.pop(key)
            yield "delete"
        elif "accept cookies" in row.get("html", ""):
            yield "cookie wall"
        else:
            before, last[key] = last.get(key), row
            if before is None:
                yield f"new {stream}"
            elif changed := [field for field in row if row[field] != before[field]]:
                yield f"changed {' '.join(changed)}"
            else:
                yield f"resent {stream}"


@pytest.mark.parametrize("seed", range(3))
def test_a_short_demo_shows_every_kind_of_row_and_only_one_is_bad(seed):
    seen = list(kinds(take(seed, 2000)))
    assert set(seen[:60]) >= {
        *("new pages", "resent pages", "changed html", "cookie wall", "tracked view"),
        *("new companies", "resent companies", "changed employees", "changed description"),
        *("registrations", "labels", "delete", "bad"),
    }
    assert seen.count("bad") == 1


def test_a_person_gives_the_same_details_on_every_form():
    fields = ("email", "visitor", "company", "job_title", "country")
    forms = [row for stream, row in take(0, 3000) if stream == "registrations"]
    details = {tuple(form[field] for field in fields) for form in forms}
    assert len(details) == len({form["email"] for form in forms})


def test_the_seed_decides_the_rows():
    assert take(1, 300) == take(1, 300) != take(2, 300)


def test_rows_agree_with_the_catalogue_and_the_starter_taxonomies():
    rows = take(0, 1000)
    entries = msgspec.json.Decoder(CatalogEntry).decode_lines(CATALOG.read_bytes())
    companies = {row["id"] for stream, row in rows if stream == "companies"}
    assert companies == {entry.id for entry in entries if "company" in entry.types}
    [correction] = [row for stream, row in rows if stream == "labels"]
    folder = Path(tagwell.__file__).parent / "starter" / "taxonomies"
    assert correction["label"] in read_taxonomy(folder / f"{correction['task']}.yaml")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What one run of the command printed, and the home that it filled."""
    folder = tmp_path_factory.mktemp("demo")
    own_broker = f"127.0.0.1:{free_port()}"
    done = subprocess.run(
        [sys.executable, "-c", DEMO_THAT_KEEPS_ITS_HOME, "demo", "--seconds", "8"],
        env=environment(folder / "own-home", TMPDIR=str(folder), TAGWELL_KAFKA=own_broker),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not (folder / "own-home").exists()
    [home] = folder.glob("tagwell-demo-*")
    return done.stdout, home


def latest_events(home, stream):
    async def read():
        async with open_log(Home.open(home), kafka=None) as log:
            return {message.key: message.value async for message in log.read(stream)}

    return [json.loads(value) for value in asyncio.run(read()).values() if value]


@pytest.mark.models
def test_the_demo_shows_events_and_skipped_inferences(demo):
    shown, _ = demo
    assert {line.split()[0] for line in shown.splitlines() if line} >= {"page", "view", "form"}
    assert int(re.search(r"(\d+) skipped", shown)[1]) > 0
    assert " 1 dead-letters" in shown


@pytest.mark.models
def test_the_pipeline_finds_trends_a_surge_and_a_new_topic_in_the_history(demo):
    _, home = demo

    def answer(*command):
        return json_lines(run_tagwell(home, *command).stdout)

    growth = {row["topic"]: row["growth"] for row in answer("pages", "demand")}
    assert growth["ports"] < 0.8 < 1.25 < growth["energy-storage"]
    surges = [(surge["company"], surge["topic"]) for surge in answer("surges")]
    assert surges[0] == ("avenlea-health", "ransomware-malware")
    proposed = sorted(row["name"].lower() for row in answer("taxonomy", "proposals", "--json"))
    assert [("coin" in name, "museum" in name) for name in proposed] == [(1, 0), (0, 1)]
    assert [row["visitors"] > 10 for row in answer("segments", "list")] == [True] * 3


@pytest.mark.models
def test_the_history_has_languages_drift_values_to_review_and_whole_people(demo):
    _, home = demo
    languages = {page["language"] for page in latest_events(home, "pages.enriched")}
    assert languages >= {"en", "de", "fr", "es", "it", "nl"}
    assert "country" in {event["task"] for event in latest_events(home, "events.drift")}
    titles = [form["tags"]["job_title"] for form in latest_events(home, "registrations.enriched")]
    assert sum(tag.get("reason") == "unsure" for tag in titles) >= 5
    assert latest_events(home, "interactions.enriched")
    people = latest_events(home, "people")
    assert any(x["user_id"] and x["account"] and len(x["visitors"]) == 2 for x in people)
    for purpose in ("analytics", "marketing"):
        assert {person["consent"][purpose] for person in people} >= {True, False}

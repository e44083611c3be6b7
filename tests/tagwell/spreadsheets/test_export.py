import csv
import json
from contextlib import closing
from datetime import UTC, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_streams.intake.email_addresses import marker, stand_in
from tagwell_streams.log import Output
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.stages import erasure

AT = "2026-03-25T09:30:00Z"


@pytest.fixture
def publish(home):
    with closing(Database(Home.open(home).path / "streams.db")) as database:
        yield lambda *outputs: database.finish("any", [], {}, outputs)


def event(stream, key, id_, **fields):
    value = {"id": id_, "key": key, "at": AT, **fields}
    return Output(stream, key.encode(), json.dumps(value).encode())


def exported(run, tmp_path, stream):
    run("export", stream, "--out", tmp_path / "out.parquet")
    return pq.read_table(tmp_path / "out.parquet").to_pylist()


def test_a_record_is_exported_as_it_is_now_and_a_deleted_one_not_at_all(run, publish, tmp_path):
    stream = "registrations.enriched"
    tags = {"country": {"labels": [{"id": "NA", "name": "Namibia", "confidence": 0.5}]}}
    publish(
        event(stream, "a", "1", rev=1),
        event(stream, "b", "2", rev=1),
        event(stream, "a", "3", rev=2, tags=tags, account={"id": "x", "name": "Acme"}),
        Output(stream, b"b", None),
    )
    [row] = exported(run, tmp_path, "registrations")
    assert (row["key"], row["rev"], row["account_name"]) == ("a", 2, "Acme")
    assert (row["tagwell_country_id"], row["tagwell_country_confidence"]) == ("NA", 0.5)
    assert row["at"] == datetime(2026, 3, 25, 9, 30, tzinfo=UTC)


def test_events_are_exported_once_and_a_forgotten_persons_not_at_all(run, publish, tmp_path):
    kept = event("page-views.enriched", "kept", "1")
    publish(kept, event("page-views.enriched", "gone", "2"), kept, *erasure.forget("gone"))
    by_address = stand_in("email", marker("jo@quillon.com"))
    publish(event("interactions.enriched", by_address, "5"), *erasure.forget("Jo@quillon.com"))
    for source, id_ in (("registrations", "3"), ("companies", "4")):
        value = json.dumps({"id": id_, "key": "7", "at": AT, "stream": source}).encode()
        publish(Output("events.topics", b"7", value))
    publish(Output(erasure.ERASED, digest("7").encode(), b"{}"))

    assert [row["id"] for row in exported(run, tmp_path, "page-views.enriched")] == ["1"]
    assert [row["id"] for row in exported(run, tmp_path, "events.topics")] == ["4"]
    assert exported(run, tmp_path, "interactions") == []


def test_a_forgotten_persons_audience_events_are_not_exported(run, publish, tmp_path):
    publish(event("people", "known", "1"), event("profiles", "anonymous", "2"))
    publish(event("people", "gone", "3"), Output("people", b"gone", None))
    publish(*(event("events.audience", key, key) for key in ("known", "gone", "anonymous")))
    rows = exported(run, tmp_path, "events.audience")
    assert [row["id"] for row in rows] == ["known", "anonymous"]


def test_a_page_is_exported_to_a_spreadsheet_with_no_formula(run, publish, tmp_path, caplog):
    labels = [{"id": name, "name": name, "confidence": 0.5} for name in "ab"]
    record = {"title": "=1+1", "text": "x" * 40_000}
    publish(event("pages.enriched", "u", "1", record=record, tags={"topics": {"labels": labels}}))
    for name in ("out.csv", "out.xlsx"):
        run("export", "pages.enriched", "--out", tmp_path / name)

    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["record_title"], row["tagwell_topics_id"]) == ("'=1+1", "a|b")
    assert (row["at"], len(row["record_text"])) == ("2026-03-25T09:30:00+00:00", 40_000)
    header, cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    cell = {name.value: cell for name, cell in zip(header, cells, strict=True)}
    assert (cell["record_title"].value, cell["record_title"].data_type) == ("=1+1", "s")
    assert (cell["at"].value.hour, cell["tagwell_topics_confidence"].value) == (9, "0.5|0.5")
    assert "1 cells are cut" in caplog.text


def test_only_an_output_stream_is_exported(run, tmp_path):
    with pytest.raises(TagwellError, match="not one of these streams"):
        run("export", "internal.pages", "--out", tmp_path / "out.csv")

import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from tagwell.writers.flat_events import OUTPUT_STREAMS, FlatEvents
from tagwell_models.tasks import Task
from tagwell_streams.log import Message, Origin

NOW = datetime(2027, 1, 2, tzinfo=UTC)
TASKS = {
    "topics": Task("t.yaml", "pages", multi_label=True),
    "sector": Task("s.yaml", "companies"),
    "role": Task("r.yaml", "registrations"),
}


def message(event, key=b"k"):
    return Message(Origin("t", 0, 0), NOW, key, event and json.dumps(event).encode())


def tag(*ids):
    labels = [{"id": id_, "name": id_.title(), "confidence": 0.5} for id_ in ids]
    return {"decision": "accepted", "model": "m/1", "labels": labels}


@pytest.mark.parametrize("stream", OUTPUT_STREAMS)
def test_every_stream_has_flat_columns_that_hold_a_tombstone(stream):
    flat = FlatEvents(stream, TASKS)
    for field in flat.schema:
        item = field.type.value_type if pa.types.is_list(field.type) else field.type
        assert not pa.types.is_nested(item), field
    [row] = flat.table([message(None)]).to_pylist()
    assert [value for value in row.values() if value is not None] == ["k", NOW, True]


def test_a_company_keeps_its_unknown_fields_and_the_tags_of_removed_tasks():
    record = {"id": 7, "tags": ["a", "b"], "updated_at": "2026-05-01T02:00:00+02:00", "staff": 9}
    event = {"id": "e", "key": "7", "rev": 2, "at": "2026-05-01T00:00:00Z", "record": record}
    event["tags"] = {"sector": tag("retail"), "old": tag()}
    event["entities"] = [{"id": "Q1", "name": "Acme", "type": "ORG", "linked": True}]
    [row] = FlatEvents("companies.enriched", TASKS).table([message(event)]).to_pylist()
    assert (row["key"], row["rev"], row["deleted"]) == ("7", 2, False)
    assert row["at"] == row["record_updated_at"] == datetime(2026, 5, 1, tzinfo=UTC)
    assert (row["record_id"], row["record_tags"]) == ("7", ["a", "b"])
    assert json.loads(row["record_other"]) == {"staff": 9}
    assert (row["tagwell_sector"], row["tagwell_sector_confidence"]) == ("Retail", 0.5)
    assert list(json.loads(row["tags_other"])) == ["old"]
    assert (row["entities_name"], row["entities_linked"]) == (["Acme"], [True])


def test_a_view_has_the_labels_of_its_page_as_lists():
    known = {"id": "1", "page": {"title": "T", "tags": {"topics": tag("ai", "chips")}}}
    table = FlatEvents("page-views.enriched", TASKS).table(
        [message(known), message({"id": "2", "page": None})]
    )
    assert table["tagwell_topics_id"].to_pylist() == [["ai", "chips"], None]
    assert table["page_title"].to_pylist() == ["T", None]

import asyncio
import io
import os
from datetime import UTC, date, datetime

import duckdb
import msgspec
import pyarrow.parquet as pq
import pytest
import yaml

from tagwell.destinations import positions
from tagwell.destinations.parquet import ParquetSink
from tagwell.destinations.role import deliver
from tagwell_core.object_store import open_store
from tagwell_streams.log import Output
from tests.receiver import STREAM, registration
from tests.seaweed import BUCKET, seaweed

LAKE = {"parquet": "lake", "flush_seconds": 0}


def select(role, columns):
    files = f"{role.home.path}/lake/{STREAM}/*/*.parquet"
    return duckdb.sql(f"SELECT {columns} FROM '{files}' ORDER BY log_offset").fetchall()


def on_day(day, output):
    return msgspec.structs.replace(output, time=datetime(2026, 3, day, 23, 59, tzinfo=UTC))


async def test_duckdb_reads_flat_rows_and_deletes_by_day(deploy):
    role = await deploy(LAKE)
    form = on_day(1, registration("a", job_title="CMO"))
    await role.log.append([form, form, on_day(2, Output(STREAM, b"a", None))])
    role.start()
    await role.drained()

    assert select(role, "date, key, deleted, record_job_title, tagwell_job_title") == [
        (date(2026, 3, 1), "a", False, "CMO", "Marketing"),
        (date(2026, 3, 2), "a", True, None, None),
    ]
    first, second = map(pq.read_schema, role.home.path.glob("lake/*/*/*.parquet"))
    assert first == second


async def test_a_task_that_is_added_gets_its_columns_with_no_restart(deploy):
    role = await deploy(LAKE)
    role.start()
    await role.drained()
    settings = yaml.safe_load(role.home.settings_file.read_text())
    task = {"taxonomy": role.home.task("job_title").taxonomy, "stream": "registrations"}
    settings["tasks"] = {"team": task | {"template": "{message}"}}
    role.home.settings_file.write_text(yaml.safe_dump(settings))
    await role.log.append([registration("a")])
    await role.drained()
    assert select(role, "id, tagwell_team") == [("a", None)]


async def replay_after_a_crash(role):
    """Lose the position that was saved after a batch, while the stream grows."""
    [before] = await role.positions()
    await role.log.append([registration("a"), registration("b")])
    role.start()
    await role.drained()
    await role.stop()
    await positions.save(role.log, before)
    await role.log.append([registration("c")])
    role.start()
    await role.drained()


async def test_a_batch_that_is_written_again_adds_no_row(deploy):
    role = await deploy(LAKE)
    await replay_after_a_crash(role)
    assert select(role, "id") == [("a",), ("b",), ("c",)]


async def test_a_replaced_leader_that_goes_on_writing_adds_no_row(deploy):
    role = await deploy(LAKE)
    names = [f"e{n}" for n in range(40)]
    role.start()
    replaced = asyncio.create_task(deliver(role.home, role.log))
    for name in names:
        await role.log.append([registration(name)])
        await asyncio.sleep(0.01)
    await role.drained()
    replaced.cancel()
    await asyncio.wait([replaced])
    assert select(role, "id") == [(name,) for name in names]


async def test_a_claim_beyond_the_end_of_a_restored_log_hides_no_event(deploy):
    role = await deploy(LAKE)
    [position] = await role.positions()
    sink = ParquetSink(role.home, role.home.settings.destinations[0])
    await sink.claim(STREAM, position.batch_id, {0: 50})
    await role.log.append([registration("a")])
    role.start()
    await role.drained()
    await role.log.append([registration("b")])
    [state] = await role.drained()
    assert (select(role, "id"), state.missed) == ([("a",), ("b",)], [])


async def test_a_backlog_is_cut_into_batches_that_do_not_wait(deploy, monkeypatch):
    monkeypatch.setattr(ParquetSink, "max_batch_bytes", 1)
    role = await deploy({"parquet": "lake", "flush_seconds": 3600})
    await role.log.append([registration(name) for name in "abc"])
    role.start()
    await role.drained()
    assert select(role, "id") == [("a",), ("b",), ("c",)]
    assert len(list(role.home.path.glob("lake/*/*/*.parquet"))) == 3


async def test_a_folder_that_cannot_be_written_fails_until_it_can(deploy):
    role = await deploy(LAKE)
    (role.home.path / "lake").write_text("A file is in the way.")
    await role.log.append([registration("a")])
    role.start()
    [state] = await role.until(lambda states: states[0].failure)
    assert "Can't write the Parquet files" in state.failure.error
    (role.home.path / "lake").unlink()
    await role.drained()
    assert select(role, "id") == [("a",)]


@pytest.mark.slow
async def test_s3_gets_each_row_once_and_its_refusal_shows_no_key(
    deploy, needs, tmp_path, monkeypatch
):
    needs("weed")
    location = f"s3://{BUCKET}/lake"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with seaweed(tmp_path / "s3") as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        role = await deploy({**LAKE, "parquet": location})
        await replay_after_a_crash(role)
        await role.stop()
        store = open_store(location, tmp_path)
        files = [bytes(store.get(file["path"]).bytes()) for file in store.list(STREAM).collect()]
        batches = [pq.read_table(io.BytesIO(file))["id"].to_pylist() for file in files]
        assert sorted(batches) == [["a", "b"], ["c"]]

        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "hunter2")
        await role.log.append([registration("d")])
        role.start()
        [state] = await role.until(lambda states: states[0].failure)
        await role.stop()
    assert "InvalidAccessKeyId" in state.failure.error
    assert "hunter2" not in state.failure.error

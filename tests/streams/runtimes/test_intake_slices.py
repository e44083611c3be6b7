import asyncio
from datetime import UTC, datetime

import pytest

from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.runtimes import intake_slices as slices
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.worker import run_embedded
from tagwell_streams.stages.base import MAX_BATCH_BYTES


class Echo:
    """An intake that passes each value on, and never finishes with `stuck`."""

    batch_bytes = 2**20

    async def process(self, stream, messages):
        if any(message.value == b"stuck" for message in messages):
            await asyncio.Future()
        return [Output("events.topics", None, message.value) for message in messages]


@pytest.mark.parametrize(("size", "lengths"), [(10, [5]), (MAX_BATCH_BYTES // 2, [2, 2, 1])])
async def test_a_slice_ends_once_its_outputs_are_large(size, lengths):
    batch = [Message(Origin("pages", 0, n), datetime.now(UTC), None, bytes(size)) for n in range(5)]
    parts = [part async for part in slices.intake_slices(Echo(), "pages", batch)]
    assert [len(outputs) for _, outputs in parts] == lengths
    assert [message for done, _ in parts for message in done] == batch


async def test_the_embedded_runtime_saves_the_start_of_a_slow_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    database = Database(tmp_path / "streams.db")
    await database.append([Output("pages", None, value) for value in (b"a", b"b", b"stuck")])
    worker = asyncio.create_task(run_embedded(tmp_path / "streams.db", Echo(), []))
    async with asyncio.timeout(30):
        while (await database.backlog("pages")).waiting > 1:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    worker.cancel()
    assert [message.value async for message in database.read("events.topics")] == [b"a", b"b"]

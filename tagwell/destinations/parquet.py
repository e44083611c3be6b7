"""Writes events to Parquet files by day, and each event once.

A batch's id follows from where it starts. Before any file is written, a conditional create records
where that batch ends. So after a crash, or in a second process, the same batch is cut from the
stream and overwrites the same files.
"""

import asyncio
import io
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import map_reduce, unique_everseen
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore

from tagwell.config.home import Home
from tagwell.config.live_tasks import WrittenTasks
from tagwell.destinations.positions import Offsets
from tagwell.destinations.settings import Destination
from tagwell.destinations.sink import DeliveryError, message_id
from tagwell.writers.flat_events import TIMESTAMP, FlatEvents
from tagwell_core.atomic import fsync
from tagwell_core.errors import check_format
from tagwell_core.object_store import open_store
from tagwell_streams.log import Message
from tagwell_streams.topics import MIB

FORMAT = 1
CLAIMS = "_batches"


class Claim(msgspec.Struct):
    ends: Offsets
    format: int = FORMAT


class ParquetSink:
    """A folder or an S3 prefix, with a folder in it for each stream."""

    one_at_a_time = False
    max_batch_bytes = 32 * MIB

    def __init__(self, home: Home, destination: Destination) -> None:
        self.flush_seconds = destination.flush_seconds
        self._tasks = WrittenTasks(home)
        try:
            self._store = open_store(destination.parquet or "", home.path)
        except (BaseError, OSError) as error:
            raise _store_error(error) from None

    async def close(self) -> None:
        pass

    async def claim(self, stream: str, batch_id: str, ends: Offsets) -> Offsets:
        path = f"{CLAIMS}/{stream}/{batch_id}.json"
        try:
            try:
                await self._put(path, msgspec.json.encode(Claim(ends)), overwrite=False)
                return ends
            except AlreadyExistsError:
                stored = await (await self._store.get_async(path)).bytes_async()
        except (BaseError, OSError) as error:
            raise _store_error(error) from None
        claim = msgspec.json.decode(bytes(stored), type=Claim)
        check_format(claim.format, FORMAT, path)
        return claim.ends

    async def send(self, stream: str, batch_id: str, messages: Sequence[Message]) -> None:
        events = unique_everseen(messages, key=message_id)
        for day, group in map_reduce(events, lambda message: message.time.date()).items():
            data = await asyncio.to_thread(self._encode, stream, group)
            try:
                await self._put(f"{stream}/date={day}/{batch_id}.parquet", data, overwrite=True)
            except (BaseError, OSError) as error:
                raise _store_error(error) from None

    def _encode(self, stream: str, messages: Sequence[Message]) -> bytes:
        table = FlatEvents(stream, self._tasks.current()).table(messages)
        times = pa.array([message.time for message in messages], TIMESTAMP)
        offsets = pa.array([message.origin.offset for message in messages], pa.int64())
        table = table.append_column("published_at", times).append_column("log_offset", offsets)
        file = io.BytesIO()
        pq.write_table(table, file, compression="zstd")
        return file.getvalue()

    async def _put(self, path: str, data: bytes, *, overwrite: bool) -> None:
        mode = "overwrite" if overwrite else "create"
        await self._store.put_async(path, data, mode=mode, use_multipart=False)  # type: ignore[arg-type]
        if isinstance(self._store, LocalStore) and self._store.prefix:
            # The library does not flush, and the position must not reach the disk first.
            for written in (Path(path), *Path(path).parents):
                await asyncio.to_thread(fsync, self._store.prefix / written)


def _store_error(error: Exception) -> DeliveryError:
    """Name only the cause, since an S3 server's answer may repeat the request's credentials."""
    cause = re.search(r"<Code>(\w+)</Code>|: ([\w ]+) \(os error", str(error))
    named = cause[1] or cause[2] if cause else type(error).__name__
    return DeliveryError(
        f"Can't write the Parquet files ({named}). "
        "Check the folder, or the bucket and the AWS_ variables."
    )

"""Writes what an output stream holds as a flat table."""

from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from tagwell.reporting import Reporter
from tagwell.writers.flat_events import OUTPUT_STREAMS, FlatEvents
from tagwell.writers.tables import check_output, open_table_writer
from tagwell_core.hashing import digest
from tagwell_models.tasks import Task
from tagwell_streams import messages
from tagwell_streams.events import ENRICHED
from tagwell_streams.intake.email_addresses import is_stand_in, marker
from tagwell_streams.log import Log, Message, Origin, batches
from tagwell_streams.stages.erasure import ERASED
from tagwell_streams.topics import MIB, TOPICS, check_stream, internal

BATCH_BYTES = 8 * MIB


class _Identity(msgspec.Struct):
    """What tells an event from its repeat, and says whose record it is about."""

    id: str
    stream: str | None = None


def output_stream(name: str) -> str:
    """Return the output stream of this name. An input's name stands for its enriched stream."""
    if f"{name}.enriched" in OUTPUT_STREAMS:
        return f"{name}.enriched"
    check_stream(name, OUTPUT_STREAMS)
    return name


async def export_stream(
    log: Log, stream: str, tasks: Mapping[str, Task], out: Path, reporter: Reporter
) -> int:
    """Write each record's latest event, or each event once, and return the number of rows.

    Deleted records and forgotten people are left out, though the stream may still hold them.
    """
    check_output(out)
    is_table = TOPICS[stream].compacted or stream.removesuffix(".enriched") in ENRICHED
    if is_table:
        wanted = set((await _latest_records(log, stream)).values())
    else:
        wanted = await _distinct_events(log, stream)
    flat = FlatEvents(stream, tasks)
    written = 0
    with (
        open_table_writer(out, flat.schema, cut_long_cells=True) as write,
        reporter.progress("Writing", len(wanted)) as reach,
    ):
        async for batch in batches(log.read(stream), BATCH_BYTES):
            rows = [flat.row(message) for message in batch if message.origin in wanted]
            if rows:
                write([[row[name] for row in rows] for name in flat.schema.names])
            written += len(rows)
            reach(written)
    return written


async def _latest_records(log: Log, stream: str) -> dict[bytes | None, Origin]:
    latest: dict[bytes | None, Origin] = {}
    async for message in log.read(stream):
        if message.value is None:
            latest.pop(message.key, None)
        else:
            latest[message.key] = message.origin
    return latest


async def _distinct_events(log: Log, stream: str) -> set[Origin]:
    erased = {_key(message) async for message in log.read(ERASED)}
    is_forgotten = await _forgotten_filter(log, stream)
    first: dict[str, Origin] = {}
    async for message in log.read(stream):
        if message.value is None or is_forgotten(message):
            continue
        event = msgspec.json.decode(message.value, type=_Identity)
        if event.stream != "registrations" or digest(_key(message)) not in erased:
            first.setdefault(event.id, message.origin)
    return set(first.values())


async def _forgotten_filter(log: Log, stream: str) -> Callable[[Message], bool]:
    """Return a function that says whether an event's key is a person who is gone."""
    if TOPICS[stream].key == "person id":
        # An anonymous visitor has only a profile.
        known = {*await _latest_records(log, "people"), *await _latest_records(log, "profiles")}
        return lambda message: message.key not in known
    forgotten = await _forgotten_readers(log) if TOPICS[stream].key == "visitor" else set()
    return lambda message: bool(forgotten) and _visitor_marker(message) in forgotten


async def _forgotten_readers(log: Log) -> set[str]:
    """Return the markers of forgotten visitors. A request is kept as long as their views are."""
    return {
        request.key
        async for message in log.read(internal("page-views"))
        for request in messages.unpack(message.value or b"")
        if isinstance(request, messages.Forget)
    }


def _visitor_marker(message: Message) -> str:
    """Return the marker of an event's visitor. A stand-in's id has that of its address or user."""
    visitor = _key(message)
    return visitor.partition(":")[2] if is_stand_in(visitor) else marker(visitor)


def _key(message: Message) -> str:
    return (message.key or b"").decode(errors="replace")

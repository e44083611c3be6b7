"""Publishes the rows of a file to an input stream."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from tagwell.cli.terminal import counting, printable, say
from tagwell.config.settings import Settings
from tagwell.readers.records import read_records
from tagwell.readers.rows import BadRow, Row
from tagwell_core.hashing import digest
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.intake import inputs
from tagwell_streams.intake.stage import check_registration, listed_fields
from tagwell_streams.intake.urls import canonical_url
from tagwell_streams.log import Log, Message, Origin, Output
from tagwell_streams.settings import StreamSettings
from tagwell_streams.topics import MIB, TOPICS

BATCH_ROWS, BATCH_BYTES = 1000, 4 * MIB
MAX_NAMED = 20


@dataclass
class SendSummary:
    rows: int = 0
    bad: int = 0
    cut: int = 0


async def send_file(log: Log, stream: str, file: str, settings: Settings) -> SendSummary:
    listed = listed_fields(stream, settings.tasks, settings.streams)
    sent, size = SendSummary(), 0
    batch: list[Output] = []
    # Standard input may be live, and its rows must not wait for the ones after them.
    batch_rows = 1 if file == "-" else BATCH_ROWS
    try:
        for row in counting(read_records(stream, file, listed), "rows"):
            value = row.raw if isinstance(row, BadRow) else msgspec.json.encode(row.values)
            if cause := _fault(stream, row, value, listed):
                sent.bad += 1
                sent.cut += len(value) > TOPICS[stream].max_bytes
                if sent.bad <= MAX_NAMED:
                    say(f"line {row.line}: {printable(cause)}")
            if isinstance(row, BadRow) or len(value) > inputs.MAX_BYTES:
                # Intake would never see it, or could not name the cause as the reader can.
                origin = Origin(f"file:{digest(file, value)[:12]}", 0, row.line)
                message = Message(origin, datetime.now(UTC), None, value)
                batch.append(dead_letter(stream, message, cause or ""))
            else:
                batch.append(Output(stream, _key(stream, row.values, settings.streams), value))
            sent.rows += 1
            if (size := size + len(value)) >= BATCH_BYTES or len(batch) >= batch_rows:
                full, batch, size = batch, [], 0
                await log.append(full)
    finally:
        # If the file breaks off, every row before the break is sent, not just most.
        await log.append(batch)
    return sent


def _fault(stream: str, row: Row | BadRow, value: bytes, listed: list[str]) -> str | None:
    """What intake will say of the row's shape."""
    if isinstance(row, BadRow):
        return row.cause
    try:
        fields = inputs.parse(value)
        inputs.convert(fields, inputs.SHAPES[stream])
        if stream == "registrations":
            check_registration(fields, listed)
    except inputs.Invalid as cause:
        return str(cause)
    return None


def _key(stream: str, record: dict[str, Any], settings: StreamSettings) -> bytes | None:
    """Rows of one record share a partition, so the later row wins when their times are equal."""
    if stream == "pages":
        try:
            return canonical_url(str(record.get("url")), settings.ignored_url_parameters).encode()
        except ValueError:
            return None
    return None if record.get("id") is None else str(record["id"])[:512].encode()

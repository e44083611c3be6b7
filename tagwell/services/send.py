"""Publishes the rows of a file to an input stream."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from tagwell.config.settings import Settings
from tagwell.readers.records import read_records
from tagwell.readers.rows import BadRow, Row
from tagwell.reporting import Reporter, printable
from tagwell.services.replaced_registrations import RegistrationOwners
from tagwell_core.hashing import digest
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.intake import inputs
from tagwell_streams.intake.consent import stated_consent
from tagwell_streams.intake.registrations import check_registration
from tagwell_streams.intake.stage import listed_fields
from tagwell_streams.intake.urls import content_key
from tagwell_streams.log import Log, Message, Origin, Output
from tagwell_streams.settings import StreamSettings
from tagwell_streams.topics import MIB, TOPICS

BATCH_ROWS = 1000
BATCH_BYTES = 4 * MIB
MAX_REPORTED_ROWS = 20


@dataclass
class SendSummary:
    rows: int = 0
    bad: int = 0
    truncated: int = 0
    """The bad rows that were too large to keep whole in their dead letter."""
    replacing: int = 0
    """The rows that replace a registration with another e-mail address."""


async def send_file(
    log: Log,
    stream: str,
    file: str,
    settings: Settings,
    reporter: Reporter,
    rows: Iterable[Row | BadRow] | None = None,
) -> SendSummary:
    """Publish the file's rows. The first bad rows are reported, and all become dead letters.

    `rows` are the file's records, if the caller has read them already.
    """
    listed = listed_fields(stream, settings.tasks, settings.streams)
    records = rows or read_records(stream, file, listed, settings.audience.contact_fields)
    sent = SendSummary()
    owners = RegistrationOwners(log)
    batch_bytes = 0
    batch: list[Output] = []
    # Standard input may be live, and its rows must not wait for the ones after them.
    batch_rows = 1 if file == "-" else BATCH_ROWS
    try:
        for row in reporter.counting(records, "rows"):
            value = row.raw if isinstance(row, BadRow) else msgspec.json.encode(row.values)
            cause = _validation_error(stream, row, value, listed, settings.audience.contact_fields)
            if cause:
                sent.bad += 1
                sent.truncated += len(value) > TOPICS[stream].max_bytes
                if sent.bad <= MAX_REPORTED_ROWS:
                    reporter.notice(f"line {row.line}: {printable(cause)}")
            elif stream == "registrations" and isinstance(row, Row):
                await _warn_if_replacing(row, owners, sent, reporter)
            if isinstance(row, BadRow) or len(value) > inputs.MAX_BYTES:
                # Intake would never see it, or could not name the cause as the reader can.
                origin = Origin(f"file:{digest(file, value)[:12]}", 0, row.line)
                message = Message(origin, datetime.now(UTC), None, value)
                batch.append(dead_letter(stream, message, cause or ""))
            else:
                batch.append(
                    Output(stream, _partition_key(stream, row.values, settings.streams), value)
                )
            sent.rows += 1
            batch_bytes += len(value)
            if batch_bytes >= BATCH_BYTES or len(batch) >= batch_rows:
                # The batch is emptied first, so that a failed append is not tried again below.
                full = batch
                batch = []
                batch_bytes = 0
                await log.append(full)
    finally:
        # If the file breaks off, every row before the break is sent, not just most.
        await log.append(batch)
    return sent


async def _warn_if_replacing(
    row: Row, owners: RegistrationOwners, sent: SendSummary, reporter: Reporter
) -> None:
    """Count a row that replaces someone else's registration, and name the first few."""
    if await owners.replaces_another(row.values):
        sent.replacing += 1
        if sent.replacing <= MAX_REPORTED_ROWS:
            record_id = printable(str(row.values["id"]))
            reporter.notice(
                f"line {row.line}: registration {record_id} had another e-mail address, "
                "and this row replaces it"
            )


def _validation_error(
    stream: str, row: Row | BadRow, value: bytes, listed: list[str], contact_fields: Sequence[str]
) -> str | None:
    """Return why intake will refuse the row's shape, or None if it won't."""
    if isinstance(row, BadRow):
        return row.cause
    try:
        fields = inputs.parse(value)
        inputs.convert(fields, inputs.INPUT_TYPES[stream])
        if stream == "registrations":
            check_registration(fields, listed, contact_fields)
        if stream in ("registrations", "page-views", "interactions"):
            stated_consent(fields)
    except inputs.Invalid as cause:
        return str(cause)
    return None


def _partition_key(stream: str, record: dict[str, Any], settings: StreamSettings) -> bytes | None:
    """Return the key that keeps a record's rows in order, so that the later wins at equal times."""
    if stream == "pages":
        try:
            return content_key(str(record.get("url")), settings.ignored_url_parameters).encode()
        except ValueError:
            return None
    return None if record.get("id") is None else str(record["id"])[:512].encode()

"""Sends a dead letter to its stream again, as the message that it was.

A replay is a new message with a new offset, and a broker may give it a new time. Its key therefore
ends in a note of the original's origin and time, which intake puts back.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from tagwell_streams.dead_letters import MODEL_FAILURE, REPLAYED
from tagwell_streams.events import Contact, DeadLetter
from tagwell_streams.intake import inputs
from tagwell_streams.intake.times import parse_time
from tagwell_streams.log import Log, Message, Origin, Output
from tagwell_streams.messages import Order

SEPARATOR = b"\xffreplay:"
"""Stands between a replay's key and its note. It is not UTF-8, so no id can imitate it."""


class Input(Message, frozen=True):
    """A message as intake reads it. A replay has the origin, time and key of its original."""

    replay_of: str | None = None
    """The id of the dead letter, if this is a replay."""
    contact: Contact | None = None
    """The contact of a registration whose dead letter no longer has its e-mail address."""
    is_decoded: bool = False
    """Whether the value is a record that intake has made, and no longer the producer's own."""


class _ReplayNote(msgspec.Struct, frozen=True):
    """What a replay's key says about the original message."""

    letter: str
    origin: Origin
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    contact: Contact | None
    is_decoded: bool = False
    format: Literal[1] = 1


def as_input(message: Message) -> Input:
    """Restore the origin, time and key of a replay. Any other message keeps its own."""
    key, separator, encoded_note = (message.key or b"").rpartition(SEPARATOR)
    if separator:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            note = msgspec.json.decode(encoded_note, type=_ReplayNote)
            return Input(
                note.origin,
                note.time,
                key or None,
                message.value,
                note.letter,
                note.contact,
                note.is_decoded,
            )
    return Input(message.origin, message.time, message.key, message.value)


async def replay(log: Log, letter: DeadLetter) -> None:
    """Send the original again. If it still fails, it becomes a new dead letter.

    It keeps its time and origin, so it can't replace an update or a delete that came after it.
    """
    is_decoded = MODEL_FAILURE in letter.cause and not needs_original(letter)
    note = _ReplayNote(letter.id, letter.origin, letter.at, letter.contact, is_decoded)
    key = (letter.key or b"") + SEPARATOR + msgspec.json.encode(note)
    await log.append([Output(letter.stream, key, letter.value, time=letter.at)])
    await log.append([Output(REPLAYED, letter.id.encode(), b"")])


def needs_original(letter: DeadLetter) -> bool:
    """Return whether a letter can be replayed only with the help of its original message.

    In format 1, the letter of a model's failure kept neither the message's time nor its contact.
    """
    return letter.format == 1 and MODEL_FAILURE in letter.cause


async def with_originals(
    log: Log, letters: Sequence[DeadLetter]
) -> AsyncIterator[tuple[DeadLetter, str | None]]:
    """Complete letters of format 1 from the messages in their input streams.

    Yields each letter with the reason why it can't be replayed, or with None.
    """
    for stream in dict.fromkeys(letter.stream for letter in letters):
        missing = {letter.id: letter for letter in letters if letter.stream == stream}
        by_position: dict[tuple[int, int], list[DeadLetter]] = {}
        for letter in missing.values():
            by_position.setdefault(_position(letter.origin), []).append(letter)
        async for message in log.read(stream):
            for letter in by_position.get(_position(message.origin), []):
                if _is_original(message, letter):
                    del missing[letter.id]
                    original = {"at": message.time, "key": message.key, "value": message.value}
                    yield msgspec.structs.replace(letter, **original), None
        for letter in missing.values():
            yield _without_original(letter)


def _position(origin: Origin) -> tuple[int, int]:
    # The embedded runtime's one partition is -1 to intake, and 0 to a reader.
    return max(origin.partition, 0), origin.offset


def _is_original(message: Message, letter: DeadLetter) -> bool:
    """Check the id and the time, since an offset is used again once a topic is re-created."""
    try:
        fields = inputs.parse(message.value or b"")
        stated = fields.get("at" if letter.stream == "registrations" else "updated_at")
        at = parse_time(stated) if stated else message.time
    except (inputs.Invalid, ValueError):
        return False
    kept_id = inputs.parse(letter.value or b"").get("id")
    return at == letter.at and kept_id in (None, str(fields.get("id")))


def _without_original(letter: DeadLetter) -> tuple[DeadLetter, str | None]:
    """Make the safest replay of a letter whose original has expired, or say why there is none."""
    if letter.stream == "registrations":
        return letter, "its e-mail address has expired, so its person may have been forgotten"
    if "updated_at" not in inputs.parse(letter.value or b""):
        return letter, None
    earliest, _ = Order(letter.at, letter.origin).sending
    return msgspec.structs.replace(letter, at=earliest), None

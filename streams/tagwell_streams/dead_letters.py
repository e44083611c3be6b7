"""Creates dead letters for inputs that can't be used, and lists those not yet replayed."""

from collections.abc import AsyncIterator

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams import metrics
from tagwell_streams.events import Contact, DeadLetter
from tagwell_streams.log import Log, Message, Output
from tagwell_streams.topics import TOPICS

STREAM = "dead-letters"
REPLAYED = "internal.replayed"
MAX_CAUSE_LENGTH = 1000
FORMAT = 2
MODEL_FAILURE = " failed on it: "
"""This phrase is in the cause of every dead letter that a model's failure made."""


def dead_letter(
    stream: str,
    message: Message,
    cause: str,
    *,
    replay_of: str | None = None,
    contact: Contact | None = None,
) -> Output:
    """Make the dead letter of a message. `replay_of` is the id of its previous one, if any."""
    metrics.DEAD_LETTERS.labels(stream).inc()
    letter = DeadLetter(
        id=_letter_id(message, cause, replay_of),
        at=message.time,
        stream=stream,
        origin=message.origin,
        cause=cause[:MAX_CAUSE_LENGTH],
        key=message.key,
        value=message.value,
        truncated=False,
        contact=contact,
        format=FORMAT,
    )
    # A compressed batch can carry a message that is larger than its topic's limit.
    return cut_to(letter, TOPICS[stream].max_bytes).to(STREAM, letter.id)


def cut_to(letter: DeadLetter, max_bytes: int) -> DeadLetter:
    """Return the letter with at most `max_bytes` of its original's key and value."""
    key = letter.key and letter.key[:max_bytes]
    value = letter.value and letter.value[: max_bytes - len(key or b"")]
    truncated = letter.truncated or (key, value) != (letter.key, letter.value)
    return msgspec.structs.replace(letter, key=key, value=value, truncated=truncated)


def _letter_id(message: Message, cause: str, replay_of: str | None) -> str:
    if message.origin.topic.startswith("file:"):
        # Its origin has a hash of the row, so a file that is sent twice lists a bad row once.
        return digest(STREAM, str(message.origin))
    return digest(STREAM, str(message.origin), message.hash(), cause, replay_of or "")


def replay_obstacle(letter: DeadLetter) -> str | None:
    """Return the reason why a dead letter can't be replayed, or None if it can."""
    if letter.truncated:
        return "it was too large to keep whole"
    # These never reached a stream, and would fail again. No Kafka topic's name has a colon.
    if letter.origin.topic.startswith("file:"):
        return f"fix line {letter.origin.offset} of its file, and send that"
    if letter.origin.topic.startswith("collector:"):
        return "fix the call where it is made"
    return None


async def open_letters(log: Log) -> AsyncIterator[DeadLetter]:
    """Yield each dead letter that has not been replayed, once."""
    closed = {message.key async for message in log.read(REPLAYED)}
    async for message in log.read(STREAM):
        if message.value is not None and message.key not in closed:
            closed.add(message.key)
            yield msgspec.json.decode(message.value, type=DeadLetter)

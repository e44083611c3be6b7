"""Making, listing and replaying dead letters."""

from collections.abc import AsyncIterator

import msgspec

from tagwell_core.text import digest
from tagwell_streams import metrics
from tagwell_streams.events import DeadLetter
from tagwell_streams.log import Log, Message, Output
from tagwell_streams.topics import TOPICS

STREAM = "dead-letters"
REPLAYED = "internal.replayed"
MAX_CAUSE = 1000


def dead_letter(stream: str, message: Message, cause: str) -> Output:
    metrics.DEAD_LETTERS.labels(stream).inc()
    # A compressed batch can carry a message that is larger than its topic's limit.
    room = TOPICS[stream].max_bytes
    key = message.key and message.key[:room]
    value = message.value and message.value[: room - len(key or b"")]
    letter = DeadLetter(
        id=digest(STREAM, str(message.origin)),
        at=message.time,
        stream=stream,
        origin=message.origin,
        cause=cause[:MAX_CAUSE],
        key=key,
        value=value,
        truncated=(key, value) != (message.key, message.value),
    )
    return letter.to(STREAM, letter.id)


def obstacle(letter: DeadLetter) -> str | None:
    """Why it can't be replayed, if so."""
    if letter.truncated:
        return "it was too large to keep whole"
    # These never reached a stream, and would fail again. No Kafka topic's name has a colon.
    if letter.origin.topic.startswith("file:"):
        return f"fix line {letter.origin.offset} of its file, and send that"
    if letter.origin.topic.startswith("collector:"):
        return "fix the call where it is made"
    return None


async def open_letters(log: Log) -> AsyncIterator[DeadLetter]:
    """Each dead letter that there is now and that has not been replayed, once."""
    done = {message.key async for message in log.read(REPLAYED)}
    async for message in log.read(STREAM):
        if message.value is not None and message.key not in done:
            done.add(message.key)
            yield msgspec.json.decode(message.value, type=DeadLetter)


async def replay(log: Log, letter: DeadLetter) -> None:
    """Send the original again. If it still fails, it becomes a new dead letter.

    It keeps its time, so it can't replace an update that came after it.
    """
    await log.append([Output(letter.stream, letter.key, letter.value, time=letter.at)])
    await log.append([Output(REPLAYED, letter.id.encode(), b"")])

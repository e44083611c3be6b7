"""Lists dead letters, sends them to their stream again, and dismisses them."""

from collections.abc import AsyncIterator, Sequence

import msgspec

from tagwell.reporting import Reporter
from tagwell.services.stream_index import StreamIndex
from tagwell_core.errors import TagwellError
from tagwell_core.plurals import counted
from tagwell_streams import dead_letters, replays
from tagwell_streams.events import DeadLetter
from tagwell_streams.log import Log, Message, Output
from tagwell_streams.topics import INPUTS, check_stream

SHORT_ID_LENGTH = 12
MAX_KEPT_BYTES = 300


class OpenLetters(StreamIndex):
    """The letters that are neither replayed nor dismissed, each with the start of its value.

    A letter is decoded when it arrives, and not each time that the letters are listed.
    """

    streams = (dead_letters.REPLAYED, dead_letters.STREAM)

    def clear(self) -> None:
        self.by_id: dict[str, DeadLetter] = {}
        self._closed: set[str] = set()

    def add(self, stream: str, message: Message) -> None:
        letter_id = (message.key or b"").decode()
        if stream == dead_letters.REPLAYED:
            self._closed.add(letter_id)
            self.by_id.pop(letter_id, None)
        elif message.value and letter_id not in self._closed:
            letter = msgspec.json.decode(message.value, type=DeadLetter)
            start = (letter.value or b"")[:MAX_KEPT_BYTES]
            self.by_id[letter_id] = msgspec.structs.replace(letter, key=None, value=start)

    def named(self, ids: Sequence[str]) -> list[DeadLetter]:
        """Return the letters with these full or short ids."""
        wanted = set(ids)
        found = [x for x in self.by_id.values() if x.id in wanted or short_id(x) in wanted]
        _check_matched(wanted.difference(*({x.id, short_id(x)} for x in found)))
        return found


def short_id(letter: DeadLetter) -> str:
    return letter.id[:SHORT_ID_LENGTH]


async def list_letters(log: Log, stream: str | None) -> AsyncIterator[DeadLetter]:
    """Yield each dead letter that has not been replayed, of one input stream or of all."""
    if stream:
        check_stream(stream, INPUTS)
    async for letter in dead_letters.open_letters(log):
        if stream in (None, letter.stream):
            yield letter


async def replay(
    log: Log, ids: Sequence[str], reporter: Reporter, stream: str | None = None
) -> int:
    """Replay the letters with these full or short ids, or all of them. Returns how many it sent."""
    unmatched = set(ids)

    async def chosen() -> AsyncIterator[tuple[DeadLetter, str | None]]:
        """Yield each chosen letter, with the reason why it can't be replayed if there is one."""
        truncated = []
        async for letter in list_letters(log, stream):
            names = {letter.id, short_id(letter)}
            if ids and not names & unmatched:
                continue
            unmatched.difference_update(names)
            if replays.needs_original(letter):
                truncated.append(letter)
            else:
                yield letter, dead_letters.replay_obstacle(letter)
        async for restored in replays.with_originals(log, truncated):
            yield restored

    count = 0
    async for letter, obstacle in chosen():
        if obstacle:
            reporter.notice(f"Left {short_id(letter)}: {obstacle}.")
        else:
            await replays.replay(log, letter)
            count += 1
    reporter.notice(f"Replayed {counted(count, 'dead letter')}.")
    _check_matched(unmatched)
    return count


async def dismiss(log: Log, letters: Sequence[DeadLetter]) -> None:
    """Close letters without replaying them. They stay on their stream until they expire."""
    await log.append([Output(dead_letters.REPLAYED, x.id.encode(), b"") for x in letters])


def _check_matched(unmatched: set[str]) -> None:
    if unmatched:
        raise TagwellError(
            f"No dead letter has the id {', '.join(sorted(unmatched))}. "
            "It may have been replayed or dismissed already."
        )

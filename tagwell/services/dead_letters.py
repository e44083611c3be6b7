"""Lists dead letters, and sends them to their stream again."""

from collections.abc import AsyncIterator, Sequence

from tagwell.reporting import Reporter
from tagwell_core.errors import TagwellError
from tagwell_streams import dead_letters, replays
from tagwell_streams.events import DeadLetter
from tagwell_streams.log import Log
from tagwell_streams.topics import INPUTS, check_stream

SHORT_ID_LENGTH = 12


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
    reporter.notice(f"Replayed {count:,} dead letter{'' if count == 1 else 's'}.")
    if unmatched:
        raise TagwellError(f"No dead letter has the id {', '.join(sorted(unmatched))}.")
    return count

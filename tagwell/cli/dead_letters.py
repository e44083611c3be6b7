"""tagwell dead-letters"""

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

import typer

from tagwell.cli.options import Json, Kafka

if TYPE_CHECKING:
    from tagwell_streams.events import DeadLetter
    from tagwell_streams.log import Log

app = typer.Typer(help="Inputs that could not be used.", no_args_is_help=True)
Stream = Annotated[str | None, typer.Option(help="Only those of this input stream.")]
SHORT_ID = 12


@app.command("list")
def list_(stream: Stream = None, json: Json = False, kafka: Kafka = None) -> None:
    """Print each dead letter that has not been replayed. With --json, its original bytes too."""
    import msgspec

    from tagwell.cli.terminal import emit, printable, say
    from tagwell.config.connections import open_log
    from tagwell.config.home import Home

    async def run() -> None:
        count = 0
        async with open_log(Home.open(), kafka) as log:
            async for letter in _letters(log, stream):
                count += 1
                when = f"{letter.at:%Y-%m-%d %H:%M:%S}"
                line = f"{letter.id[:SHORT_ID]}  {when}  {letter.stream}  {letter.cause}"
                emit(msgspec.json.encode(letter) if json else printable(line).encode())
        if not count:
            say("There are no dead letters.")

    asyncio.run(run())


@app.command()
def replay(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="By default, all of them.")
    ] = None,
    stream: Stream = None,
    kafka: Kafka = None,
) -> None:
    """Send dead letters to their stream again. One that still fails is a new dead letter."""
    from tagwell.cli.terminal import say
    from tagwell.config.connections import open_log
    from tagwell.config.home import Home
    from tagwell_core.errors import TagwellError
    from tagwell_streams import dead_letters, replays

    unmatched = set(ids or [])

    async def chosen(log: "Log") -> AsyncIterator[tuple["DeadLetter", str | None]]:
        """Each letter to replay, with its obstacle if it has one."""
        incomplete = []
        async for letter in _letters(log, stream):
            names = {letter.id, letter.id[:SHORT_ID]}
            if ids and not names & unmatched:
                continue
            unmatched.difference_update(names)
            if replays.needs_original(letter):
                incomplete.append(letter)
            else:
                yield letter, dead_letters.obstacle(letter)
        async for completed in replays.with_originals(log, incomplete):
            yield completed

    async def run() -> None:
        count = 0
        async with open_log(Home.open(), kafka) as log:
            async for letter, obstacle in chosen(log):
                if obstacle:
                    say(f"Left {letter.id[:SHORT_ID]}: {obstacle}.")
                else:
                    await replays.replay(log, letter)
                    count += 1
        say(f"Replayed {count:,} dead letter{'s' * (count != 1)}.")
        if unmatched:
            raise TagwellError(f"No dead letter has the id {', '.join(sorted(unmatched))}.")

    asyncio.run(run())


async def _letters(log: "Log", stream: str | None) -> AsyncIterator["DeadLetter"]:
    from tagwell_streams.dead_letters import open_letters
    from tagwell_streams.topics import INPUTS, check_stream

    if stream:
        check_stream(stream, INPUTS)
    async for letter in open_letters(log):
        if stream in (None, letter.stream):
            yield letter

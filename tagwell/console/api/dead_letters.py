"""The API's handlers that list, replay and dismiss dead letters."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from litestar import Request, Response, get, post
from litestar.params import JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience.reader import Rows
from tagwell.console.access import is_read_only
from tagwell.console.api.operations import Names
from tagwell.console.change_process import ChangeResult
from tagwell.console.change_runner import ChangeReport, record, track
from tagwell.console.context import ConsoleContext, Context
from tagwell.console.paging import Listing, QueryPager
from tagwell.reporting import RecordingReporter
from tagwell.services import dead_letters
from tagwell_streams.dead_letters import replay_obstacle
from tagwell_streams.events import DeadLetter
from tagwell_streams.topics import HANDLED, internal

DETAIL_OF_CAUSE = re.compile(r"""\s*[:'"].*""", re.DOTALL)
"""The part of a cause that may quote the message."""


class LettersRequest(msgspec.Struct, forbid_unknown_fields=True):
    ids: Names


class DeadLetterSummary(msgspec.Struct, frozen=True):
    """A dead letter with the `start` of its message. `obstacle` says why it can't be replayed.

    The read-only token gets no `start`, and only the kind of the `cause`.
    """

    id: str
    at: datetime
    stream: str
    cause: str
    start: str | None
    obstacle: str | None


@get("/dead-letters")
async def letters(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager
) -> Response[Listing[DeadLetterSummary]]:
    """List the dead letters that are neither replayed nor dismissed, the newest first."""
    await context.letters.catch_up(context.log)
    newest_first = list(reversed(context.letters.by_id.values()))
    with_bytes = not is_read_only(request)

    def between(start: int, stop: int) -> list[DeadLetterSummary]:
        return [_summarize(letter, with_bytes) for letter in newest_first[start:stop]]

    return await pager.query(context.fast_queries, lambda _: Rows(len(newest_first), between))


@post("/dead-letters/replay", status_code=HTTP_200_OK)
async def replay(context: Context, data: JSONBody[LettersRequest]) -> ChangeReport:
    """Send dead letters to their stream again. It is an error if one fails again."""
    await context.letters.catch_up(context.log)
    chosen = context.letters.named(data.ids)
    command = f"dead-letters replay {' '.join(data.ids)}"
    return await track(
        record(context, f"Replay {_count(chosen)}", command), _replay(context, chosen)
    )


@post("/dead-letters/dismiss", status_code=HTTP_200_OK)
async def dismiss(context: Context, data: JSONBody[LettersRequest]) -> ChangeReport:
    """Take dead letters off the list, without replaying them."""
    await context.letters.catch_up(context.log)
    chosen = context.letters.named(data.ids)
    await dead_letters.dismiss(context.log, chosen)
    return ChangeReport(f"Dismissed {_count(chosen)}.")


async def _replay(context: ConsoleContext, chosen: Sequence[DeadLetter]) -> ChangeResult:
    """Replay letters, and wait to see what becomes of them."""
    reporter = RecordingReporter()
    earlier = set(context.letters.by_id)
    sent = await dead_letters.replay(context.log, [letter.id for letter in chosen], reporter)
    inputs = {letter.stream for letter in chosen}
    path = [stream for stream in (*inputs, *map(internal, inputs)) if stream in HANDLED]
    is_handled = await context.wait_for_workers(path)
    await context.letters.catch_up(context.log)
    # A replay keeps its origin, and so does the letter that it becomes.
    origins = {letter.origin for letter in chosen}
    new = (letter for letter in context.letters.by_id.values() if letter.id not in earlier)
    failed = [letter for letter in new if letter.origin in origins]
    if failed:
        # The cause stays out of this, since the read-only token may list the operations.
        message = f"{len(failed):,} of {_count(chosen)} failed again. The list has the cause."
        return ChangeResult(succeeded=False, message=message)
    if sent and not is_handled:
        reporter.notice("No worker has finished yet, so a letter may still fail and come back.")
    return ChangeResult(succeeded=sent == len(chosen), message=reporter.text)


def _summarize(letter: DeadLetter, with_bytes: bool) -> DeadLetterSummary:
    return DeadLetterSummary(
        id=letter.id,
        at=letter.at,
        stream=letter.stream,
        cause=letter.cause if with_bytes else DETAIL_OF_CAUSE.sub("", letter.cause),
        start=_start_of(letter) if with_bytes else None,
        obstacle=replay_obstacle(letter),
    )


def _start_of(letter: DeadLetter) -> str:
    kept = letter.value or b""
    ending = "…" if len(kept) >= dead_letters.MAX_KEPT_BYTES else ""
    return kept.decode(errors="replace") + ending


def _count(chosen: Sequence[DeadLetter]) -> str:
    return f"{len(chosen):,} dead letter{'' if len(chosen) == 1 else 's'}"


HANDLERS = [letters, replay, dismiss]

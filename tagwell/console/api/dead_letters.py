"""The API's handlers that list, edit, replay and dismiss dead letters."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
from litestar import Request, Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience.reader import NotFound, Rows
from tagwell.console.access import is_read_only
from tagwell.console.api.operations import Name, Names
from tagwell.console.change_process import ChangeResult
from tagwell.console.change_runner import ChangeReport, record, track
from tagwell.console.context import ConsoleContext, Context
from tagwell.console.paging import Listing, QueryPager
from tagwell.reporting import RecordingReporter, Reporter
from tagwell.services import dead_letters
from tagwell_core.errors import TagwellError
from tagwell_core.plurals import counted
from tagwell_models.serving.guards import RequestRefused
from tagwell_streams import replays
from tagwell_streams.dead_letters import MODEL_FAILURE, replay_obstacle
from tagwell_streams.events import DeadLetter
from tagwell_streams.intake import inputs
from tagwell_streams.topics import HANDLED, INPUTS, internal

DETAIL_OF_CAUSE = re.compile(r"""\s*[:'"].*""", re.DOTALL)
"""The part of a cause that may quote the message."""
MAX_INDENTED_LENGTH = 4000
"""Indenting makes a deeply nested message hundreds of times as long."""
REPLAY_LOCK = "replay.lock"


class LettersRequest(msgspec.Struct, forbid_unknown_fields=True):
    ids: Names


class EditRequest(msgspec.Struct, forbid_unknown_fields=True):
    id: Name
    message: str


class LetterMessage(msgspec.Struct, frozen=True):
    """A dead letter's whole message, as text."""

    message: str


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
    editable: bool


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
    send = partial(dead_letters.replay, context.log, [letter.id for letter in chosen])
    operation = record(context, f"Replay {_count(chosen)}", command)
    return await track(operation, _replay(context, chosen, send))


@get("/dead-letters/message")
async def letter_message(
    request: Request[Any, Any, Any], context: Context, id: FromQuery[str]
) -> LetterMessage:
    """Return the whole message of a dead letter that can be edited."""
    if is_read_only(request):
        raise RequestRefused(403, "This token is read-only, so it sees no dead letter's message.")
    letter = await _editable_letter(context, id)
    try:
        text = (letter.value or b"").decode()
    except UnicodeDecodeError:
        raise TagwellError("The message is not UTF-8 text. Fix it where it is sent.") from None
    # A message that is not JSON is the one that most needs an edit.
    with suppress(msgspec.DecodeError, RecursionError):
        text = msgspec.json.format(text, indent=2 if len(text) <= MAX_INDENTED_LENGTH else 0)
    return LetterMessage(text)


@post("/dead-letters/edit", status_code=HTTP_200_OK)
async def edit_letter(context: Context, data: JSONBody[EditRequest]) -> ChangeReport:
    """Replay a dead letter with another message. It is an error if that fails too."""
    letter = await _editable_letter(context, data.id)
    value = data.message.encode()
    try:
        inputs.parse(value)
    except inputs.Invalid as cause:
        raise TagwellError(f"Nothing was sent: {cause}.") from None

    async def send(reporter: Reporter) -> int:
        # Another edit may have closed it. Two would give one event id two contents.
        await context.letters.catch_up(context.log)
        context.letters.named([letter.id])
        await replays.replay(context.log, msgspec.structs.replace(letter, value=value))
        reporter.notice("Replayed the edited dead letter.")
        return 1

    operation = record(context, "Edit a dead letter", f"dead-letters replay {data.id}")
    return await track(operation, _replay(context, [letter], send))


@post("/dead-letters/dismiss", status_code=HTTP_200_OK)
async def dismiss(context: Context, data: JSONBody[LettersRequest]) -> ChangeReport:
    """Take dead letters off the list, without replaying them."""
    await context.letters.catch_up(context.log)
    chosen = context.letters.named(data.ids)
    await dead_letters.dismiss(context.log, chosen)
    return ChangeReport(f"Dismissed {_count(chosen)}.")


async def _editable_letter(context: ConsoleContext, letter_id: str) -> DeadLetter:
    """Read a letter from the log, since the list keeps only the start of each."""
    await context.letters.catch_up(context.log)
    [listed, *_] = context.letters.named([letter_id])
    if not _is_editable(listed):
        raise TagwellError("This dead letter can't be edited. Fix it where it is sent.")
    async for letter in dead_letters.list_letters(context.log, None):
        if letter.id == listed.id:
            return letter
    raise NotFound("The dead letter has expired.")


def _is_editable(letter: DeadLetter) -> bool:
    # Intake checks neither an internal stream, nor the record that a model's failure leaves.
    is_checked = letter.stream in INPUTS and MODEL_FAILURE not in letter.cause
    return is_checked and not replay_obstacle(letter)


async def _replay(
    context: ConsoleContext,
    chosen: Sequence[DeadLetter],
    send: Callable[[Reporter], Awaitable[int]],
) -> ChangeResult:
    """Replay letters with `send`, which returns how many it sent, and see what becomes of them."""
    reporter = RecordingReporter()
    earlier = set(context.letters.by_id)
    with await asyncio.to_thread(context.home.store.lock, REPLAY_LOCK):
        sent = await send(reporter)
    streams = {letter.stream for letter in chosen}
    path = [stream for stream in (*streams, *map(internal, streams)) if stream in HANDLED]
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
        editable=_is_editable(letter),
    )


def _start_of(letter: DeadLetter) -> str:
    kept = letter.value or b""
    ending = "…" if len(kept) >= dead_letters.MAX_KEPT_BYTES else ""
    return kept.decode(errors="replace") + ending


def _count(chosen: Sequence[DeadLetter]) -> str:
    return counted(len(chosen), "dead letter")


HANDLERS = [letters, replay, letter_message, edit_letter, dismiss]

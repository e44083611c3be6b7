"""The API's handlers that show and change models, taxonomies and dead letters."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.config.home import Home
from tagwell.console import changes as services
from tagwell.console.access import is_read_only
from tagwell.console.changes import Change, ChangeResult, run_in_process
from tagwell.console.context import ConsoleContext, ConsoleOperation, Context
from tagwell.console.paging import Listing, QueryPager
from tagwell.reporting import RecordingReporter
from tagwell.services.dead_letters import replay as replay_letters
from tagwell.services.status import Status, gather_status
from tagwell_core.errors import TagwellError
from tagwell_streams import dead_letters

logger = logging.getLogger(__name__)
MAX_LETTERS = 1000
MAX_SHOWN_BYTES = 300
MAX_COMMAND_CHARACTERS = 200
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
Names = Annotated[list[Name], msgspec.Meta(min_length=1, max_length=500)]


class RollbackRequest(msgspec.Struct, forbid_unknown_fields=True):
    task: Name


class PromoteRequest(msgspec.Struct, forbid_unknown_fields=True):
    task: Name
    version: int
    dry_run: bool = False


class AcceptRequest(msgspec.Struct, forbid_unknown_fields=True):
    task: Name
    proposals: Names


class RenameRequest(msgspec.Struct, forbid_unknown_fields=True):
    task: Name
    label: Name
    name: Name


class MergeRequest(msgspec.Struct, forbid_unknown_fields=True):
    task: Name
    label: Name
    into: Name


class ReplayRequest(msgspec.Struct, forbid_unknown_fields=True):
    ids: Names


class ChangeReport(msgspec.Struct, frozen=True):
    message: str


class VersionSummary(msgspec.Struct, frozen=True):
    """A version of a model. `tradeoff` has pairs of coverage and precision, on held-out rows."""

    task: str
    version: int
    live: bool
    can_roll_back: bool
    method: str
    made: datetime | None
    scores: dict[str, float]
    gate: str | None
    tradeoff: list[tuple[float, float]]


class ProposalSummary(msgspec.Struct, frozen=True):
    id: str
    kind: str
    topic: str
    name: str
    records: int
    others: list[str]
    examples: list[str]


class DeadLetterSummary(msgspec.Struct, frozen=True):
    """A dead letter with the `start` of its message. `obstacle` says why it can't be replayed."""

    id: str
    at: datetime
    stream: str
    cause: str
    start: str
    obstacle: str | None


@get("/status")
async def status(context: Context) -> Status:
    """Return what `tagwell status` reports."""
    return await gather_status(context.home, context.kafka)


@get("/changes")
async def changes(context: Context, pager: QueryPager) -> Response[Listing[ConsoleOperation]]:
    """List the last ten changes made through this console since it started, running ones too."""
    return pager.items(list(context.operations))


@get("/models")
async def models(context: Context, pager: QueryPager) -> Response[Listing[VersionSummary]]:
    """List every version of each task's model, the newest first."""
    return pager.items(await asyncio.to_thread(_list_versions, context.home))


@post("/models/promote", status_code=HTTP_200_OK)
async def promote(context: Context, data: JSONBody[PromoteRequest]) -> ChangeReport:
    """Make a version live, or with `dry_run` only say what that would change."""
    change = partial(
        services.promote,
        task=data.task,
        version=data.version,
        dry_run=data.dry_run,
        kafka=context.kafka,
    )
    if data.dry_run:
        return _report(await run_in_process(change, context.home.path))
    return await _apply(context, f"models promote {data.task} {data.version}", change)


@post("/models/rollback", status_code=HTTP_200_OK)
async def rollback(context: Context, data: JSONBody[RollbackRequest]) -> ChangeReport:
    """Make the version that was live before this one live again."""
    change = partial(services.rollback, task=data.task)
    return await _apply(context, f"models rollback {data.task}", change)


@get("/proposals")
async def proposals(
    context: Context, pager: QueryPager, task: FromQuery[str] = "topics"
) -> Response[Listing[ProposalSummary]]:
    """List what the task's latest discovery run proposes, and how many records each would move."""
    return pager.items(await asyncio.to_thread(_list_proposals, context.home, task))


@post("/taxonomy/accept", status_code=HTTP_200_OK)
async def accept(context: Context, data: JSONBody[AcceptRequest]) -> ChangeReport:
    """Accept proposals. It answers once the live model has them, which takes seconds."""
    change = partial(services.accept, task=data.task, proposals=data.proposals, kafka=context.kafka)
    command = f"taxonomy accept --task={data.task} {' '.join(data.proposals)}"
    return await _apply(context, command, change)


@post("/taxonomy/rename", status_code=HTTP_200_OK)
async def rename(context: Context, data: JSONBody[RenameRequest]) -> ChangeReport:
    """Give a label another name."""
    change = partial(services.rename, task=data.task, label=data.label, name=data.name)
    command = f"taxonomy rename --task={data.task} {data.label} {data.name}"
    return await _apply(context, command, change)


@post("/taxonomy/merge", status_code=HTTP_200_OK)
async def merge(context: Context, data: JSONBody[MergeRequest]) -> ChangeReport:
    """Merge a label into another."""
    change = partial(services.merge, task=data.task, label=data.label, into=data.into)
    command = f"taxonomy merge --task={data.task} --into={data.into} {data.label}"
    return await _apply(context, command, change)


@get("/dead-letters")
async def letters(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager
) -> Response[Listing[DeadLetterSummary]]:
    """List the 1,000 latest dead letters that have not been replayed."""
    newest_first: deque[DeadLetterSummary] = deque(maxlen=MAX_LETTERS)
    async for letter in dead_letters.open_letters(context.log):
        summary = DeadLetterSummary(
            id=letter.id,
            at=letter.at,
            stream=letter.stream,
            cause=letter.cause,
            start=""
            if is_read_only(request)
            else (letter.value or b"")[:MAX_SHOWN_BYTES].decode(errors="replace"),
            obstacle=dead_letters.replay_obstacle(letter),
        )
        newest_first.appendleft(summary)
    return pager.items(list(newest_first))


@post("/dead-letters/replay", status_code=HTTP_200_OK)
async def replay(context: Context, data: JSONBody[ReplayRequest]) -> ChangeReport:
    """Send dead letters to their stream again."""

    async def send_again() -> ChangeResult:
        reporter = RecordingReporter()
        try:
            await replay_letters(context.log, data.ids, reporter)
        except TagwellError as error:
            reporter.notice(str(error))
            return ChangeResult(succeeded=False, message=reporter.text)
        return ChangeResult(succeeded=True, message=reporter.text)

    return await _track(context, f"dead-letters replay {' '.join(data.ids)}", send_again())


async def _apply(context: ConsoleContext, command: str, change: Change) -> ChangeReport:
    return await _track(context, command, run_in_process(change, context.home.path))


async def _track(
    context: ConsoleContext, command: str, change: Awaitable[ChangeResult]
) -> ChangeReport:
    """Wait for a change, and record under its command how it ends, for the Health view."""
    operation = ConsoleOperation(datetime.now(UTC), command[:MAX_COMMAND_CHARACTERS])
    context.operations.appendleft(operation)
    succeeded = False
    try:
        result = await change
        succeeded = result.succeeded
        operation.message = result.message
    finally:
        operation.outcome = "done" if succeeded else "failed"
        logger.info("%r: %s.", operation.command, operation.outcome)
    return _report(result)


def _report(result: ChangeResult) -> ChangeReport:
    if not result.succeeded:
        raise TagwellError(result.message)
    return ChangeReport(result.message)


def _list_versions(home: Home) -> list[VersionSummary]:
    registry = home.registry
    summaries = []
    # The settings are read again, since a task may have been added since the console started.
    for task in Home.open(home.path).settings.tasks:
        history = registry.pointer(task).history
        for version in reversed(registry.versions(task)):
            manifest = registry.manifest(task, version)
            trained = manifest.trained
            is_live = history[-1:] == (version,)
            summary = VersionSummary(
                task=task,
                version=version,
                live=is_live,
                can_roll_back=is_live and len(history) > 1,
                method=trained.method if trained else "untrained",
                made=manifest.created_at,
                scores=manifest.scores,
                gate=trained.gate.reason if trained and trained.gate else None,
                tradeoff=trained.tradeoff if trained else [],
            )
            summaries.append(summary)
    return summaries


def _list_proposals(home: Home, task: str) -> list[ProposalSummary]:
    home.task(task)
    if not home.discovery_folder(task).is_dir():
        return []
    # Discovery's libraries are slow to import, and many homes have no run.
    from tagwell.services.discovery import run_store
    from tagwell.services.taxonomy.edit import current_taxonomy
    from tagwell_trainers.discovery.proposals import pending

    run_store.catch_up(home, task)
    if not run_store.latest(home, task).is_dir():
        return []
    _, run = run_store.open_run(home, task, None)
    return [
        ProposalSummary(
            id=proposal.id,
            kind=proposal.kind,
            topic=proposal.topic,
            name=proposal.name,
            records=proposal.records,
            others=list(proposal.others),
            examples=list(proposal.examples),
        )
        for proposal in pending(run, current_taxonomy(home, task))
    ]


HANDLERS = [
    status,
    changes,
    models,
    promote,
    rollback,
    proposals,
    accept,
    rename,
    merge,
    letters,
    replay,
]

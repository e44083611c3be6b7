"""The API's handlers that show and change models and taxonomies, and that start discovery."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get, post
from litestar.params import FromQuery, JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.config.home import Home
from tagwell.console.change_runner import ChangeReport, preview_or_apply, start_in_background
from tagwell.console.changes import Accept, Discover, Merge, Promote, Rename, Rollback, task_state
from tagwell.console.context import ConsoleOperation, Context
from tagwell.console.hidden_fields import refuse_hidden_texts
from tagwell.console.paging import Listing, QueryPager
from tagwell.console.proposal_coverage import TopicCoverage, coverage, sample_keys
from tagwell.console.stalls import Stall
from tagwell.services.status import Status, gather_status

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
Names = Annotated[list[Name], msgspec.Meta(min_length=1, max_length=500)]
DRY_RUN_HELP = "Only say what would change."
STATE_HELP = "The `state` of a list or a dry run. If the task has changed since, this is refused."


class ChangeRequest(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    task: Name
    dry_run: Annotated[bool, msgspec.Meta(description=DRY_RUN_HELP)] = False
    state: Annotated[str | None, msgspec.Meta(description=STATE_HELP)] = None


class PromoteRequest(ChangeRequest):
    version: int


class AcceptRequest(ChangeRequest):
    proposals: Names
    name: Annotated[Name | None, msgspec.Meta(description="Rename the one new topic.")] = None
    into: Annotated[Name | None, msgspec.Meta(description="Merge it into this label.")] = None


class RenameRequest(ChangeRequest):
    label: Name
    name: Name


class MergeRequest(ChangeRequest):
    label: Name
    into: Name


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
    state: str


class ProposalSummary(msgspec.Struct, frozen=True):
    id: str
    kind: str
    topic: str
    name: str
    records: int
    others: list[str]
    other_names: list[str]
    examples: list[str]
    state: str


@get("/status")
async def status(context: Context) -> Status:
    """Return what `tagwell status` reports."""
    await context.letters.catch_up(context.log)
    return await gather_status(context.home, context.kafka, len(context.letters.by_id))


@get("/stalls")
async def stalls(context: Context, pager: QueryPager) -> Response[Listing[Stall]]:
    """List the streams on which messages wait and no worker has finished any for a while."""
    return pager.items(context.stalls.found())


@get("/changes")
async def changes(context: Context, pager: QueryPager) -> Response[Listing[ConsoleOperation]]:
    """List the last 100 changes made through this console since it started, running ones too."""
    return pager.items(list(context.operations))


@get("/models")
async def models(context: Context, pager: QueryPager) -> Response[Listing[VersionSummary]]:
    """List every version of each task's model, the newest first."""
    return pager.items(await asyncio.to_thread(_list_versions, context.home))


@post("/models/promote", status_code=HTTP_200_OK)
async def promote(context: Context, data: JSONBody[PromoteRequest]) -> ChangeReport:
    """Make a version live."""
    change = Promote(data.task, context.kafka, data.version)
    return await preview_or_apply(context, change, data.state, dry_run=data.dry_run)


@post("/models/rollback", status_code=HTTP_200_OK)
async def rollback(context: Context, data: JSONBody[ChangeRequest]) -> ChangeReport:
    """Make the version that was live before this one live again."""
    change = Rollback(data.task, context.kafka)
    return await preview_or_apply(context, change, data.state, dry_run=data.dry_run)


@post("/discovery", status_code=HTTP_200_OK)
async def discover(context: Context, data: JSONBody[ChangeRequest]) -> ChangeReport:
    """Start discovery on a task's records. It answers at once, and `/api/changes` has the end."""
    change = Discover(data.task, context.kafka)
    preview = await preview_or_apply(context, change, data.state, dry_run=True)
    if data.dry_run:
        return preview
    start_in_background(context, change)
    return ChangeReport("Discovery has started. Its proposals appear when it ends.")


@get("/proposals")
async def proposals(
    request: Request[Any, Any, Any],
    context: Context,
    pager: QueryPager,
    task: FromQuery[str] = "topics",
) -> Response[Listing[ProposalSummary]]:
    """List what the task's latest discovery run proposes, and how many records each would move."""
    refuse_hidden_texts(request, context.home, task)
    return pager.items(await asyncio.to_thread(_list_proposals, context.home, task))


@get("/proposals/coverage")
async def proposal_coverage(
    request: Request[Any, Any, Any],
    context: Context,
    pager: QueryPager,
    task: FromQuery[str] = "topics",
) -> Response[Listing[TopicCoverage]]:
    """List the topics of the task's latest discovery run, with the labels of their records."""
    refuse_hidden_texts(request, context.home, task)
    keys = await asyncio.to_thread(sample_keys, context.home, task)
    return pager.items(await context.fast_queries.run(lambda reader: coverage(reader, task, keys)))


@post("/taxonomy/accept", status_code=HTTP_200_OK)
async def accept(context: Context, data: JSONBody[AcceptRequest]) -> ChangeReport:
    """Accept proposals. It answers once the live model has them, which takes seconds."""
    change = Accept(data.task, context.kafka, data.proposals, data.name, data.into)
    return await preview_or_apply(context, change, data.state, dry_run=data.dry_run)


@post("/taxonomy/rename", status_code=HTTP_200_OK)
async def rename(context: Context, data: JSONBody[RenameRequest]) -> ChangeReport:
    """Give a label another name."""
    change = Rename(data.task, context.kafka, data.label, data.name)
    return await preview_or_apply(context, change, data.state, dry_run=data.dry_run)


@post("/taxonomy/merge", status_code=HTTP_200_OK)
async def merge(context: Context, data: JSONBody[MergeRequest]) -> ChangeReport:
    """Merge a label into another."""
    change = Merge(data.task, context.kafka, data.label, data.into)
    return await preview_or_apply(context, change, data.state, dry_run=data.dry_run)


def _list_versions(home: Home) -> list[VersionSummary]:
    registry = home.registry
    summaries = []
    # The settings are read again, since a task may have been added since the console started.
    home = Home.open(home.path)
    for task in home.settings.tasks:
        state = task_state(home, task)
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
                state=state,
            )
            summaries.append(summary)
    return summaries


def _list_proposals(home: Home, task: str) -> list[ProposalSummary]:
    if not home.store.keys(f"discovery/{task}"):
        return []
    # Discovery's libraries are slow to import, and many homes have no run.
    from tagwell.services.discovery import run_store
    from tagwell.services.taxonomy.edit import current_taxonomy
    from tagwell_trainers.discovery.proposals import pending

    run_store.catch_up(home, task)
    if not run_store.latest(home, task).is_dir():
        return []
    state = task_state(home, task)
    _, run = run_store.open_run(home, task, None)
    taxonomy = current_taxonomy(home, task)
    names = {label.id: label.name for label in (*run.labels.values(), *taxonomy)}
    return [
        ProposalSummary(
            id=proposal.id,
            kind=proposal.kind,
            topic=proposal.topic,
            name=proposal.name,
            records=proposal.records,
            others=list(proposal.others),
            other_names=[names[label] for label in proposal.others],
            examples=list(proposal.examples),
            state=state,
        )
        for proposal in pending(run, taxonomy)
    ]


HANDLERS = [
    status,
    stalls,
    changes,
    models,
    promote,
    rollback,
    discover,
    proposals,
    proposal_coverage,
    accept,
    rename,
    merge,
]

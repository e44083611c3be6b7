"""Models, taxonomies and dead letters. A change is made by its command, in a process of its own."""

import asyncio
import logging
import os
import sys
from datetime import UTC, datetime
from typing import Annotated

import msgspec

from tagwell.audience.reader import Rows
from tagwell.config.home import Home
from tagwell.console.live import ConsoleOperation, System
from tagwell.services.status import Status, gather_status
from tagwell_core.errors import TagwellError
from tagwell_streams import dead_letters

logger = logging.getLogger(__name__)
MAX_LETTERS, SHOWN_BYTES = 1000, 300
Word = Annotated[str, msgspec.Meta(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
Words = Annotated[list[Word], msgspec.Meta(min_length=1, max_length=500)]


class Done(msgspec.Struct, frozen=True):
    message: str


class Version(msgspec.Struct, frozen=True):
    """`tradeoff` is pairs of coverage and precision, on held-out rows."""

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


class Letter(msgspec.Struct, frozen=True):
    """`obstacle` says why it can't be replayed."""

    id: str
    at: datetime
    stream: str
    cause: str
    start: str
    obstacle: str | None


async def status(system: System) -> Status:
    """What `tagwell status` reports."""
    return await gather_status(system.home, system.kafka)


async def changes(system: System) -> Rows[ConsoleOperation]:
    """The last ten changes made through this console since it started, running ones too."""
    return Rows.of(list(system.changes))


async def models(system: System) -> Rows[Version]:
    """Every version of each task's model, the newest first."""
    return Rows.of(await asyncio.to_thread(_versions, system.home))


async def promote(system: System, task: Word, version: int, dry_run: bool = False) -> Done:
    """Make a version live, or with `dry_run` only say what that would change."""
    return await _run(system, ["models", "promote", *["--dry-run"] * dry_run], task, str(version))


async def rollback(system: System, task: Word) -> Done:
    """Make the version that was live before this one live again."""
    return await _run(system, ["models", "rollback"], task)


async def proposals(system: System, task: str = "topics") -> Rows[ProposalSummary]:
    """What the task's latest discovery run proposes, and how many records each would move."""
    return Rows.of(await asyncio.to_thread(_proposals, system.home, task))


async def accept(system: System, task: Word, proposals: Words) -> Done:
    """Accept proposals. It answers once the model has learnt them, which can take minutes."""
    return await _run(system, ["taxonomy", "accept", f"--task={task}"], *proposals)


async def rename(system: System, task: Word, label: Word, name: Word) -> Done:
    """Give a label another name."""
    return await _run(system, ["taxonomy", "rename", f"--task={task}"], label, name)


async def merge(system: System, task: Word, label: Word, into: Word) -> Done:
    """Merge a label into another."""
    return await _run(system, ["taxonomy", "merge", f"--task={task}", f"--into={into}"], label)


async def letters(system: System) -> Rows[Letter]:
    """The 1,000 latest dead letters that have not been replayed."""
    found = []
    async for x in dead_letters.open_letters(system.log):
        start = (x.value or b"")[:SHOWN_BYTES].decode(errors="replace")
        found.append(Letter(x.id, x.at, x.stream, x.cause, start, dead_letters.obstacle(x)))
        del found[:-MAX_LETTERS]
    return Rows.of(found[::-1])


async def replay(system: System, ids: Words) -> Done:
    """Send dead letters to their stream again."""
    return await _run(system, ["dead-letters", "replay"], *ids)


async def _run(system: System, command: list[str], *arguments: str) -> Done:
    change = ConsoleOperation(datetime.now(UTC), " ".join([*command, *arguments])[:200])
    if "--dry-run" not in command:
        system.changes.appendleft(change)
    options = {"TAGWELL_HOME": str(system.home.path), "TAGWELL_KAFKA": system.kafka or ""}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tagwell", *command, "--", *arguments),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
        env=os.environ | options,
    )
    said = (await process.communicate())[1].decode(errors="replace").strip()
    change.outcome, change.message = "failed" if process.returncode else "done", said
    logger.info("%r: %s.", change.command, change.outcome)
    if process.returncode:
        raise TagwellError(said.replace("Error: ", "") or "The command failed.")
    return Done(said)


def _versions(home: Home) -> list[Version]:
    registry, found = home.registry, []
    for task in Home.open(home.path).settings.tasks:
        history = registry.pointer(task).history
        for x in (registry.manifest(task, n) for n in reversed(registry.versions(task))):
            live = history[-1:] == (x.version,)
            version = Version(
                task=task,
                version=x.version,
                live=live,
                can_roll_back=live and len(history) > 1,
                method=x.trained.method if x.trained else "untrained",
                made=x.created_at,
                scores=x.scores,
                gate=x.trained.gate.reason if x.trained and x.trained.gate else None,
                tradeoff=x.trained.tradeoff if x.trained else [],
            )
            found.append(version)
    return found


def _proposals(home: Home, task: str) -> list[ProposalSummary]:
    home.task(task)
    if not home.discovery_folder(task).is_dir():
        return []
    from tagwell.services.discovery import run_store
    from tagwell.services.taxonomy.edit import current_taxonomy
    from tagwell_trainers.discovery.proposals import pending

    run_store.catch_up(home, task)
    if not run_store.latest(home, task).is_dir():
        return []
    return [
        ProposalSummary(x.id, x.kind, x.topic, x.name, x.records, list(x.others), list(x.examples))
        for x in pending(run_store.open_run(home, task, None)[1], current_taxonomy(home, task))
    ]

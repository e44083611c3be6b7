"""Changes a model or a taxonomy by calling its service in a process of its own.

These services train or load models. A process gives that memory back when it ends, and a crash in
it leaves the console running. Only that process imports the services.
"""

import asyncio
import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from tagwell.config.home import Home
from tagwell.reporting import RecordingReporter, Reporter
from tagwell_core.errors import TagwellError

Change = Callable[[Home, Reporter], None]


@dataclass(frozen=True)
class ChangeResult:
    succeeded: bool
    message: str
    """The service's notices, followed by its error if it failed."""


def promote(
    home: Home, reporter: Reporter, *, task: str, version: int, dry_run: bool, kafka: str | None
) -> None:
    from tagwell.services.promote import preview_promotion, promote_version

    service = preview_promotion if dry_run else promote_version
    service(home, task, version, kafka, reporter)


def rollback(home: Home, reporter: Reporter, *, task: str) -> None:
    from tagwell.services import promote

    promote.rollback(home, task, reporter)


def accept(
    home: Home, reporter: Reporter, *, task: str, proposals: Sequence[str], kafka: str | None
) -> None:
    from tagwell.services.taxonomy.accept_proposals import accept_proposals

    accept_proposals(home, task, proposals, reporter, kafka=kafka)


def rename(home: Home, reporter: Reporter, *, task: str, label: str, name: str) -> None:
    from tagwell.services.taxonomy.edit import rename_label

    rename_label(home, task, label, name, reporter)


def merge(home: Home, reporter: Reporter, *, task: str, label: str, into: str) -> None:
    from tagwell.services.taxonomy.edit import merge_labels

    merge_labels(home, task, [label], into, reporter)


async def run_in_process(change: Change, home_path: Path) -> ChangeResult:
    """Make a change in a new process, which finishes it even if the console stops meanwhile."""
    # Training takes minutes, so the wait must not hold one of the loop's few default threads.
    waiter = ThreadPoolExecutor(max_workers=1)
    try:
        return await asyncio.wrap_future(waiter.submit(_start_and_wait, change, home_path))
    finally:
        waiter.shutdown(wait=False)


def _start_and_wait(change: Change, home_path: Path) -> ChangeResult:
    spawn = multiprocessing.get_context("spawn")
    receiver, sender = spawn.Pipe(duplex=False)
    process = spawn.Process(target=_make_change, args=(change, home_path, sender))
    with sender:
        process.start()
    with receiver, suppress(EOFError):
        result: ChangeResult = receiver.recv()
        process.join()
        return result
    process.join()
    return ChangeResult(
        succeeded=False,
        message=f"The change's process ended with status {process.exitcode}. "
        "The console's log may say why.",
    )


def _make_change(change: Change, home_path: Path, sender: Connection) -> None:
    reporter = RecordingReporter()
    succeeded = True
    try:
        change(Home.open(home_path), reporter)
    except (TagwellError, OSError) as error:
        reporter.notice(str(error))
        succeeded = False
    with suppress(BrokenPipeError):
        sender.send(ChangeResult(succeeded, reporter.text))

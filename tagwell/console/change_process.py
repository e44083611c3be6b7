"""Does the work of a change in a process of its own.

A process gives the memory of its models back when it ends, and a crash in it leaves the console
running.
"""

import asyncio
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from tagwell.config.home import Home
from tagwell.console.wording import plain_words
from tagwell_core.errors import TagwellError

Work = Callable[[Home], list[str]]


@dataclass(frozen=True)
class ChangeResult:
    succeeded: bool
    message: str


async def run_in_process(work: Work, home_path: Path) -> ChangeResult:
    """Do the work in a new process, which finishes it even if the console stops meanwhile."""
    # Training takes minutes, so the wait must not hold one of the loop's few default threads.
    waiter = ThreadPoolExecutor(max_workers=1)
    try:
        return await asyncio.wrap_future(waiter.submit(_start_and_wait, work, home_path))
    finally:
        waiter.shutdown(wait=False)


def _start_and_wait(work: Work, home_path: Path) -> ChangeResult:
    spawn = multiprocessing.get_context("spawn")
    receiver, sender = spawn.Pipe(duplex=False)
    process = spawn.Process(target=_work_and_send, args=(work, home_path, sender))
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


def _work_and_send(work: Work, home_path: Path, sender: Connection) -> None:
    try:
        result = ChangeResult(succeeded=True, message="\n".join(work(Home.open(home_path))))
    except (TagwellError, OSError) as error:
        result = ChangeResult(succeeded=False, message=plain_words(str(error), home_path))
    with suppress(BrokenPipeError):
        sender.send(result)

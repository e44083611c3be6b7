"""Previews or makes a change, and records how it ends."""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import msgspec

from tagwell.config.home import Home
from tagwell.console.change_process import ChangeResult, run_in_process
from tagwell.console.changes import Change, Discover, check_state, task_state
from tagwell.console.context import ConsoleContext, ConsoleOperation
from tagwell_core.errors import TagwellError
from tagwell_models.serving.guards import RequestRefused

logger = logging.getLogger(__name__)
MAX_COMMAND_CHARACTERS = 200


class ChangeReport(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a change did or would do, with a line for each effect. A dry run gives a `state`."""

    message: str
    state: str | None = None


async def preview_or_apply(
    context: ConsoleContext, change: Change, state: str | None, *, dry_run: bool
) -> ChangeReport:
    """Make a change, or say what it would do. Either is refused unless the task is in `state`."""
    home = await asyncio.to_thread(Home.open, context.home.path)
    current_state = task_state(home, change.task)
    check_state(home, change.task, state)
    if not dry_run:
        operation = _begin(context, change)
        work = partial(change.apply_if_unchanged, state)
        return await track(operation, run_in_process(work, home.path))
    if change.preview_loads_models:
        message = _message_of(await run_in_process(change.preview, home.path))
    else:
        message = "\n".join(await asyncio.to_thread(change.preview, home))
    return ChangeReport(message, current_state)


def start_in_background(context: ConsoleContext, change: Change) -> None:
    """Start a change whose end nobody waits for. The list of operations has its outcome."""
    operation = _begin(context, change)

    async def run() -> None:
        with suppress(TagwellError):
            await track(operation, run_in_process(change.apply, context.home.path))

    running = asyncio.create_task(run())
    context.background.add(running)
    running.add_done_callback(context.background.discard)


def record(context: ConsoleContext, title: str, command: str) -> ConsoleOperation:
    """Add a running operation to the list that the Health view shows."""
    operation = ConsoleOperation(datetime.now(UTC), title, command[:MAX_COMMAND_CHARACTERS])
    context.operations.appendleft(operation)
    return operation


async def track(operation: ConsoleOperation, work: Awaitable[ChangeResult]) -> ChangeReport:
    """Wait for an operation, and record how it ends. Raises a TagwellError if it fails."""
    succeeded = False
    try:
        result = await work
        succeeded = result.succeeded
        operation.message = result.message
    finally:
        operation.outcome = "done" if succeeded else "failed"
        logger.info("%r: %s.", operation.command, operation.outcome)
    return ChangeReport(_message_of(result))


def _begin(context: ConsoleContext, change: Change) -> ConsoleOperation:
    """Record a change, unless its task has one under way. Discovery holds up only discovery."""
    is_discovery = isinstance(change, Discover)
    for other in context.operations:
        if not other.outcome and other.task == change.task and other.is_discovery == is_discovery:
            raise RequestRefused(409, f"“{other.title}” is still under way. Wait for it to end.")
    operation = record(context, change.title, change.command)
    operation.task = change.task
    operation.is_discovery = is_discovery
    return operation


def _message_of(result: ChangeResult) -> str:
    if not result.succeeded:
        raise TagwellError(result.message)
    return result.message

"""The scheduler: starts a refresh or a discovery when its time has come, or when drift asks.

Each run is a process of its own, so its memory is returned and its crash is only a failed run.
"""

import asyncio
import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, get_args

import msgspec
from cronsim import CronSim
from prometheus_client import Gauge

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.config.task_sync import TaskLocked, training_lock
from tagwell.services import run_log
from tagwell.services.discovery import run_store
from tagwell.services.run_log import RunRecord, Trigger, Work
from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_core.store.base import LockBusy, LockLost
from tagwell_models.interface import ENTITIES
from tagwell_streams.events import Cause, DriftEvent
from tagwell_streams.log import Log

logger = logging.getLogger(__name__)
POLL_SECONDS = 5
MAX_OVERRUN_SECONDS = 12 * 3600
"""How long a run may take beyond its time budget. One that hangs would hold up all later ones."""
RECENT_DRIFT_EVENTS = 1000
MIN_RECORDS = 200
"""The fewest records on which a scheduled discovery runs."""
WORK_FOR_DRIFT: dict[Cause, Work] = {"new_subject": "discovery", "model_worse": "refresh"}
FAILING = Gauge(
    "tagwell_run_failing",
    "Whether the latest run failed or missed the gate.",
    ["work", "task"],
    multiprocess_mode="mostrecent",
)
DriftRequests = dict[tuple[Work, str], datetime]
"""When drift last asked for each work on each task."""


class _Postponed(Exception):
    """A run met a store outage. It stays due, and is not recorded as a failure."""


class Due(NamedTuple):
    work: Work
    task: str
    trigger: Trigger


async def run_scheduler(home: Home, kafka: str | None) -> None:
    """Run until cancelled. Any number may share a store, and one works at a time."""
    drift_requests: DriftRequests = {}
    async with open_log(home, kafka) as log, asyncio.TaskGroup() as group:
        group.create_task(_follow_drift(log, drift_requests))
        while True:
            # A task or a schedule may have been added. A file in mid-edit must not end the role.
            with suppress(TagwellError):
                home = await asyncio.to_thread(Home.open, home.path)
            await asyncio.to_thread(report, home)
            with suppress(LockBusy, LockLost, _Postponed):
                if await _run_next_job(home, log, kafka, dict(drift_requests)):
                    continue
            await asyncio.sleep(POLL_SECONDS)


async def _run_next_job(
    home: Home, log: Log, kafka: str | None, drift_requests: DriftRequests
) -> bool:
    """Run the first job that is due, under the schedulers' lock. Returns whether there was one."""

    def due_now() -> list[Due]:
        now = datetime.now(UTC)
        return list(due(home, run_log.read(home), drift_requests, _first_start(home), now))

    if not await asyncio.to_thread(due_now):
        return False
    with await asyncio.to_thread(home.store.lock, "scheduler.lock", wait=False):
        # Another scheduler may have finished it just before.
        for job in await asyncio.to_thread(due_now):
            if not await asyncio.to_thread(_is_busy, home, job.task):
                await _run_job(home, log, kafka, job)
                return True
    return False


def due(
    home: Home,
    runs: Sequence[RunRecord],
    drift_requests: Mapping[tuple[Work, str], datetime],
    since: datetime,
    now: datetime,
) -> Iterator[Due]:
    """Yield the runs whose time has come, then those that drift has asked for.

    A time that passed while no scheduler ran is made up for, once. `since` is when a scheduler
    first started with this store.
    """
    settings = home.settings.refresh
    tasks = home.settings.tasks
    last = {(run.work, run.task, run.trigger): run.at for run in runs}
    schedules: list[tuple[Work, str | None, Sequence[str]]] = [
        ("refresh", settings.schedule, list(tasks)),
        ("discovery", settings.discovery_schedule, [*filter(tasks.get, settings.discovery_tasks)]),
        ("refresh", settings.entities_schedule, [ENTITIES]),
    ]
    for work, schedule, names in schedules:
        if not schedule:
            continue
        for name in names:
            last_run = last.get((work, name, "schedule"), since)
            if next(CronSim(schedule, last_run)) <= now:
                yield Due(work, name, "schedule")
    cooldown = timedelta(hours=settings.cooldown_hours)
    for (work, name), at in drift_requests.items():
        last_drift_run = last.get((work, name, "drift"))
        pending = (
            at > last_drift_run and now - last_drift_run >= cooldown
            if last_drift_run
            else at > since
        )
        allowed = name in tasks and (work == "refresh" or name in settings.discovery_tasks)
        if settings.on_drift and pending and allowed:
            yield Due(work, name, "drift")


def _is_busy(home: Home, task: str) -> bool:
    with suppress(TaskLocked), training_lock(home, task):
        return False
    return True


async def _follow_drift(log: Log, drift_requests: DriftRequests) -> None:
    async for message in log.read("events.drift", last=RECENT_DRIFT_EVENTS, follow=True):
        event = msgspec.json.decode(message.value or b"", type=DriftEvent)
        work = WORK_FOR_DRIFT.get(event.cause)
        if work:
            drift_requests[work, event.task] = event.at


async def _run_job(home: Home, log: Log, kafka: str | None, job: Due) -> None:
    """Run a job to its end, and record it unless its own process did."""
    logger.info("Starting the %s of %s (%s).", *job)
    runs_before = len(await asyncio.to_thread(run_log.read, home))
    outcome: run_log.Outcome
    if job.work == "refresh":
        status, _ = await _run_command(home, kafka, "refresh", "--trigger", job.trigger, job.task)
        await asyncio.to_thread(home.store.refresh)
        new_runs = (await asyncio.to_thread(run_log.read, home))[runs_before:]
        if not status or any((run.work, run.task, run.trigger) == job for run in new_runs):
            return
        outcome = "failed"
        reason = f"it ended with status {status}"
    else:
        outcome, reason = await _discover(home, log, kafka, job)
    run = RunRecord(**job._asdict(), outcome=outcome, reason=reason)
    await asyncio.to_thread(run_log.record, home, run)


async def _discover(
    home: Home, log: Log, kafka: str | None, job: Due
) -> tuple[run_log.Outcome, str]:
    """Run discovery for a task, and return the outcome with its reason."""
    stream = home.task(job.task).stream
    # Offsets would count transaction markers too.
    latest = [x async for x in log.read(f"{stream}.enriched", last=MIN_RECORDS)] if stream else []
    if len(latest) < MIN_RECORDS:
        return "unchanged", f"it waits for {MIN_RECORDS} records"
    out = run_store.scheduled(home, job.task)
    # A list of sectors or job functions is not drawn from the records. It only gains what it lacks.
    unsure = [] if stream == "pages" else ["--abstained"]
    status, summary = await _run_command(
        home, kafka, "discover", "--task", job.task, "--out", str(out), *unsure
    )
    if status == TooLittleText.exit_status:
        return "unchanged", "there are too few texts, or no topic stands out in them"
    if status:
        return "failed", f"it ended with status {status}"
    await asyncio.to_thread(run_store.keep_scheduled, home, job.task)
    count = sum(msgspec.json.decode(summary)["proposals"].values())
    return "proposed" if count else "unchanged", f"{count:,} proposals"


async def _run_command(home: Home, kafka: str | None, *arguments: str) -> tuple[int, bytes]:
    """Run a `tagwell` command at the lowest priority, and return its status and its stdout."""
    environment = {**os.environ, "TAGWELL_HOME": str(home.path), "TAGWELL_KAFKA": kafka or ""}
    # Every run would leave its own file of counters there.
    environment.pop("PROMETHEUS_MULTIPROC_DIR", None)
    command = "nice", "-n", "19", sys.executable, "-m", "tagwell", *arguments
    process = await asyncio.create_subprocess_exec(
        *command, env=environment, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(MAX_OVERRUN_SECONDS + 2 * 60 * home.settings.training.minutes):
            output, _ = await process.communicate()
        if await process.wait() == os.EX_TEMPFAIL:
            raise _Postponed
        return await process.wait(), output
    except TimeoutError:
        process.kill()
        return await process.wait(), b""
    finally:
        with suppress(ProcessLookupError):
            process.terminate()


def report(home: Home) -> None:
    """Set the gauge that says, for each task, whether its latest runs failed."""
    latest = {(run.work, run.task): run for run in run_log.read(home)}
    for task in {*home.settings.tasks, *(task for _, task in latest)}:
        live = home.registry.live(task)
        for work in get_args(Work):
            run = latest.get((work, task)) if task in (*home.settings.tasks, ENTITIES) else None
            failing = run is not None and run.outcome in ("failed", "rejected")
            if run and live and failing and work == "refresh":
                # A person has promoted it, or trained another.
                newer = live.created_at is not None and live.created_at > run.at
                failing = not newer and live.card.model != run.model
            FAILING.labels(work, task).set(failing)


def _first_start(home: Home) -> datetime:
    store = home.store
    while (written := store.modified_at(".scheduled")) is None:
        store.write(".scheduled", b"")
    return datetime.fromtimestamp(written / 1e9, UTC)

"""Removes people from the stages, the read store and the training examples."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
from filelock import FileLock

from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up, store_folder
from tagwell.audience.write_ahead_log import purge_erased
from tagwell.config.connections import open_log, remote_models
from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.services.stored_examples import erase_texts
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.hashing import digest
from tagwell_core.text import text_key
from tagwell_streams import messages
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Log, Message, Output
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.corrections import EXAMPLES
from tagwell_streams.stages.tagging.stage import TaggingStage
from tagwell_streams.topics import internal

MAX_NAME_LENGTH = 512
PURGE_RETRY_SECONDS = 0.1
REGISTRATIONS = internal("registrations")
_ROUND = tuple(map(internal, ["registrations", "page-views", "profiles", "people"]))
# Each round may show more of the person, whom the people stage then erases in the next.
REQUEST_PATH = (
    "registrations",
    "interactions",
    "page-views",
    *_ROUND * 3,
    internal("pages"),
    internal("drift"),
)
"""The streams that an erasure request passes through, in order."""


class ErasureCounts(NamedTuple):
    profiles: int
    registrations: int
    examples: int
    people: int


class _Tail:
    """Reads what some streams have been sent since it started."""

    def __init__(self, log: Log, written: dict[str, int]) -> None:
        self._log = log
        self._written = written
        self._started = datetime.now(UTC) - timedelta(milliseconds=1)

    @classmethod
    async def start(cls, log: Log, streams: Sequence[str]) -> "_Tail":
        return cls(log, {stream: (await log.backlog(stream)).written for stream in streams})

    async def read(self, stream: str) -> list[Message]:
        """Return the new messages. On Kafka, transaction markers may bring in older ones too."""
        count = (await self._log.backlog(stream)).written - self._written[stream]
        return [message async for message in self._log.read(stream, last=count)]

    async def count_tombstones(self, stream: str) -> int:
        new = [message for message in await self.read(stream) if message.time >= self._started]
        return len({message.key for message in new if message.value is None})


async def forget_people(
    home: Home, kafka: str | None, people: Sequence[str], wait: float
) -> ErasureCounts:
    """Erase people, each given by any one identifier. Waits `wait` seconds for the workers."""
    if not all(0 < len(who.strip()) <= MAX_NAME_LENGTH for who in people):
        raise TagwellError(f"A visitor's id or an address has 1 to {MAX_NAME_LENGTH} characters.")
    spellings = [name for who in people for name in {who, who.strip()}]
    requests = [request for name in spellings for request in erasure.forget(name)]
    async with open_log(home, kafka) as log:
        before = {message.origin async for message in log.read(erasure.ERASED)}
        tail = await _Tail.start(log, ["profiles", "people", REGISTRATIONS])
        await log.append(requests)
        await _forget_enriched_files(home, requests)
        await _wait_for_workers(log, wait)
        # The workers have found the person's other identifiers, which `enrich` may have seen.
        found = [Output(REGISTRATIONS, None, x.value) for x in await tail.read(REGISTRATIONS)]
        await _forget_enriched_files(home, found)
        profiles = await tail.count_tombstones("profiles")
        persons = await tail.count_tombstones("people")
        examples = 0
        for name in await _tasks_to_erase_from(home, log):
            with training_lock(home, name):
                examples += await remove_examples(home, log, name)
        await _erase_from_read_store(home, log, wait)
        markers = log.read(erasure.ERASED)
        registrations = {marker.key async for marker in markers if marker.origin not in before}
    return ErasureCounts(profiles, len(registrations), examples, persons)


async def current_examples(log: Log, task: str) -> list[TrainingExample]:
    """Return the task's corrections that have not been replaced or deleted."""
    latest: dict[bytes | None, TrainingExample] = {}
    async for message in log.read(EXAMPLES):
        if message.value is None:
            latest.pop(message.key, None)
            continue
        example = msgspec.json.decode(message.value, type=TrainingExample)
        if example.task == task:
            latest[message.key] = example
    return list(latest.values())


async def remove_examples(home: Home, log: Log, task: str) -> int:
    """Remove the training examples of forgotten registrations, and return how many there were.

    The caller holds the task's `training_lock`.
    """
    is_removed = task not in home.settings.tasks
    records = set()
    erased_texts = set()
    async for message in log.read(erasure.ERASED):
        erased = msgspec.json.decode(message.value or b"", type=erasure.Erased)
        check_format(erased.format, 1, "A forgotten registration's marker")
        records.add(erased.record)
        # The workers hash no text for a removed task, but another task's may be the same.
        erased_texts |= {key for name, key in erased.texts.items() if is_removed or name == task}
    if not records or not _may_read_registrations(home, task):
        return 0

    def is_erased(example: TrainingExample) -> bool:
        if example.key is None:
            return text_key(example.text) in erased_texts
        return digest(example.key) in records

    gone = list(filter(is_erased, await current_examples(log, task)))
    # A job title that a file or another person's correction also gives is not theirs alone.
    corrected = {text_key(example.text) for example in gone}
    removed = await asyncio.to_thread(erase_texts, home, task, erased_texts, corrected)
    await log.append([Output(EXAMPLES, example.id.encode(), None) for example in gone])
    return len(removed | corrected)


async def _tasks_to_erase_from(home: Home, log: Log) -> list[str]:
    """Return the tasks on registrations, with the removed ones, which keep their examples."""
    manifests = filter(None, map(home.registry.live, home.registry.names()))
    names = {*home.settings.tasks, *(each.name for each in manifests if each.trained)}
    async for message in log.read(EXAMPLES):
        if message.value:
            names.add(msgspec.json.decode(message.value, type=TrainingExample).task)
    return [name for name in sorted(names) if _may_read_registrations(home, name)]


def _may_read_registrations(home: Home, name: str) -> bool:
    """Return whether a task's stream is `registrations`, or was lost when it was removed."""
    if name in home.settings.tasks:
        return home.settings.tasks[name].stream == "registrations"
    live = home.registry.live(name)
    if live and live.trained:
        return live.trained.task.stream == "registrations"
    return True


async def _wait_for_workers(log: Log, wait: float) -> None:
    """Wait for the workers. They erase a slice at a time, so wait until no more is erased."""
    try:
        async with asyncio.timeout(wait):
            while True:
                erased = await log.backlog(erasure.ERASED)
                for stream in REQUEST_PATH:
                    await log.handled(stream)
                if await log.backlog(erasure.ERASED) == erased:
                    return
    except TimeoutError:
        raise TagwellError(
            "The request is stored, but no worker has finished it yet. Start one, with "
            "`tagwell up`, and then run this again to see it through."
        ) from None


async def _erase_from_read_store(home: Home, log: Log, wait: float) -> None:
    """Index the tombstones, and wait until no running query keeps the erased rows on disk."""
    with closing(ReadStore(await store_folder(home, log))) as store:
        await catch_up(home, store, log)
        deadline = time.monotonic() + wait
        while not purge_erased(store):
            if time.monotonic() > deadline:
                raise TagwellError(
                    "The person is erased, but a running query keeps their rows in the read "
                    "store's files. Run this again once it has ended."
                )
            await asyncio.sleep(PURGE_RETRY_SECONDS)


async def _forget_enriched_files(home: Home, requests: Sequence[Output]) -> None:
    """Apply the requests to the state in which `tagwell enrich` keeps registrations."""
    path = home.path / "enrich.db"
    stage = TaggingStage("registrations", home.settings.tasks, remote_models(home))
    pending = list(requests)
    with FileLock(path.with_suffix(".lock")), closing(Database(path)) as database:
        state = State(database.store(stage.input))
        batch = stage.open(state, datetime.now(UTC))
        for output in pending:
            if output.stream not in (stage.input, internal("people")):
                continue
            match messages.decode(output.value or b""):
                case messages.Forget() as request if output.stream == stage.input:
                    pending += await batch.apply(request)
                case messages.ForgetBrowser(visitor):
                    pending += erasure.forget_browser(visitor)
        database.finish(stage.input, [], state.changes, [])

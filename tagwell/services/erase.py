"""Removes people from the stages, the read store and the training examples."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime

import msgspec
from filelock import FileLock

from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up, store_folder
from tagwell.cli.terminal import say
from tagwell.config.connections import open_log, remote_models
from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.hashing import digest
from tagwell_core.text import text_key
from tagwell_streams import messages
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Log, Output
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.corrections import EXAMPLES
from tagwell_streams.stages.tagging.stage import Tagging
from tagwell_streams.topics import internal
from tagwell_trainers.data import example_store

LONGEST_NAME = 512
PATH = ("registrations", *map(internal, ["registrations"] * 2 + ["page-views", "profiles"]))
"""What a request waits for. Tagging may send it to itself again, for a visitor's id."""


async def forget_people(home: Home, kafka: str | None, people: Sequence[str], wait: float) -> None:
    if not all(0 < len(who.strip()) <= LONGEST_NAME for who in people):
        raise TagwellError(f"A visitor's id or an address has 1 to {LONGEST_NAME} characters.")
    requests = [x for who in people for name in {who, who.strip()} for x in erasure.forget(name)]
    async with open_log(home, kafka) as log:
        before = {message.origin async for message in log.read(erasure.ERASED)}
        with closing(ReadStore(await store_folder(home, log))) as store:
            await catch_up(home, store, log)
            change = store.version[1]
            await log.append(requests)
            await _forget_enriched_files(home, requests)
            await _handled(log, wait)
            await catch_up(home, store, log)
            removed = "SELECT count(*) FROM profiles WHERE change > ? AND event IS NULL"
            profiles = store.one(removed, change)
            store.all("PRAGMA wal_checkpoint(TRUNCATE)")
        examples = 0
        for name in (
            n for n, task in home.settings.tasks.items() if task.stream == "registrations"
        ):
            with training_lock(home, name):
                examples += await remove_examples(home, log, name)
        forms = len({x.key async for x in log.read(erasure.ERASED) if x.origin not in before})
    if not profiles + forms + examples:
        say("Nothing matched: check the spelling. Later events of theirs will still be dropped.")
    else:
        say(f"Removed profiles: {profiles}, registrations: {forms}, training examples: {examples}.")


async def standing_examples(log: Log, task: str) -> list[TrainingExample]:
    latest: dict[bytes | None, TrainingExample] = {}
    async for message in log.read(EXAMPLES):
        if message.value is None:
            latest.pop(message.key, None)
        elif (example := msgspec.json.decode(message.value, type=TrainingExample)).task == task:
            latest[message.key] = example
    return list(latest.values())


async def remove_examples(home: Home, log: Log, task: str) -> int:
    """Those of forgotten registrations. The caller holds the task's `training_lock`."""
    records, own_words = set(), set()
    async for message in log.read(erasure.ERASED):
        erased = msgspec.json.decode(message.value or b"", type=erasure.Erased)
        check_format(erased.format, 1, "A forgotten registration's marker")
        records.add(erased.record)
        own_words |= {key for name, key in erased.texts.items() if name == task}
    if not records or home.task(task).stream != "registrations":
        return 0
    gone = [
        x
        for x in await standing_examples(log, task)
        if (text_key(x.text) in own_words if x.key is None else digest(x.key) in records)
    ]
    # A job title that a file or another person's correction also gives is not theirs alone.
    corrected = {text_key(x.text) for x in gone}
    removed = example_store.remove(home.training_folder(task), own_words, corrected)
    if removed:
        for report in (home.path / "reports").glob(f"{task}-*.html"):
            report.unlink()
    await log.append([Output(EXAMPLES, x.id.encode(), None) for x in gone])
    return len(removed | corrected)


async def _handled(log: Log, wait: float) -> None:
    """Wait for the workers. They erase a slice at a time, so wait until no more is erased."""
    try:
        async with asyncio.timeout(wait):
            while True:
                erased = await log.backlog(erasure.ERASED)
                for stream in PATH:
                    await log.handled(stream)
                if await log.backlog(erasure.ERASED) == erased:
                    return
    except TimeoutError:
        raise TagwellError(
            "The request is stored, but no worker has finished it yet. Start one, with "
            "`tagwell up`, and then run this again to see it through."
        ) from None


async def _forget_enriched_files(home: Home, requests: Sequence[Output]) -> None:
    """`tagwell enrich` keeps registrations too, in state of its own."""
    path = home.path / "enrich.db"
    stage, pending = Tagging("registrations", home.settings.tasks, remote_models(home)), [*requests]
    with FileLock(path.with_suffix(".lock")), closing(Database(path)) as database:
        batch = stage.open(state := State(database.store(stage.input)), datetime.now(UTC))
        for output in pending:
            if output.stream == stage.input:
                pending += await batch.apply(messages.decode(output.value or b""))
        database.finish(stage.input, [], state.changes, [])

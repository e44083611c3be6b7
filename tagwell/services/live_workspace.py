"""Lets the console enrich rows with the live corrections, though the workers hold the state."""

import asyncio
import sqlite3

import msgspec
from more_itertools import chunked

from tagwell.config.settings import Settings
from tagwell.services.enrich import BATCH_ROWS, Workspace
from tagwell_models.interface import ModelClient
from tagwell_streams.accounts.directory import Directory
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Log, Message
from tagwell_streams.runtimes.embedded.database import TABLES, Database
from tagwell_streams.runtimes.embedded.enricher import Enricher
from tagwell_streams.stages.tagging.corrections import EXAMPLES


class _MemoryDatabase(Database):
    def __init__(self) -> None:
        self._sql = sqlite3.connect(":memory:", isolation_level=None)
        self._sql.executescript(TABLES)


class LiveWorkspace:
    """Keeps a copy in memory of the corrections on `training-examples`, and of the companies."""

    def __init__(self, log: Log, models: ModelClient) -> None:
        self._log = log
        self._models = models
        self._updating = asyncio.Lock()
        self._database = _MemoryDatabase()
        self._directory = Directory()
        self._offsets: dict[int, int] = {}
        self._written = 0

    async def current(self, settings: Settings, stream: str) -> Workspace:
        """Return a workspace that has every correction so far, and stores nothing."""
        async with self._updating:
            written = (await self._log.backlog(EXAMPLES)).written
            if written != self._written:
                await self._catch_up(settings)
                self._written = written
            if stream == "registrations":
                await self._directory.catch_up_companies([self._log])
            return Workspace(settings, self._models, self._database, self._directory).read_only()

    async def _catch_up(self, settings: Settings) -> None:
        new = [message async for message in self._log.read(EXAMPLES, start=self._offsets)]
        if self._offsets and any(message.value is None for message in new):
            # An erased correction can't be taken out of the copy.
            self._database = _MemoryDatabase()
            self._offsets = {}
            new = [message async for message in self._log.read(EXAMPLES)]
        latest = {message.key: message for message in new}
        labels = [_as_label(message) for message in latest.values() if message.value]
        enricher = Enricher(self._database, settings.tasks, settings.streams, self._models)
        for batch in chunked(labels, BATCH_ROWS):
            await enricher.enrich("labels", batch)
            await asyncio.sleep(0)
        self._offsets |= {message.origin.partition: message.origin.offset + 1 for message in new}


def _as_label(message: Message) -> Message:
    """Return the message on `labels` that a training example was made from."""
    example = msgspec.json.decode(message.value or b"", type=TrainingExample)
    target = {"text": example.text} if example.key is None else {"key": example.key}
    label = {"task": example.task, **target, "label": None, "labels": example.labels}
    return Message(message.origin, example.at, None, msgspec.json.encode(label))

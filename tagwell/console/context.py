"""What the API's handlers work with: the read store, the log and the model server."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias, TypeVar

import msgspec
from litestar.di import NamedDependency
from litestar.params import SkipValidation

from tagwell.audience.reader import AudienceReader
from tagwell.config.home import Home
from tagwell.console.stalls import StallWatch
from tagwell.console.surge_search import SurgeSearcher
from tagwell.services.corrections import CorrectionHistory
from tagwell.services.dead_letters import OpenLetters
from tagwell_models.serving.http_client import RemoteModels
from tagwell_streams.log import Log, Message

T = TypeVar("T")
MAX_OPERATIONS = 100
WORKER_WAIT_SECONDS = 20


class QueryExecutor:
    """Runs queries of the read store one at a time, in a thread of its own."""

    def __init__(self, reader: AudienceReader) -> None:
        self.reader = reader
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def run(self, query: Callable[[AudienceReader], T]) -> T:
        """Run a query in one transaction, so that it sees a single snapshot of the store."""

        def in_transaction() -> T:
            with self.reader.store.transaction("DEFERRED"):
                return query(self.reader)

        return await asyncio.get_running_loop().run_in_executor(self._thread, in_transaction)


class ConsoleOperation(msgspec.Struct):
    """A change made through the console. It has no `outcome` until it ends."""

    at: datetime
    title: str
    command: str
    """The command that makes the same change."""
    task: str | None = None
    is_discovery: bool = False
    outcome: Literal["done", "failed"] | None = None
    message: str = ""


@dataclass(frozen=True)
class ConsoleContext:
    """The connections and the state that all requests share."""

    home: Home
    kafka: str | None
    log: Log
    models: RemoteModels
    fast_queries: QueryExecutor
    slow_queries: QueryExecutor
    """Runs the search for surges, which would hold up the other queries."""
    surges: SurgeSearcher = field(default_factory=SurgeSearcher)
    projection_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Lets one projection run at a time, since each may take a gigabyte."""
    sheet_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """The same for tagging uploaded spreadsheets."""
    column_check_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """The same for reading their columns, which must not wait for another file's tags."""
    operations: deque[ConsoleOperation] = field(
        default_factory=lambda: deque(maxlen=MAX_OPERATIONS)
    )
    corrections: CorrectionHistory = field(default_factory=CorrectionHistory)
    letters: OpenLetters = field(default_factory=OpenLetters)
    stalls: StallWatch = field(default_factory=StallWatch)
    background: set[asyncio.Task[object]] = field(default_factory=set)
    """The work that outlasts its request. The event loop keeps only weak references to tasks."""
    _tails: dict[str, tuple[int, list[Message]]] = field(default_factory=dict)

    async def wait_for_workers(self, streams: Iterable[str]) -> bool:
        """Wait a while for the workers to finish each stream. Returns whether they did."""
        if self.stalls.found():
            return False
        try:
            async with asyncio.timeout(WORKER_WAIT_SECONDS):
                for stream in streams:
                    await self.log.handled(stream)
        except TimeoutError:
            return False
        return True

    async def tail(self, stream: str, count: int) -> list[Message]:
        """Return a stream's latest messages. They are cached until the stream gets another."""
        written = (await self.log.backlog(stream)).written
        if stream not in self._tails or self._tails[stream][0] != written:
            messages = [message async for message in self.log.read(stream, last=count)]
            self._tails[stream] = written, messages
        return self._tails[stream][1]


Context: TypeAlias = NamedDependency[SkipValidation[ConsoleContext]]
"""The annotation with which a handler's `context` argument is injected."""

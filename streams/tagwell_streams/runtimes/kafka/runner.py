"""Runs one stage on Kafka."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from tagwell_streams import messages, metrics
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.log import Message, Output, Route
from tagwell_streams.runtimes.kafka import journal
from tagwell_streams.runtimes.kafka.faust_app import FaustApp, Generation
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.stages.base import TICK_SECONDS, Changes, Stage, State
from tagwell_streams.topics import changelog

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, log: KafkaLog, stage: Stage, folder: Path) -> None:
        self.stage = stage
        self.app = FaustApp(log.cluster, stage.input, folder, self._drop_batch)
        self.positions: dict[int, int] = {}
        """The next offset of each partition that has had a batch."""
        self.rewind = False
        """Set it to have the input fetched again from where the state stands. Faust skips
        messages around a rebalance, and after the last one no gap would show that."""
        self._log = log
        self._computing: asyncio.Task[dict[int, journal.Entry]] | None = None
        self._saving = asyncio.Lock()

    async def run(self) -> None:
        generation, rewound = None, 0.0
        while True:
            taken = await self.app.take(self.stage.batch_bytes, within=TICK_SECONDS)
            while generation is None or generation != self.app.generation:
                generation, self.rewind, rewound = await self._take_over(), True, 0
            # Not for each gap: all that was fetched before a seek has one.
            if self.rewind and time.monotonic() - rewound > TICK_SECONDS:
                self.rewind, rewound = False, time.monotonic()
                await self.app.seek(self._next_offsets(self.app.partitions))
            await self._step(generation, [m for fetched, m in taken if fetched == generation])

    async def _take_over(self) -> Generation | None:
        """If the state is recovered, finish the batches that the last owner left half done."""
        if (generation := self.app.generation) is None or not await self._recovered(generation):
            await asyncio.sleep(0.05)
            return None
        entries = {n: journal.unfinished_entry(self.app.store(n)) for n in self.app.partitions}
        await self._save(generation, {n: entry for n, entry in entries.items() if entry})
        return generation

    async def _recovered(self, generation: Generation) -> bool:
        # When rebalances overlap, Faust can report the older one's recovery as the newer one's.
        ends = await self._log.end_offsets(changelog(self.stage.input))
        return generation == self.app.generation and all(
            self.app.changelog_position(n) >= ends[n] for n in self.app.partitions
        )

    async def _step(self, generation: Generation, batch: list[Message]) -> None:
        by_partition: dict[int, list[Message]] = defaultdict(list)
        for message in batch:
            by_partition[message.origin.partition].append(message)
        # In a task of its own, so that a rebalance need not wait for the model server.
        self._computing = asyncio.create_task(self._compute(by_partition))
        await asyncio.wait([self._computing])
        if self._computing.cancelled():
            return
        entries = self._computing.result()
        if not entries or self.app.generation != generation:
            return
        starts = self._next_offsets(entries)
        if await self._save(generation, entries):
            done = {n: range(start, self.positions[n]) for n, start in starts.items()}
            times = [x.time for x in batch if x.origin.offset in done.get(x.origin.partition, ())]
            outputs = (output for entry in entries.values() for output in entry.outputs)
            metrics.count_batch(self.stage.input, times, outputs)

    async def _compute(self, batches: Mapping[int, list[Message]]) -> dict[int, journal.Entry]:
        partitions = self.app.partitions
        entries = await asyncio.gather(*(self._entry(n, batches.get(n, [])) for n in partitions))
        return {n: entry for n, entry in zip(partitions, entries, strict=True) if entry}

    async def _entry(self, partition: int, batch: list[Message]) -> journal.Entry | None:
        store = self.app.store(partition)
        next_offset = journal.read_mark(store).next_offset
        fresh: list[messages.Internal] = []
        letters = []
        for message in batch:
            if message.origin.offset > next_offset and not await self._expired(
                message, next_offset
            ):
                self.rewind = True
                continue
            if message.origin.offset >= next_offset:
                try:
                    fresh += messages.unpack(message.value or b"")
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    letters.append(
                        dead_letter(self.stage.input, message, f"not Tagwell's: {error}")
                    )
                next_offset = message.origin.offset + 1
        state = State(store)
        outputs = await self.stage.process(fresh, state, datetime.now(UTC))
        if not batch and not state.changes:
            return None
        return journal.new_entry(next_offset, state.changes, outputs + letters)

    async def _expired(self, message: Message, expected: int) -> bool:
        """The internal topics have no gaps of their own, so one is retention's work or Faust's."""
        if self.rewind:
            return False
        first = (await self._log.first_offsets(self.stage.input))[message.origin.partition]
        if expired := first == message.origin.offset:
            logger.error(
                "Retention removed offsets from %d to %s unread.", expected, message.origin
            )
        return expired

    async def _save(self, generation: Generation, entries: Mapping[int, journal.Entry]) -> bool:
        """Returns False, having written nothing, if the partitions may have a new owner.

        1. Commit the old offsets. The broker refuses if the group has dropped this worker.
        2. Write the journal and the state changes.
        3. Publish the outputs.
        4. Close the journal, and bring the local store up to date.
        5. Commit the input.
        """
        async with self._saving:
            if self.app.generation != generation:
                return False
            if not entries:
                return True
            if not await self._commit(entries):
                return False

            async with self._in_time():
                await self._write({n: entry.opening for n, entry in entries.items()})

                await self._log.writer.write({n: entry.outputs for n, entry in entries.items()})

                offsets = await self._write({n: entry.closing for n, entry in entries.items()})
            for n, entry in entries.items():
                self.app.apply(n, entry.changes | entry.closing, offsets[n])

            await self._commit(entries)
            self.positions = self.positions | self._next_offsets(entries)
            return True

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        """Past the session timeout, or once this worker leaves, a late write would corrupt the
        next owner's state. So a save that is cut short ends the process, and all its writes."""
        try:
            async with asyncio.timeout(self._log.cluster.settings.session_timeout_seconds - 2):
                yield
        except BaseException as error:
            self._log.writer.abandon()
            if isinstance(error, TimeoutError):
                raise ConnectionError("Kafka did not take a batch within the session.") from None
            raise

    async def _commit(self, partitions: Mapping[int, object]) -> bool:
        return await self.app.commit(self._next_offsets(partitions))

    def _next_offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        return {n: journal.read_mark(self.app.store(n)).next_offset for n in partitions}

    async def _write(self, changes: Mapping[int, Changes]) -> dict[int, int]:
        """Returns each changelog partition's last offset, once all are acknowledged."""
        stream, route = changelog(self.stage.input), Route.SAME_PARTITION
        outputs = {
            n: [Output(stream, *x, route) for x in own.items()] for n, own in changes.items()
        }
        return {n: last for (_, n), last in (await self._log.writer.write(outputs)).items()}

    async def _drop_batch(self) -> None:
        """Before a rebalance: give up what is being computed, and finish what is being saved."""
        if self._computing:
            self._computing.cancel()
        async with self._saving:
            pass

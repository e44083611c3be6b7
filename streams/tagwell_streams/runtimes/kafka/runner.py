"""Runs one stage on Kafka."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from tagwell_streams import loss_log, messages, metrics
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.log import Message, Output, Route
from tagwell_streams.runtimes.kafka import journal, pacing, recreated_input, transactions
from tagwell_streams.runtimes.kafka.faust_app import FaustApp, Fetched, Generation
from tagwell_streams.runtimes.kafka.local_store import delete_idle_copies
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.transactions import TransactionalWriter
from tagwell_streams.stages.base import TICK_SECONDS, Changes, Stage, State
from tagwell_streams.topics import changelog

logger = logging.getLogger(__name__)


class Runner:
    """Takes over a stage's partitions after each rebalance, and runs their batches."""

    def __init__(self, log: KafkaLog, stage: Stage, folder: Path) -> None:
        self.stage = stage
        self.app = FaustApp(log.cluster, stage.input, folder, self._drop_batch)
        self.positions: dict[int, int] = {}
        """The next input offset of each partition that this worker has taken over."""
        self.in_batches = False
        """Whether the takeover is complete, so that `positions` have been checked."""
        self.rewind = False
        """Set it to have the input fetched again from `positions`. Faust skips messages around a
        rebalance, and after the last one no gap would show that."""
        self._log = log
        self._folder = folder
        self._changelog = changelog(stage.input)
        self._writer: TransactionalWriter | None = None
        self._failed_in: Generation | None = None
        """The generation in which Kafka failed, if no batch has been saved since."""
        self._computing: asyncio.Task[dict[int, journal.Entry]] | None = None
        self._saving = asyncio.Lock()
        """While it is held, this worker can't join the group's next generation."""

    async def run(self) -> None:
        """Run batches until cancelled. Raises if Kafka fails twice in a row in one generation."""
        while True:
            generation = self.app.generation
            if generation is None:
                await asyncio.sleep(0.05)
                continue
            try:
                if await self._take_over(generation):
                    self.in_batches = True
                    await self._run_batches(generation)
            except transactions.FAILURES as error:
                cause = f"Kafka took no batch of {self.stage.input}: {error!r}"
                if self._failed_in == generation:
                    raise ConnectionError(cause) from error
                self._failed_in = generation
                logger.warning("%s. The changelog will tell what was saved.", cause)
            finally:
                self.in_batches = False
                if self._writer:
                    await self._writer.close()
                    self._writer = None

    async def _take_over(self, generation: Generation) -> bool:
        """Fence the last owners, recover the state and finish their last batches.

        Returns False if the group has moved on meanwhile.
        """
        async with self._saving:
            if self.app.generation != generation:
                return False
            self.app.delete_unowned_stores()
            committed = await self._claim(self.app.partitions)
        if committed is None:
            return False
        starts = {
            partition: self.app.store(partition).changelog_position for partition in committed
        }
        async with aclosing(self._log.read_changelog(self._changelog, starts)) as recovered:
            async for partition, changes, offset in recovered:
                if self.app.generation != generation:
                    return False
                self.app.store(partition).apply(changes, offset)
                self.app.recovered += len(changes)
        if self.app.generation != generation:
            return False
        positions = {}
        entries = {}
        for partition, offset in committed.items():
            # A commit is ahead of the state when only transaction markers lie between them.
            positions[partition] = max(
                offset, journal.read_mark(self.app.store(partition)).next_offset
            )
            entry = journal.unfinished_entry(self.app.store(partition))
            if entry:
                entries[partition] = entry
        if not await self._save(generation, entries, positions):
            return False
        return await self._restart_recreated(generation)

    async def _restart_recreated(self, generation: Generation) -> bool:
        """Go back in each partition whose topic was created again, and report what may be lost.

        Returns False if the group has moved on meanwhile.
        """
        stream = self.stage.input
        last = {
            partition: recreated_input.load(self.app.store(partition))
            for partition in self.positions
        }
        restarts = await recreated_input.restart_offsets(self._log, stream, self.positions, last)
        if not restarts:
            return True
        entries = {}
        for partition, offset in restarts.items():
            loss = loss_log.Loss.reset(stream, partition, self.positions[partition])
            await loss_log.report(self._log, loss)
            entries[partition] = journal.new_entry(offset, {recreated_input.KEY: None}, [])
        self.positions = self.positions | restarts
        # The commit goes first, since after a crash a higher one would win over the new mark.
        async with self._saving:
            if self.app.generation != generation or not await self._commit(restarts):
                return False
        return await self._save(generation, entries, self.positions)

    async def _claim(self, partitions: Sequence[int]) -> dict[int, int] | None:
        """Become the only one who can write for these partitions, and return their offsets.

        Each committed offset names the transactional id that may write for its partition. The
        broker takes a commit only from the group's current generation, and an id is committed
        before its first write. So every owner learns the one id that it has to fence. Returns
        None if a commit is refused.
        """
        if not partitions:
            return {}
        found = await self._log.committed(self.stage.input)
        offsets = {partition: max(found[partition].offset, 0) for partition in partitions}
        owners = {partition: found[partition].metadata or "" for partition in partitions}
        # A worker that has lost its partitions has just read its successor's id.
        if not await self.app.commit(offsets, owners):
            return None
        self._writer = TransactionalWriter(self._log.cluster, self.stage.input)
        await self._writer.start()
        for owner in filter(None, set(owners.values())):
            await transactions.fence(self._log.cluster, owner)
        return offsets if await self._commit(offsets) else None

    async def _run_batches(self, generation: Generation) -> None:
        """Run batches for as long as the generation lasts."""
        self.rewind = True
        rewound_at = 0.0
        while self.app.generation == generation:
            # Not for each gap: all that was fetched before a seek has one.
            if self.rewind and time.monotonic() - rewound_at > TICK_SECONDS:
                self.rewind = False
                rewound_at = time.monotonic()
                await self.app.seek(self.positions)
            taken = await self.app.take(self.stage.batch_bytes, pacing.until_next(TICK_SECONDS))
            await self._step(generation, taken)

    async def _step(self, generation: Generation, taken: Sequence[Fetched]) -> None:
        """Compute and save one batch for every partition."""
        batches, positions = await self._in_order(taken)
        if self.app.generation != generation:
            return
        # In a task of its own, so that a rebalance need not wait for the model server.
        self._computing = asyncio.create_task(self._compute(batches, positions))
        await asyncio.wait([self._computing])
        if self._computing.cancelled():
            return
        entries = self._computing.result()
        if not entries and positions == self.positions:
            return
        if await self._save(generation, entries, positions) and entries:
            self._failed_in = None
            times = [message.time for batch in batches.values() for message in batch]
            outputs = (output for entry in entries.values() for output in entry.outputs)
            metrics.count_batch(self.stage.input, times, outputs)

    async def _in_order(
        self, taken: Sequence[Fetched]
    ) -> tuple[dict[int, list[Message]], dict[int, int]]:
        """Return each partition's next messages, with none skipped, and the offsets after them."""
        batches: dict[int, list[Message]] = defaultdict(list)
        positions = dict(self.positions)
        gaps = []
        for item in taken:
            position = positions.get(item.partition)
            if position is None or item.end <= position:
                continue
            if item.start > position:
                self.rewind = True
                continue
            gap = range(position, item.message.origin.offset if item.message else item.end)
            if gap:
                gaps.append((item.partition, gap))
            if item.message:
                batches[item.partition].append(item.message)
            positions[item.partition] = item.end
        if gaps:
            await self._report_expired(gaps)
        return batches, positions

    async def _report_expired(self, gaps: Sequence[tuple[int, range]]) -> None:
        """Report the gaps that retention made. Any other gap holds only transaction markers."""
        firsts = await self._log.first_offsets(self.stage.input)
        for partition, gap in gaps:
            if firsts[partition] > gap.start:
                end = min(gap.stop, firsts[partition])
                loss = loss_log.Loss.expired(self.stage.input, partition, gap.start, end)
                await loss_log.report(self._log, loss)

    async def _compute(
        self, batches: Mapping[int, list[Message]], positions: Mapping[int, int]
    ) -> dict[int, journal.Entry]:
        """Run the stage on all partitions at once, and return those with something to save."""
        entries = await asyncio.gather(
            *(
                self._entry(partition, batches.get(partition, []), offset)
                for partition, offset in positions.items()
            )
        )
        return {
            partition: entry for partition, entry in zip(positions, entries, strict=True) if entry
        }

    async def _entry(
        self, partition: int, batch: list[Message], next_offset: int
    ) -> journal.Entry | None:
        """Run the stage on one partition's batch. Returns None if there is nothing to save."""
        decoded: list[messages.Internal] = []
        letters = []
        for message in batch:
            try:
                decoded += messages.unpack(message.value or b"")
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                letters.append(dead_letter(self.stage.input, message, f"not Tagwell's: {error}"))
        state = State(self.app.store(partition))
        outputs = await self.stage.process(decoded, state, datetime.now(UTC))
        if not batch and not state.changes:
            return None
        if batch:
            state.changes |= recreated_input.remember(batch[-1])
        return journal.new_entry(next_offset, state.changes, outputs + letters)

    async def _save(
        self,
        generation: Generation,
        entries: Mapping[int, journal.Entry],
        positions: dict[int, int],
    ) -> bool:
        """Save a batch. Returns False, having written nothing, if the group has moved on.

        1. Commit the state changes and the journal, in one transaction.
        2. Publish the outputs and close the journal, in another.
        3. Bring the local stores up to date, and purge them of a forgotten person.
        4. Commit the input.
        """
        async with self._saving:
            if self.app.generation != generation:
                return False

            offsets = await self._write(
                {partition: self._records(entry.opening) for partition, entry in entries.items()}
            )

            offsets |= await self._write(
                {
                    partition: entry.outputs + self._records(entry.closing)
                    for partition, entry in entries.items()
                }
            )

            for partition, entry in entries.items():
                self.app.store(partition).apply(entry.opening | entry.closing, offsets[partition])
            for store in map(self.app.store, positions):
                if store.needs_purge:
                    delete_idle_copies(self._folder, self.stage.input)
                    await store.purge()
                    # Large stores take long, and the watchdog must see progress.
                    self.app.recovered += 1

            await self._commit(positions)
            self.positions = positions
            return True

    def _records(self, changes: Changes) -> list[Output]:
        """Turn state changes into messages for the changelog."""
        return [
            Output(self._changelog, key, value, Route.SAME_PARTITION)
            for key, value in changes.items()
        ]

    async def _write(self, outputs: Mapping[int, list[Output]]) -> dict[int, int]:
        """Write one transaction, and return the last offset of each changelog partition in it."""
        if not any(outputs.values()):
            return {}
        assert self._writer
        offsets = await self._writer.write(outputs)
        return {
            partition: last
            for (stream, partition), last in offsets.items()
            if stream == self._changelog
        }

    async def _commit(self, offsets: Mapping[int, int]) -> bool:
        """Commit input offsets, naming this worker's transactional id as their owner."""
        if not offsets:
            return True
        assert self._writer
        return await self.app.commit(offsets, dict.fromkeys(offsets, self._writer.id))

    async def _drop_batch(self) -> None:
        """Prepare for a rebalance: cancel a batch being computed, and await one being saved."""
        if self._computing:
            self._computing.cancel()
        async with self._saving:
            pass

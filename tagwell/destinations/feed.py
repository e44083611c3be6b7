"""Delivers one stream to one destination: in order, at least once, and with backoff."""

import asyncio
import logging
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from datetime import UTC, datetime, timedelta

from tagwell.destinations import metrics, positions
from tagwell.destinations.positions import Failure, MissedEvents, Offsets, Position
from tagwell.destinations.settings import Destination
from tagwell.destinations.sink import DeliveryError, Sink, message_id
from tagwell.destinations.withdrawals import Withdrawals
from tagwell_core.errors import TagwellError
from tagwell_streams.log import MESSAGE_OVERHEAD_BYTES, Log, Message
from tagwell_streams.topics import TOMBSTONE_DAYS, TOPICS

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.5
HEARTBEAT = timedelta(seconds=30)
MIN_BACKOFF_SECONDS = 0.05
BACKOFF_FACTOR = 1.5
"""With 2, the mean wait at a receiver that fails half its requests would be many seconds."""
MAX_BACKOFF_SECONDS = 300
QUICK_RETRY_SECONDS = 2
"""After a longer pause the batch is read again, so that nothing that has expired is sent."""
MISSED_KEPT = timedelta(days=30)
MAX_MISSED = 50


class Feed:
    """Moves a position forward. Only a failure of the log ends it."""

    def __init__(
        self,
        log: Log,
        destination: Destination,
        position: Position,
        open_sink: Callable[[], Sink],
        withdrawals: Withdrawals,
    ) -> None:
        self._log = log
        self._destination = destination
        self._position = position
        self._stream = position.stream
        self._labels = position.destination, position.stream
        self._open_sink = open_sink
        self._withdrawals = withdrawals
        self._due = position.not_before or _now()
        self._backoff = MIN_BACKOFF_SECONDS
        self._logged_error: str | None = None

    async def run(self) -> None:
        """Deliver until cancelled."""
        position = self._position
        try:
            await self._save()
            while True:
                started = _now()
                ends = await self._log.end_offsets(self._stream)
                has_backlog = started >= self._due and await self._step(started, ends)
                if not position.waiting(ends):
                    position.caught_up_at = started
                if position.active_at is None or _now() - position.active_at > HEARTBEAT:
                    await self._save()
                metrics.show(position, position.waiting(ends))
                await asyncio.sleep(0 if has_backlog else POLL_SECONDS)
        finally:
            metrics.stand_by(position)

    async def _step(self, started: datetime, ends: Offsets) -> bool:
        """Try to deliver the next batch. Returns whether another should follow at once."""
        position = self._position
        await self._restart_if_reset(ends)
        try:
            with _as_delivery_error():
                sink = self._open_sink()
            if not position.waiting(ends):
                if position.failure:
                    await self._succeed()
                return False
            await self._deliver_batch(sink, ends)
        except DeliveryError as error:
            await self._fail(error)
        if position.failure:
            if position.failure.error != self._logged_error:
                self._logged_error = position.failure.error
                logger.warning("%s can't take %s: %s", *self._labels, self._logged_error)
            return False
        if position.waiting(ends):
            return True
        self._due = started + timedelta(seconds=sink.flush_seconds)
        return False

    async def _deliver_batch(self, sink: Sink, ends: Offsets) -> None:
        position = self._position
        batch_id = position.batch_id
        messages, reached = await self._read(ends, sink.max_batch_bytes)
        await self._report_missed(messages)
        with _as_delivery_error():
            claimed = await sink.claim(self._stream, batch_id, reached)
        if claimed != reached:
            ends = await self._log.end_offsets(self._stream)
            if any(end > ends.get(part, 0) for part, end in claimed.items()):
                # The log was restored from a backup, so the claim is about other messages.
                position.renew_epoch()
                await self._save()
                return
            messages, _ = await self._read(claimed, None)
        if sink.one_at_a_time:
            for message in messages:
                if not await self._send(sink, batch_id, [message]):
                    return
                position.offsets[message.origin.partition] = message.origin.offset + 1
                await self._succeed()
                metrics.show(position, position.waiting(ends))
        elif not await self._send(sink, batch_id, messages):
            return
        position.offsets |= claimed
        await self._succeed()

    async def _read(self, ends: Offsets, max_bytes: int | None) -> tuple[list[Message], Offsets]:
        """Read from the position up to `ends` or `max_bytes`. Returns the offsets reached too."""
        reached = dict(self._position.offsets)
        messages = []
        size = 0
        read = self._log.read_committed(self._stream, self._position.offsets, ends)
        async with aclosing(read):
            async for message in read:
                messages.append(message)
                reached[message.origin.partition] = message.origin.offset + 1
                size += len(message.value or b"") + MESSAGE_OVERHEAD_BYTES
                if max_bytes is not None and size >= max_bytes:
                    return messages, reached
        return messages, ends

    async def _send(self, sink: Sink, batch_id: str, messages: Sequence[Message]) -> bool:
        """Send what may be sent, retrying while the pauses are short. Returns False if not sent."""
        position = self._position
        skipped = self._destination.skip
        while True:
            allowed = await self._withdrawals.allowed(self._stream, messages)
            event = None
            try:
                with _as_delivery_error():
                    if skipped:
                        allowed = [one for one in allowed if message_id(one) not in skipped]
                    if allowed:
                        event = message_id(allowed[0]) if sink.one_at_a_time else None
                        await sink.send(self._stream, batch_id, allowed)
                        position.delivered_at = _now()
                break
            except DeliveryError as error:
                pause = await self._fail(error, event)
                if pause > QUICK_RETRY_SECONDS:
                    return False
                await asyncio.sleep(pause)
        position.delivered += len(allowed)
        position.withheld += len(messages) - len(allowed)
        metrics.EVENTS.labels(*self._labels, "delivered").inc(len(allowed))
        metrics.EVENTS.labels(*self._labels, "withheld").inc(len(messages) - len(allowed))
        return True

    async def _fail(self, error: DeliveryError, event: str | None = None) -> float:
        """Record a failed attempt, and return the seconds until the next."""
        position = self._position
        now = _now()
        since = position.failure.since if position.failure else now
        position.failure = Failure(since, str(error), event)
        pause = max(self._backoff * random.uniform(0.8, 1), error.retry_after or 0)
        self._backoff = min(self._backoff * BACKOFF_FACTOR, MAX_BACKOFF_SECONDS)
        self._due = now + timedelta(seconds=pause)
        position.not_before = now + timedelta(seconds=error.retry_after or 0)
        metrics.FAILURES.labels(*self._labels).inc()
        metrics.FAILING.labels(*self._labels).set(1)
        await self._save()
        return pause

    async def _succeed(self) -> None:
        if self._logged_error:
            logger.info("%s takes %s again.", *self._labels)
        self._logged_error = None
        self._backoff = MIN_BACKOFF_SECONDS
        self._position.failure = None
        self._position.not_before = None
        await self._save()

    async def _restart_if_reset(self, ends: Offsets) -> None:
        """Go back to the start of each partition that now ends before the position."""
        position = self._position
        for partition, offset in position.offsets.items():
            if offset > ends.get(partition, 0):
                position.offsets[partition] = 0
                position.renew_epoch()
                await self._report(MissedEvents(self._stream, "reset", _now(), partition, offset))

    async def _report_missed(self, messages: Sequence[Message]) -> None:
        """Report what the log removed before this batch was read.

        The position stays, so that a batch that was claimed before a crash keeps its id.
        """
        position = self._position
        now = _now()
        if TOPICS[self._stream].compacted:
            overdue = now - position.caught_up_at > timedelta(days=TOMBSTONE_DAYS)
            if overdue and not any(known.at > position.caught_up_at for known in position.missed):
                await self._report(MissedEvents(self._stream, "compaction", now))
            return
        firsts = await self._log.first_offsets(self._stream)
        for message in messages:
            part = message.origin.partition
            firsts[part] = min(firsts[part], message.origin.offset)
        for partition, first in firsts.items():
            start = position.offsets.get(partition, 0)
            if first > start:
                count = first - start
                gap = MissedEvents(self._stream, "retention", now, partition, start, count)
                if str(gap) not in map(str, position.missed):
                    await self._report(gap)

    async def _report(self, missed: MissedEvents) -> None:
        """Log and store a loss. It replaces a smaller one that starts at the same offset."""
        logger.error("%s: %s", self._destination.name, missed)
        place = missed.cause, missed.partition, missed.start
        known = self._position.missed
        others = [one for one in known if (one.cause, one.partition, one.start) != place]
        self._position.missed = [*others, missed][-MAX_MISSED:]
        await self._save()

    async def _save(self) -> None:
        position = self._position
        now = _now()
        position.active_at = now
        position.missed = [missed for missed in position.missed if now - missed.at < MISSED_KEPT]
        await positions.save(self._log, position)


@contextmanager
def _as_delivery_error() -> Iterator[None]:
    """Keep any failure of a sink from stopping the other destinations, or showing a secret."""
    try:
        yield
    except DeliveryError:
        raise
    except TagwellError as error:
        raise DeliveryError(str(error)) from None
    except Exception as error:
        raise DeliveryError(f"Delivery failed with {type(error).__name__}.") from None


def _now() -> datetime:
    return datetime.now(UTC)

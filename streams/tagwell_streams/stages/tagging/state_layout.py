"""Says how the tagging stage's state is split among partitions."""

from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from tagwell_streams.stages import erasure
from tagwell_streams.stages.partitioning import Partitioner, PlacedEntry, StateLayout
from tagwell_streams.stages.tagging import (
    account_assignments,
    account_sweep,
    claims,
    correction_sweep,
    corrections,
    page_moves,
    records,
    registrants,
    reinference_sweep,
    update_order,
)
from tagwell_streams.stages.tagging.reinference_sweep import SweepState


class TaggingLayout(StateLayout):
    """Places each record in its partition, and gives every partition a sweep state of its own."""

    def split(
        self, entries: Iterable[tuple[bytes, bytes]], partitioner: Partitioner
    ) -> Iterator[PlacedEntry]:
        sweep = None
        epochs = [Counter[int]() for _ in range(partitioner.count)]
        for key, value in entries:
            if key.decode() == reinference_sweep.KEY:
                sweep = msgspec.json.decode(value, type=SweepState)
            # A stage with no waiting messages has no correction sweep in progress, and each
            # partition scans its own keys.
            elif key.decode() not in (correction_sweep.KEY, page_moves.KEY, account_sweep.KEY):
                for entry in super().split([(key, value)], partitioner):
                    yield entry
                    if key.startswith(records.HEADS.encode()):
                        head = msgspec.json.decode(value, type=records.Head)
                        epochs[entry.partition][head.epoch] += head.content is not None
        if sweep is None:
            return
        for partition, records_by_epoch in enumerate(epochs):
            total = records_by_epoch.total()
            stale = total - records_by_epoch[sweep.epoch]
            share = SweepState(models=sweep.models, epoch=sweep.epoch, records=total, stale=stale)
            yield PlacedEntry(partition, reinference_sweep.KEY.encode(), msgspec.json.encode(share))

    def is_record(self, key: bytes) -> bool:
        return key.startswith(records.BODIES.encode())


STATE_LAYOUT = TaggingLayout(
    {
        **records.KEY_OWNERS,
        **update_order.KEY_OWNERS,
        **registrants.KEY_OWNERS,
        **claims.KEY_OWNERS,
        **account_assignments.KEY_OWNERS,
        **corrections.KEY_OWNERS,
        **erasure.KEY_OWNERS,
    }
)

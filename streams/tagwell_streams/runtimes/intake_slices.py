"""Runs intake over a batch in slices, so that a runtime saves slow work as it goes."""

import time
from collections.abc import AsyncIterator, Sequence

from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message, Output
from tagwell_streams.stages.base import MAX_BATCH_BYTES

SLICE_SECONDS = 2.0


async def intake_slices(
    intake: Intake, stream: str, batch: Sequence[Message]
) -> AsyncIterator[tuple[Sequence[Message], list[Output]]]:
    """Yield consecutive parts of the batch, each with its outputs. An empty batch is one part."""
    start = 0
    while True:
        deadline = time.monotonic() + SLICE_SECONDS
        outputs: list[Output] = []
        size = 0
        end = start
        for message in batch[start:]:
            accepted = await intake.process(stream, [message])
            outputs += accepted
            size += sum(len(output.value or b"") for output in accepted)
            end += 1
            if size >= MAX_BATCH_BYTES or time.monotonic() >= deadline:
                break
        yield batch[start:end], outputs
        if end == len(batch):
            return
        start = end

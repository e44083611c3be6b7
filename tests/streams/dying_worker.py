"""A worker that kills itself at a chosen point in saving a batch to Kafka."""

import os
import signal
import sys

from streams.kafka.log import KafkaLog
from tagwell.cli import main

STEPS = {
    "within the journal": lambda output: output.key == b"journal",
    "within the state": lambda output: output.key.startswith(b"head/"),
    "before the outputs": lambda output: output.stream.startswith("events."),
    "within the outputs": lambda output: output.stream == "companies.enriched",
    "after the outputs": lambda output: b'"parts":0' in (output.value or b""),
}


def die_at(step):
    send = KafkaLog.send

    async def send_until_the_step(self, outputs, partition=None):
        deliveries = []
        for output in outputs:
            if partition is not None and step(output):
                await self._producer.flush()
                os.kill(os.getpid(), signal.SIGKILL)
            deliveries += await send(self, [output], partition)
        return deliveries

    KafkaLog.send = send_until_the_step


if __name__ == "__main__":
    die_at(STEPS[sys.argv.pop()])
    main()

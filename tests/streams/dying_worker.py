"""A worker that kills itself at a chosen point in saving a batch to Kafka."""

import os
import signal
import sys

from streams.kafka.writer import Writer
from streams.topics import STAGE_INPUTS
from tagwell.cli import main

STEPS = {
    "within the journal": lambda output: output.key == b"journal",
    "within the state": lambda output: output.key.startswith(b"head/"),
    "before the outputs": lambda output: output.stream.startswith("events."),
    "within the outputs": lambda output: output.stream == "companies.enriched",
    "after the outputs": lambda output: b'"parts":0' in (output.value or b""),
}


def die_at(step):
    write = Writer.write

    async def write_until_the_step(self, outputs):
        for source, own in outputs.items():
            # Intake writes only to the stages' inputs.
            for n, output in enumerate(own):
                if output.stream not in STAGE_INPUTS and step(output):
                    await write(self, {source: own[:n]})
                    os.kill(os.getpid(), signal.SIGKILL)
        return await write(self, outputs)

    Writer.write = write_until_the_step


if __name__ == "__main__":
    die_at(STEPS[sys.argv.pop()])
    main()

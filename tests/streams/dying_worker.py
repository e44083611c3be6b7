"""A worker that kills itself at a chosen point in saving a batch to Kafka."""

import asyncio
import os
import signal
import sys
from dataclasses import replace

from tagwell.cli.app import main
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.runner import Runner
from tagwell_streams.runtimes.kafka.writer import Writer
from tagwell_streams.topics import STAGE_INPUTS

WRITES = {
    "within the journal": lambda output: output.key == b"journal",
    "within the state": lambda output: output.key.startswith(b"head/"),
    "before the outputs": lambda output: output.stream.startswith("events."),
    "within the outputs": lambda output: output.stream.endswith(".enriched"),
    "after the outputs": lambda output: b'"parts":0' in (output.value or b""),
}
STEPS = [*WRITES, "before the commit", "before intake's commit"]
WRONG_ORDERS = ["intake commits before its output", "a stage commits before its output"]
"""Bugs on purpose, which a checker must find."""


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_at_write(step):
    write = Writer.write

    async def write_until_the_step(self, outputs):
        for source, own in outputs.items():
            for n, output in enumerate(own):
                # These two are what intake writes.
                if output.stream not in (*STAGE_INPUTS, "dead-letters") and step(output):
                    await write(self, {source: own[:n]})
                    die()
        return await write(self, outputs)

    Writer.write = write_until_the_step


def die_before_the_commit():
    commit, calls = Runner._commit, []

    async def commit_only_old_offsets(self, partitions):
        if self in calls:
            die()
        calls.append(self)
        return await commit(self, partitions)

    Runner._commit = commit_only_old_offsets


def die_between_commit_and_output():
    save = Runner._save

    async def save_all_but_the_outputs(self, generation, entries):
        if not any(entry.outputs for entry in entries.values()):
            return await save(self, generation, entries)
        await save(self, generation, {n: replace(x, outputs=[]) for n, x in entries.items()})
        die()

    Runner._save = save_all_but_the_outputs


def die_in_intake(*, committing):
    """Intake appends a batch's outputs, commits it, and appends the next batch's."""
    append, skipped = KafkaLog.append, set()

    async def append_and_die(self, outputs):
        if (stream := asyncio.current_task()) in skipped:
            die()
        if outputs and committing:
            return skipped.add(stream)
        await append(self, outputs)
        if outputs:
            die()

    KafkaLog.append = append_and_die


if __name__ == "__main__":
    if (step := sys.argv.pop()) in WRITES:
        die_at_write(WRITES[step])
    elif step == "before the commit":
        die_before_the_commit()
    elif step == WRONG_ORDERS[1]:
        die_between_commit_and_output()
    else:
        die_in_intake(committing=step == WRONG_ORDERS[0])
    main()

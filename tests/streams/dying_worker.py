"""A worker that kills or freezes itself at a chosen point in saving a batch to Kafka.

A trap is a file in the home folder, so it can be set while the worker runs. It springs once.
"""

import asyncio
import json
import os
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tagwell.cli.app import main
from tagwell_streams.runtimes.kafka import transactions
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.runner import Runner
from tagwell_streams.runtimes.kafka.writer import Writer
from tagwell_streams.topics import changelog, internal

PROGRAM = [sys.executable, __file__]
WRITES = {
    "before the state": ("state", 0),
    "within the state": ("state", 0.5),
    "before the state's commit": ("state", 1),
    "before the outputs": ("outputs", 0),
    "within the outputs": ("outputs", 0.5),
    "before the outputs' commit": ("outputs", 1),
}
"""Each step's transaction, and the share of its messages that is written first."""
BEFORE_COMMIT = "before the input's commit"
IN_INTAKE = ["before intake's output", "before intake's commit"]
IN_TAKEOVER = ["after reading the last owner", "before fencing the last owner"]
STEPS = [*WRITES, BEFORE_COMMIT, *IN_INTAKE, *IN_TAKEOVER]
WRONG_ORDERS = ["intake commits before its output", "a stage commits before its output"]
"""Bugs on purpose, which a checker must find."""


def set_trap(home, how, step, stream):
    """The first worker to reach the step with a batch of this stream sends itself the signal."""
    (home / "caught").unlink(missing_ok=True)
    (home / "trap.new").write_text(json.dumps([how, step, stream]))
    (home / "trap.new").rename(home / "trap")


def caught(home):
    """The id of the process that has sprung the trap, or None."""
    return int((home / "caught").readlink().name) if (home / "caught").is_symlink() else None


class Trap:
    def __init__(self):
        self.home = Path(os.environ["TAGWELL_HOME"])
        self.how, self.step, self.stream = None, None, None
        with suppress(FileNotFoundError):
            self.how, self.step, self.stream = json.loads((self.home / "trap").read_text())

    def spring(self):
        with suppress(FileNotFoundError):
            (self.home / "trap").unlink()
            (self.home / "caught").symlink_to(str(os.getpid()))
            os.kill(os.getpid(), self.how)


def transaction_of(outputs, stream):
    """Which of a batch's two transactions these are, if the batch is of this stream."""
    place = changelog(internal(stream)), b"journal/0"
    parts = [x.value for own in outputs.values() for x in own if (x.stream, x.key) == place]
    return parts and ("state" if parts[0] else "outputs")


def trap_writes():
    write = Writer.write

    async def write_some(self, pairs):
        outputs = defaultdict(list)
        for source, output in pairs:
            outputs[source].append(output)
        return await write(self, outputs)

    async def write_around_the_trap(self, outputs):
        trap = Trap()
        if trap.step not in WRITES or WRITES[trap.step][0] != transaction_of(outputs, trap.stream):
            return await write(self, outputs)
        pairs = [(source, output) for source, own in outputs.items() for output in own]
        count = round(len(pairs) * WRITES[trap.step][1])
        offsets = await write_some(self, pairs[:count])
        trap.spring()
        return offsets | await write_some(self, pairs[count:])

    Writer.write = write_around_the_trap


def trap_the_runner():
    commit, save, fence = Runner._commit, Runner._save, transactions.fence
    committed = KafkaLog.committed

    async def commit_after_the_trap(self, offsets):
        trap = Trap()
        if trap.step == BEFORE_COMMIT and self.stage.input == internal(trap.stream):
            trap.spring()
        return await commit(self, offsets)

    async def save_or_drop_the_outputs(self, generation, entries, positions):
        trap = Trap()
        if trap.step != WRONG_ORDERS[1] or not any(x.outputs for x in entries.values()):
            return await save(self, generation, entries, positions)
        bare = {n: replace(entry, outputs=[]) for n, entry in entries.items()}
        await save(self, generation, bare, positions)
        trap.spring()

    async def read_owners_before_the_trap(self, stream):
        found, trap = await committed(self, stream), Trap()
        # The watchdog reads them too.
        claiming = sys._getframe(1).f_code.co_name == "_claim"
        if claiming and trap.step == IN_TAKEOVER[0] and stream == internal(trap.stream):
            trap.spring()
        return found

    async def fence_after_the_trap(cluster, transactional_id):
        trap = Trap()
        if trap.step == IN_TAKEOVER[1] and internal(trap.stream) in transactional_id:
            trap.spring()
        await fence(cluster, transactional_id)

    Runner._commit = commit_after_the_trap
    Runner._save = save_or_drop_the_outputs
    KafkaLog.committed = read_owners_before_the_trap
    transactions.fence = fence_after_the_trap


def trap_intake():
    """Intake appends a batch's outputs, commits it, and appends the next batch's."""
    append, skipped = KafkaLog.append, set()

    async def append_around_the_trap(self, outputs):
        trap, task = Trap(), asyncio.current_task()
        wanted = trap.step and any(x.stream == internal(trap.stream) for x in outputs)
        if task in skipped or (wanted and trap.step == IN_INTAKE[0]):
            trap.spring()
        if wanted and trap.step == WRONG_ORDERS[0]:
            return skipped.add(task)
        await append(self, outputs)
        if wanted and trap.step == IN_INTAKE[1]:
            trap.spring()

    KafkaLog.append = append_around_the_trap


if __name__ == "__main__":
    trap_writes()
    trap_the_runner()
    trap_intake()
    main()

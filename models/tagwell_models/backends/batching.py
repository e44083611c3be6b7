"""Runs the sequences of all waiting callers together, in padded batches of similar length."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from tagwell_models.arrays import DeviceArray, Ints
from tagwell_models.backends.interface import Backend
from tagwell_models.backends.sequences import TokenSequences

MAX_BATCH_TOKENS = 65_536
"""A batch is priced as its padded length times its rows."""
MIN_BATCH_TOKENS = 4096
"""A smaller batch takes a GPU as long, so shorter sequences ride along in it."""


class PaddedBatch(NamedTuple):
    members: Ints
    """The indexes of its sequences. There may be fewer than `rows`."""
    rows: int
    length: int


class _Job(NamedTuple):
    sequences: TokenSequences
    result: Future[DeviceArray]


class Batcher:
    """The first caller to find the backend free runs all that is waiting, for every caller."""

    batches = True

    def __init__(self, backend: Backend, max_length: int) -> None:
        self.ops = backend.ops
        self._backend = backend
        self._max_length = max_length
        self._waiting: list[_Job] = []
        self._busy = False
        self._changed = threading.Condition()

    def run(self, sequences: TokenSequences) -> DeviceArray:
        job = _Job(sequences, Future())
        with self._changed:
            self._waiting.append(job)
            self._changed.wait_for(lambda: job.result.done() or not self._busy)
            if job.result.done():
                return job.result.result()
            self._busy = True
            jobs = self._waiting
            self._waiting = []
        try:
            self._run_together(jobs)
        finally:
            with self._changed:
                # After an interruption, another caller takes over the jobs that are left.
                self._waiting += [x for x in jobs if x is not job and not x.result.done()]
                self._busy = False
                self._changed.notify_all()
        return job.result.result()

    def _run_together(self, jobs: list[_Job]) -> None:
        try:
            outputs = self._forward(TokenSequences.concatenate([job.sequences for job in jobs]))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].result.set_exception(error)
                return
            # One caller's sequences must not make another's fail.
            for job in jobs:
                self._run_together([job])
            return
        start = 0
        for job in jobs:
            end = start + len(job.sequences.ids)
            job.result.set_result(outputs[start:end])
            start = end

    def _forward(self, sequences: TokenSequences) -> DeviceArray:
        # Padding is read from, and written to, one spare position after the last token.
        spare = len(sequences.ids)
        ids = np.append(sequences.ids, 0)
        outputs = None
        for members, rows, length in plan_batches(sequences.lengths, self._max_length):
            steps = np.arange(length)
            positions = np.full((rows, length), spare)
            np.copyto(
                positions[: len(members)],
                sequences.starts[members, None] + steps,
                where=steps < sequences.lengths[members, None],
            )
            attention_mask = positions != spare
            # Attention over nothing is NaN, so a row with no sequence keeps one token.
            attention_mask[:, 0] = True
            hidden = self._backend.forward(ids[positions], attention_mask)
            if outputs is None:
                shape = (spare + 1, hidden.shape[-1])
                outputs = self.ops.xp.empty(shape, dtype=hidden.dtype, device=hidden.device)
            outputs[self.ops.to_device(positions)] = hidden
        return outputs


def plan_batches(lengths: Ints, max_length: int) -> Iterator[PaddedBatch]:
    """Group sequences by length, the longest first.

    Rows and lengths are rounded up to a few sizes, so that a backend can keep what it prepared for
    each shape.
    """
    order = np.argsort(-lengths, kind="stable")
    padded = np.minimum(_round_up(lengths[order]), max_length)
    while len(order):
        length = int(padded[0])
        wanted = max(int(np.count_nonzero(padded == length)), MIN_BATCH_TOKENS // length)
        wanted = min(wanted, len(order))
        rows = min(1 << (wanted - 1).bit_length(), MAX_BATCH_TOKENS // length)
        yield PaddedBatch(order[:rows], rows, length)
        order = order[rows:]
        padded = padded[rows:]


def _round_up(lengths: Ints) -> Ints:
    """Round to 8, 16, 24 … 64, and from there to four sizes for each doubling."""
    step = np.maximum(8, 2 ** np.ceil(np.log2(lengths)).astype(np.int64) // 8)
    rounded: Ints = -(-lengths // step) * step
    return rounded

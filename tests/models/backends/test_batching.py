import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagwell_models.arrays import NumpyOps
from tagwell_models.backends.batching import MAX_BATCH_TOKENS, Batcher, plan_batches
from tagwell_models.backends.sequences import TokenSequences
from tests.stack import wait_for

SEQUENCES = st.lists(st.lists(st.integers(1, 99), max_size=40), min_size=1, max_size=30)


class SumBackend:
    """Gives each token its own id, and the sum of the ids that it may attend to."""

    ops = NumpyOps()

    def __init__(self):
        self.batches = []
        self.gate = threading.Event()
        self.gate.set()

    def forward(self, input_ids, attention_mask):
        self.batches.append(set(input_ids[attention_mask].tolist()) - {0})
        self.gate.wait()
        if 666 in input_ids:
            raise RuntimeError("crashed")
        sums = (input_ids * attention_mask).sum(axis=1, keepdims=True)
        return np.stack(np.broadcast_arrays(input_ids, sums), axis=-1)


@given(SEQUENCES)
def test_each_token_gets_its_own_row_and_sees_only_its_own_sequence(sequences):
    found = Batcher(SumBackend(), 42).run(TokenSequences.of(sequences).wrap([101], [102]))
    wrapped = [[101, *ids, 102] for ids in sequences]
    assert found.tolist() == [[token, sum(ids)] for ids in wrapped for token in ids]


@given(SEQUENCES, st.integers(1, 12))
def test_windows_are_even_and_lose_no_token(sequences, size):
    windows, counts = TokenSequences.of(sequences).windows(size)
    remaining = iter(windows.to_lists())
    for ids, count in zip(sequences, counts, strict=True):
        own = [next(remaining) for _ in range(count)]
        assert [token for window in own for token in window] == ids
        assert count == max(1, -(-len(ids) // size))
        assert max(map(len, own)) - min(map(len, own)) <= 1


def test_batches_fit_the_budget_in_few_shapes_with_little_padding():
    lengths = np.random.default_rng(0).integers(3, 501, 20_000)
    batches = list(plan_batches(lengths, 500))
    assert sorted(np.concatenate([x.members for x in batches])) == list(range(len(lengths)))
    assert all(lengths[x.members].max() <= x.length <= 500 for x in batches)
    assert max(x.rows * x.length for x in batches) <= MAX_BATCH_TOKENS
    assert sum(x.rows * x.length for x in batches) < 1.2 * lengths.sum()
    assert len({x.length for x in batches}) <= 20


@pytest.mark.parametrize("last", [4, 666])
def test_waiting_callers_share_one_forward_pass_but_no_failure(last):
    backend = SumBackend()
    batcher = Batcher(backend, 16)
    backend.gate.clear()
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(batcher.run, TokenSequences.of([[1]]))]
        wait_for(lambda: backend.batches)
        calls += [pool.submit(batcher.run, TokenSequences.of([[n, n]])) for n in (2, 3, last)]
        wait_for(lambda: len(batcher._waiting) == 3)
        backend.gate.set()
    assert backend.batches[:2] == [{1}, {2, 3, last}]
    assert [call.result()[0].tolist() for call in calls[:3]] == [[1, 1], [2, 4], [3, 6]]
    assert bool(calls[3].exception()) == (last == 666)
    assert batcher.run(TokenSequences.of([[5]])).tolist() == [[5, 5]]

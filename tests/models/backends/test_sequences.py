import numpy as np
import pytest

from tagwell_models.backends.sequences import TokenSequences


def passages(ids):
    found, [count] = TokenSequences.of([ids]).passages(128)
    assert count == len(found)
    return [tuple(passage) for passage in found.to_lists()]


@pytest.mark.parametrize("ids", [[], [7] * 128, [7] * 129, [7] * 4000, list(range(4000))])
def test_passages_hold_every_token_in_order_and_fit(ids):
    found = passages(ids)
    assert [token for passage in found for token in passage] == ids
    assert all(min(len(ids), 42) <= len(passage) <= 128 for passage in found)


def test_an_edit_leaves_most_passages_as_they_were():
    rng = np.random.default_rng(0)
    changed = []
    for _ in range(50):
        page = rng.integers(1000, 30_000, 1500).tolist()
        at = rng.integers(0, 1400)
        edited = passages([*page[:at], 5, 6, 7, 8, 9, *page[at:]])
        changed.append(len(set(edited) - set(passages(page))) / len(edited))
    assert np.mean(changed) < 0.12

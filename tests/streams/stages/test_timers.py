from datetime import timedelta

from tagwell_streams.stages.base import State
from tagwell_streams.stages.timers import MAX_DUE, Timers
from tests.streams.fakes import NOW, DictStore


def test_keys_come_once_in_order_and_neither_a_batch_nor_a_stored_value_grows_with_them():
    state = State(DictStore())
    keys = [f"{n:08}" for n in range(3 * MAX_DUE + 7)]
    Timers(state, "t").add(NOW, keys[:10])
    Timers(state, "t").add(NOW, keys[10:])
    Timers(state, "t").add(NOW + timedelta(seconds=1), ["later"])
    assert max(map(len, state.changes.values())) < 12 * MAX_DUE

    batches = [Timers(state, "t").take_due(NOW) for _ in range(5)]
    assert list(map(len, batches)) == [MAX_DUE, MAX_DUE, MAX_DUE, 7, 0]
    assert [key for batch in batches for key in batch] == keys

import os

import pytest

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Output
from tagwell_streams.runtimes.kafka import journal
from tests.streams.fakes import DictStore


def test_after_any_prefix_of_its_writes_a_batch_is_absent_or_can_be_finished():
    changes = {b"new": b"1", b"old": None}
    outputs = [Output("events.topics", b"key", os.urandom(2 * journal.PART_BYTES))]
    entry = journal.new_entry(5, changes, outputs)
    writes = [*entry.opening.items(), *entry.closing.items()]
    outcomes = set()

    for count in range(len(writes) + 1):
        store = DictStore({b"old": b"0"})
        for key, value in writes[:count]:
            store.apply({key: value})
        published = count > len(entry.opening)
        if unfinished := journal.unfinished_entry(store):
            assert unfinished.outputs == outputs
            store.apply(unfinished.opening | unfinished.closing)
            published = True
        state = {key: value for key, value in store.items() if not key.startswith(b"journal")}
        outcomes.add((journal.read_mark(store).next_offset, tuple(state), published))

    assert outcomes == {(0, (b"old",), False), (5, (b"new",), True)}


def test_state_of_a_newer_format_is_refused():
    with pytest.raises(TagwellError, match="format 2"):
        journal.read_mark(DictStore({journal.MARK: b'{"format": 2}'}))

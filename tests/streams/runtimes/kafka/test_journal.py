import os

import msgspec
import pytest
from cramjam import zstd

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Output
from tagwell_streams.runtimes.kafka import journal
from tests.streams.fakes import DictStore

CHANGES = {b"new": b"1", b"old": None}
OUTPUTS = [Output("events.topics", b"key", os.urandom(2 * journal.PART_BYTES))]
FINISHED = {b"new": b"1", journal.MARK: b'{"format":2,"next_offset":5,"parts":0}'}


def test_a_batch_with_only_its_first_transaction_is_finished_from_the_journal():
    store = DictStore({b"old": b"0"})
    store.apply(journal.new_entry(5, CHANGES, OUTPUTS).opening)

    unfinished = journal.unfinished_entry(store)
    assert unfinished.outputs == OUTPUTS
    store.apply(unfinished.opening | unfinished.closing)
    assert store == FINISHED
    assert journal.unfinished_entry(store) is None


def test_a_batch_with_no_outputs_is_one_transaction():
    store, entry = DictStore({b"old": b"0"}), journal.new_entry(5, CHANGES, [])
    store.apply(entry.opening)
    assert (store, entry.closing) == (FINISHED, {})


def test_any_prefix_of_a_batch_written_without_transactions_is_absent_or_finished():
    writes = [
        (b"journal/0", bytes(zstd.compress(msgspec.msgpack.encode((CHANGES, OUTPUTS))))),
        (b"journal", b'{"format":1,"next_offset":5,"parts":1}'),
        *CHANGES.items(),
        (b"journal", b'{"format":1,"next_offset":5,"parts":0}'),
        (b"journal/0", None),
    ]
    for count in range(1, len(writes)):
        store = DictStore({b"old": b"0"})
        store.apply(dict(writes[:count]))

        unfinished = journal.unfinished_entry(store)
        store.apply(unfinished.opening | unfinished.closing)

        assert unfinished.outputs == (OUTPUTS if 2 <= count <= 4 else [])
        absent = {b"old": b"0", journal.MARK: b'{"format":2,"next_offset":0,"parts":0}'}
        assert store == (FINISHED if count >= 2 else absent)


def test_state_of_a_newer_format_is_refused():
    with pytest.raises(TagwellError, match="format 3"):
        journal.read_mark(DictStore({journal.MARK: b'{"format": 3}'}))

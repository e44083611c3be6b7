"""Empties the read store's write-ahead log, since erased rows stay on disk until then.

The need is recorded in the erasing transaction, so any process finishes what another left undone.
"""

from tagwell.audience.store import ReadStore

_ERASED_IN_CHANGE = "erased"


def note_erasure(store: ReadStore) -> None:
    """Record that personal data was deleted. Call it in the transaction that deletes it."""
    store.set_fact(_ERASED_IN_CHANGE, store.version.change)


def purge_erased(store: ReadStore) -> bool:
    """Remove erased rows from the files. Returns False if a running query is in the way."""
    change = store.get_fact(_ERASED_IN_CHANGE)
    if change is None:
        return True
    # A checkpoint that waits for a long query keeps every writer waiting too.
    timeout = store.one("PRAGMA busy_timeout")
    store.all("PRAGMA busy_timeout = 0")
    try:
        is_busy = store.one("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        store.all(f"PRAGMA busy_timeout = {timeout}")
    if not is_busy:
        store.execute("DELETE FROM facts WHERE name=? AND value=?", _ERASED_IN_CHANGE, change)
    return not is_busy

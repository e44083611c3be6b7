"""Opens a SQLite file that has a format version."""

import sqlite3
from pathlib import Path

from filelock import FileLock

from tagwell_core.errors import check_format


def open_versioned(path: Path, version: int, tables: str) -> sqlite3.Connection:
    """With no implicit transactions, for one thread at a time. A new file gets the tables."""
    with FileLock(path.with_suffix(".open.lock")):
        sql = sqlite3.connect(path, timeout=120, isolation_level=None, check_same_thread=False)
        if found := sql.execute("PRAGMA user_version").fetchone()[0]:
            check_format(found, version, str(path))
        else:
            sql.execute("PRAGMA journal_mode = WAL")
            sql.executescript(f"BEGIN; {tables} PRAGMA user_version = {version}; COMMIT;")
    # What is forgotten or has expired must not linger in the file's free pages.
    sql.execute("PRAGMA secure_delete = ON")
    return sql

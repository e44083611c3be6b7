"""Opens a SQLite file that has a format version."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from tagwell_core.errors import check_format


def open_versioned(
    path: Path, version: int, tables: str, upgrades: Mapping[int, str] | None = None
) -> sqlite3.Connection:
    """Open a database and check its format version. A new file gets the tables.

    `upgrades` has, for each older format, the statements that bring it to this one.
    The connection has no implicit transactions, and serves one thread at a time.
    """
    with FileLock(path.with_suffix(".open.lock")):
        connection = sqlite3.connect(
            path, timeout=120, isolation_level=None, check_same_thread=False
        )
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        script = {0: tables, **(upgrades or {})}.get(found)
        if script is None:
            check_format(found, version, str(path))
        else:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(f"BEGIN; {script} PRAGMA user_version = {version}; COMMIT;")
    # What is forgotten or has expired must not linger in the file's free pages.
    connection.execute("PRAGMA secure_delete = ON")
    return connection

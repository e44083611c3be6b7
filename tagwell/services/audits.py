"""Stores people's verdicts on random tags, and estimates each model's live precision from them.

A verdict has hashes and two counts, and so nothing of the record.
"""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import msgspec

from tagwell.config.home import Home
from tagwell_core.sqlite import open_versioned
from tagwell_trainers.evaluation.metrics import STANDARD_ERRORS_95, wilson_interval

FORMAT = 2
TABLES_OF_FORMAT_1 = """
CREATE TABLE verdicts (
    model TEXT, id TEXT, tagged INTEGER, correct INTEGER, PRIMARY KEY (model, id)
) WITHOUT ROWID;
"""
ADDED_IN_FORMAT_2 = "ALTER TABLE verdicts ADD COLUMN subject TEXT;"


class LivePrecision(msgspec.Struct, frozen=True):
    """The share of a model's audited labels that were right, with its 95% Wilson interval.

    The three shares are null until a record is audited.
    """

    model: str
    records: int = 0
    precision: float | None = None
    low: float | None = None
    high: float | None = None


def save_verdict(
    home: Home,
    task: str,
    model: str,
    tag_id: str,
    tagged: Collection[str],
    true: Collection[str],
    subject: str | None = None,
) -> None:
    """Store how many of a tag's labels are among the true ones, in place of an earlier verdict.

    `subject` is that of the correction which was sent with it. Undoing that withdraws the verdict.
    """
    with closing(_open(home, task)) as database:
        values = model, tag_id, len(set(tagged)), len(set(tagged) & set(true)), subject
        database.execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", values)


def withdraw_verdict(home: Home, task: str, model: str, tag_id: str) -> None:
    """Delete the verdict on a tag, if there is one."""
    with closing(_open(home, task)) as database:
        database.execute("DELETE FROM verdicts WHERE model=? AND id=?", (model, tag_id))


def withdraw_verdicts_on(home: Home, task: str, subject: str) -> None:
    """Delete the verdicts that were given together with a correction of this subject."""
    with closing(_open(home, task)) as database:
        database.execute("DELETE FROM verdicts WHERE subject=?", (subject,))


def audited_ids(home: Home, task: str, model: str) -> set[str]:
    """Return the ids of a model's tags that have a verdict."""
    return {tag_id for tag_id, _, _ in _verdicts(home, task, model)}


def live_precision(home: Home, task: str, model: str) -> LivePrecision:
    """Estimate the precision of a model's accepted tags from the verdicts on them."""
    verdicts = _verdicts(home, task, model)
    if not verdicts:
        return LivePrecision(model)
    n_tagged = sum(tagged for _, tagged, _ in verdicts)
    n_correct = sum(correct for _, _, correct in verdicts)
    low, high = wilson_interval(n_correct, n_tagged, STANDARD_ERRORS_95)
    shares = (round(float(share), 4) for share in (n_correct / n_tagged, low, high))
    return LivePrecision(model, len(verdicts), *shares)


def _verdicts(home: Home, task: str, model: str) -> list[tuple[str, int, int]]:
    if not _file(home, task).exists():
        return []
    with closing(_open(home, task)) as database:
        query = "SELECT id, tagged, correct FROM verdicts WHERE model=?"
        return database.execute(query, (model,)).fetchall()


def _open(home: Home, task: str) -> sqlite3.Connection:
    path = _file(home, task)
    path.parent.mkdir(parents=True, exist_ok=True)
    tables = TABLES_OF_FORMAT_1 + ADDED_IN_FORMAT_2
    return open_versioned(path, FORMAT, tables, {1: ADDED_IN_FORMAT_2})


def _file(home: Home, task: str) -> Path:
    return home.training_folder(task) / "audits.db"

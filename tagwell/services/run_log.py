"""The record of every refresh and scheduled discovery, in the store."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

import msgspec

from tagwell.config.home import Home
from tagwell_core.errors import check_format

FORMAT = 1
FILE = "runs.jsonl"
Work = Literal["refresh", "discovery"]
Trigger = Literal["command", "schedule", "drift"]
Outcome = Literal["promoted", "unchanged", "rejected", "proposed", "failed"]


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    """When it ended."""
    work: Work
    task: str
    trigger: Trigger
    decision: str | None = None
    reason: str
    outcome: Outcome
    model: str | None = None
    scores: dict[str, float] = {}
    changed: float | None = None
    """The share of a sample of live records whose labels the model changes."""


RecordFactory = Callable[..., RunRecord]
"""`RunRecord`, with the fields that are known so far filled in."""


def record(home: Home, run: RunRecord) -> None:
    home.store.append(FILE, b"\n" + msgspec.json.encode(run))


def read(home: Home) -> list[RunRecord]:
    """Return the runs, the oldest first. A line that a crash cut short is left out."""
    store = home.store
    runs = []
    for line in (store.read(FILE) or b"").splitlines():
        try:
            stored = msgspec.json.decode(line, type=dict[str, object])
        except msgspec.DecodeError:
            continue
        check_format(stored.get("format"), FORMAT, store.locate(FILE))
        runs.append(msgspec.convert(stored, RunRecord))
    return runs

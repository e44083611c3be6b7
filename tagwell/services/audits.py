"""Stores people's verdicts on random tags, and estimates each model's live precision from them.

A verdict has hashes and two counts, and so nothing of the record.
"""

from collections.abc import Callable, Collection

import msgspec

from tagwell.config.home import Home
from tagwell_core.errors import check_format
from tagwell_trainers.evaluation.metrics import STANDARD_ERRORS_95, wilson_interval

FORMAT = 1


class _Verdict(msgspec.Struct, frozen=True, array_like=True):
    model: str
    id: str
    tagged: int
    correct: int
    subject: str | None


class _Verdicts(msgspec.Struct):
    verdicts: list[_Verdict] = []
    format: int = FORMAT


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
    verdict = _Verdict(model, tag_id, len(set(tagged)), len(set(tagged) & set(true)), subject)
    _replace(home, task, lambda old: (old.model, old.id) == (model, tag_id), [verdict])


def withdraw_verdict(home: Home, task: str, model: str, tag_id: str) -> None:
    """Delete the verdict on a tag, if there is one."""
    _replace(home, task, lambda old: (old.model, old.id) == (model, tag_id), [])


def withdraw_verdicts_on(home: Home, task: str, subject: str) -> None:
    """Delete the verdicts that were given together with a correction of this subject."""
    _replace(home, task, lambda old: old.subject == subject, [])


def audited_ids(home: Home, task: str, model: str) -> set[str]:
    """Return the ids of a model's tags that have a verdict."""
    return {verdict.id for verdict in _verdicts(home, task, model)}


def live_precision(home: Home, task: str, model: str) -> LivePrecision:
    """Estimate the precision of a model's accepted tags from the verdicts on them."""
    verdicts = _verdicts(home, task, model)
    if not verdicts:
        return LivePrecision(model)
    n_tagged = sum(verdict.tagged for verdict in verdicts)
    n_correct = sum(verdict.correct for verdict in verdicts)
    low, high = wilson_interval(n_correct, n_tagged, STANDARD_ERRORS_95)
    shares = (round(float(share), 4) for share in (n_correct / n_tagged, low, high))
    return LivePrecision(model, len(verdicts), *shares)


def _verdicts(home: Home, task: str, model: str) -> list[_Verdict]:
    stored = _decode(task, home.store.read(_key(task)))
    return [verdict for verdict in stored if verdict.model == model]


def _replace(
    home: Home, task: str, is_old: Callable[[_Verdict], bool], new: list[_Verdict]
) -> None:
    def change(data: bytes | None) -> bytes:
        kept = [verdict for verdict in _decode(task, data) if not is_old(verdict)]
        return msgspec.json.encode(_Verdicts(kept + new))

    home.store.update(_key(task), change)


def _decode(task: str, data: bytes | None) -> list[_Verdict]:
    stored = msgspec.json.decode(data, type=_Verdicts) if data else _Verdicts()
    check_format(stored.format, FORMAT, _key(task))
    return stored.verdicts


def _key(task: str) -> str:
    return f"audits/{task}.json"

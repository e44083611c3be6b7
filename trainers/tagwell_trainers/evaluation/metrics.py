"""How good a model's answers are, measured the same way for the gate, `eval` and benchmarks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import msgspec
import numpy as np

from tagwell_models.results import Prediction
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example

SHOWN = 25
SUSPICIOUS = 0.8
Pairs = Sequence[tuple[Example, Prediction]]


class Confusion(msgspec.Struct, frozen=True):
    label: str | None
    predicted: str | None
    """With multiple labels, None on either side is a label that was only missed or only added."""
    rows: int


class Suspect(msgspec.Struct, frozen=True):
    lines: tuple[int, ...]
    text: str
    labels: tuple[str, ...]
    predicted: str
    confidence: float


def judge(prediction: Prediction, example: Example, taxonomy: Taxonomy) -> list[tuple[float, bool]]:
    """Each answered label's confidence and whether it is right, as a true parent is."""
    right = set(example.labels)
    if prediction.tag.decision == "parent":
        right |= {above.id for label in example.labels for above in taxonomy.ancestors(label)}
    return [(label.confidence, label.id in right) for label in prediction.tag.labels]


@dataclass(frozen=True)
class Evaluation:
    pairs: Pairs
    taxonomy: Taxonomy
    multi_label: bool
    at_even_odds: bool = False
    """Whether F1 counts each candidate that is likelier than not, whatever was answered."""

    @property
    def headline(self) -> str:
        """The score that the gate compares."""
        return "micro_f1" if self.multi_label else "accuracy"

    def scores(self) -> dict[str, float]:
        rights = [right for x, found in self.pairs for _, right in judge(found, x, self.taxonomy)]
        decisions = [found.tag.decision for _, found in self.pairs]
        scores = {
            **(self._several() if self.multi_label else self._one()),
            "precision": _mean(rights),
            "coverage": _mean(decision != "abstained" for decision in decisions),
            "accepted": _mean(decision == "accepted" for decision in decisions),
            "parent": _mean(decision == "parent" for decision in decisions),
        }
        return {"rows": len(self.pairs), **{name: round(x, 4) for name, x in scores.items()}}

    def confusions(self) -> list[Confusion]:
        counts: Counter[tuple[str | None, str | None]] = Counter()
        for example, prediction in self.pairs:
            given, found = set(example.labels), self._predicted(prediction)
            if given != found:
                counts.update(product(_or_none(given - found), _or_none(found - given)))
        return [Confusion(*pair, rows) for pair, rows in counts.most_common(SHOWN)]

    def suspects(self) -> list[Suspect]:
        """Rows that lack a label which the model is sure of. Their own label may be the error."""
        found = [
            Suspect(example.lines, example.text[:300], example.labels, best.id, best.confidence)
            for example, prediction in self.pairs
            for best in [x for x in prediction.candidates if x.id not in example.labels][:1]
            if best.confidence >= SUSPICIOUS and example.lines
        ]
        return sorted(found, key=lambda suspect: -suspect.confidence)[:SHOWN]

    def precision_by_coverage(self) -> list[tuple[float, float]]:
        """As the threshold falls. With multiple labels, coverage is the share of them found."""
        most = None if self.multi_label else 1
        ranked = sorted(
            ((c.confidence, c.id in x.labels) for x, p in self.pairs for c in p.candidates[:most]),
            key=lambda answer: -answer[0],
        )
        right = np.cumsum([is_right for _, is_right in ranked])
        counts = np.arange(1, len(ranked) + 1)
        wanted = max(1, sum(len(example.labels) for example, _ in self.pairs))
        coverage = (right if self.multi_label else counts) / wanted
        kept = np.unique(np.linspace(0, len(ranked) - 1, min(200, len(ranked))).astype(int))
        return list(zip(coverage[kept].tolist(), (right / counts)[kept].tolist(), strict=True))

    def _predicted(self, prediction: Prediction) -> set[str]:
        if self.at_even_odds:
            return {self._now(x.id) for x in prediction.candidates if x.confidence > 1 / 2}
        found = prediction.tag.labels if self.multi_label else prediction.candidates[:1]
        return {self._now(label.id) for label in found}

    def _now(self, label_id: str) -> str:
        """The live model may answer in an older taxonomy."""
        return self.taxonomy[label_id].id if label_id in self.taxonomy else label_id

    def _one(self) -> dict[str, float]:
        ranks, same_group = [], []
        for example, prediction in self.pairs:
            ids, truth = [self._now(x.id) for x in prediction.candidates], example.labels[0]
            ranks.append(1 / (ids.index(truth) + 1) if truth in ids else 0)
            same_group.append(bool(ids) and self._root(ids[0]) == self._root(truth))
        scores = {"accuracy": _mean(rank == 1 for rank in ranks), "mrr": _mean(ranks)}
        if any(label.parent for label in self.taxonomy):
            scores["group_accuracy"] = _mean(same_group)
        return {**scores, "macro_f1": self._several()["macro_f1"]}

    def _several(self) -> dict[str, float]:
        given = Counter(label for example, _ in self.pairs for label in example.labels)
        found = Counter(label for _, p in self.pairs for label in self._predicted(p))
        hits = Counter(label for x, p in self.pairs for label in self._predicted(p) & {*x.labels})
        return {
            "micro_f1": 2 * hits.total() / max(1, given.total() + found.total()),
            "macro_f1": _mean(2 * hits[label] / (given[label] + found[label]) for label in given),
            "recall": hits.total() / max(1, given.total()),
        }

    def _root(self, label_id: str) -> str:
        if label_id not in self.taxonomy:
            return label_id
        return [self.taxonomy[label_id], *self.taxonomy.ancestors(label_id)][-1].id


def _or_none(labels: set[str]) -> list[str | None]:
    return [*sorted(labels)] or [None]


def _mean(values: Iterable[float]) -> float:
    found = list(values)
    return sum(found) / len(found) if found else 0.0

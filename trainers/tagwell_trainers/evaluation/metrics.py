"""Classification metrics, computed the same way for the gate, `tagwell eval` and benchmarks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from tagwell_models.results import Prediction
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example

MAX_LISTED = 25
SUSPECT_CONFIDENCE = 0.8
STANDARD_ERRORS_95 = 1.96
Pairs = Sequence[tuple[Example, Prediction]]


class Confusion(msgspec.Struct, frozen=True):
    """How many rows with one label were given another."""

    label: str | None
    predicted: str | None
    """None on either side is a label that was only missed or only added."""
    rows: int


class Suspect(msgspec.Struct, frozen=True):
    """A row whose label may be wrong, because the model is sure of another."""

    lines: tuple[int, ...]
    text: str
    labels: tuple[str, ...]
    predicted: str
    confidence: float


def wilson_interval(
    n_correct: ArrayLike, count: ArrayLike, standard_errors: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Wilson interval of the share that is correct. With no answers it is 0 to 1."""
    n_correct = np.asarray(n_correct)
    count = np.asarray(count)
    variance = n_correct * (count - n_correct) / np.maximum(count, 1) + standard_errors**2 / 4
    centre = n_correct + standard_errors**2 / 2
    spread = standard_errors * np.sqrt(variance)
    total = count + standard_errors**2
    return (centre - spread) / total, (centre + spread) / total


def judge(prediction: Prediction, example: Example, taxonomy: Taxonomy) -> list[tuple[float, bool]]:
    """Return each answered label's confidence and whether it is right. A true parent is right."""
    correct_ids = set(example.labels)
    if prediction.tag.decision == "parent":
        correct_ids |= {
            ancestor.id for label in example.labels for ancestor in taxonomy.ancestors(label)
        }
    # The live model may answer in an older taxonomy.
    return [
        (label.confidence, not correct_ids.isdisjoint(taxonomy.current([label.id])))
        for label in prediction.tag.labels
    ]


@dataclass(frozen=True)
class Evaluation:
    """Examples with a model's predictions, and the metrics of them."""

    pairs: Pairs
    taxonomy: Taxonomy
    multi_label: bool

    def scores(self) -> dict[str, float]:
        correct = [
            right
            for example, prediction in self.pairs
            for _, right in judge(prediction, example, self.taxonomy)
        ]
        low, high = wilson_interval(sum(correct), len(correct), STANDARD_ERRORS_95)
        decisions = [prediction.tag.decision for _, prediction in self.pairs]
        scores = {
            **(self._f1_scores() if self.multi_label else self._single_label_scores()),
            "precision": _mean(correct),
            "precision_low": float(low),
            "precision_high": float(high),
            "coverage": _mean(decision != "abstained" for decision in decisions),
            "accepted": _mean(decision == "accepted" for decision in decisions),
            "parent": _mean(decision == "parent" for decision in decisions),
        }
        return {
            "rows": len(self.pairs),
            **{name: round(score, 4) for name, score in scores.items()},
        }

    def confusions(self) -> list[Confusion]:
        """Return the commonest pairs of a true label and a wrongly predicted one."""
        counts: Counter[tuple[str | None, str | None]] = Counter()
        for example, prediction in self.pairs:
            actual = set(example.labels)
            predicted = self._predicted(example, prediction)
            if actual != predicted:
                counts.update(product(_or_none(actual - predicted), _or_none(predicted - actual)))
        return [Confusion(*pair, rows) for pair, rows in counts.most_common(MAX_LISTED)]

    def suspects(self) -> list[Suspect]:
        """Return the rows that lack a label which the model is sure of, surest first."""
        suspects = [
            Suspect(example.lines, example.text[:300], example.labels, best.id, best.confidence)
            for example, prediction in self.pairs
            for best in [
                candidate
                for candidate in prediction.candidates
                if candidate.id not in example.labels
            ][:1]
            if best.confidence >= SUSPECT_CONFIDENCE and example.lines
        ]
        return sorted(suspects, key=lambda suspect: -suspect.confidence)[:MAX_LISTED]

    def precision_by_coverage(self) -> list[tuple[float, float]]:
        """Return points of coverage and precision, as the threshold falls.

        With multiple labels, coverage is the share of the true labels that are found.
        """
        limit = None if self.multi_label else 1
        ranked = sorted(
            (
                (candidate.confidence, candidate.id in example.labels)
                for example, prediction in self.pairs
                for candidate in prediction.candidates[:limit]
            ),
            key=lambda answer: -answer[0],
        )
        n_correct = np.cumsum([is_correct for _, is_correct in ranked])
        counts = np.arange(1, len(ranked) + 1)
        n_labels = max(1, sum(len(example.labels) for example, _ in self.pairs))
        coverage = n_correct / n_labels if self.multi_label else counts / max(1, len(self.pairs))
        points = np.unique(np.linspace(0, len(ranked) - 1, min(200, len(ranked))).astype(int))
        return list(
            zip(coverage[points].tolist(), (n_correct / counts)[points].tolist(), strict=True)
        )

    def _predicted(self, example: Example, prediction: Prediction) -> set[str]:
        """Return the likeliest label if the row has exactly one to find, and else the answer."""
        by_rank = example.labels and not self.multi_label
        predicted = prediction.candidates[:1] if by_rank else prediction.tag.labels
        return {self._current_id(label.id) for label in predicted}

    def _current_id(self, label_id: str) -> str:
        """Return a label's id in this taxonomy. The live model may answer in an older one."""
        return self.taxonomy[label_id].id if label_id in self.taxonomy else label_id

    def _single_label_scores(self) -> dict[str, float]:
        ranks = []
        same_group = []
        off_topic_answered = []
        for example, prediction in self.pairs:
            if not example.labels:
                off_topic_answered.append(bool(prediction.tag.labels))
                continue
            ids = [self._current_id(candidate.id) for candidate in prediction.candidates]
            truth = example.labels[0]
            ranks.append(1 / (ids.index(truth) + 1) if truth in ids else 0)
            same_group.append(bool(ids) and self._root(ids[0]) == self._root(truth))
        scores = {"accuracy": _mean(rank == 1 for rank in ranks), "mrr": _mean(ranks)}
        if any(label.parent for label in self.taxonomy):
            scores["group_accuracy"] = _mean(same_group)
        if off_topic_answered:
            scores["false_accepts"] = _mean(off_topic_answered)
        return {**scores, "macro_f1": self._f1_scores()["macro_f1"]}

    def _f1_scores(self) -> dict[str, float]:
        actual = Counter(label for example, _ in self.pairs for label in example.labels)
        predicted = Counter(label for pair in self.pairs for label in self._predicted(*pair))
        true_positives = Counter(
            label
            for example, prediction in self.pairs
            for label in self._predicted(example, prediction) & {*example.labels}
        )
        return {
            "micro_f1": 2 * true_positives.total() / max(1, actual.total() + predicted.total()),
            "macro_f1": _mean(
                2 * true_positives[label] / (actual[label] + predicted[label]) for label in actual
            ),
            "recall": true_positives.total() / max(1, actual.total()),
        }

    def _root(self, label_id: str) -> str:
        if label_id not in self.taxonomy:
            return label_id
        return [self.taxonomy[label_id], *self.taxonomy.ancestors(label_id)][-1].id


def _or_none(labels: set[str]) -> list[str | None]:
    return [*sorted(labels)] or [None]


def _mean(values: Iterable[float]) -> float:
    items = list(values)
    return sum(items) / len(items) if items else 0.0

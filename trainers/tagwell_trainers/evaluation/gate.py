"""The gate: a new version goes live only if it is no worse than the live one, both as served."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import numpy as np
from more_itertools import chunked
from scipy.stats import binomtest

from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.plurals import counted
from tagwell_models.model_config import (
    Verdict,
)
from tagwell_models.predictors import Predictor
from tagwell_models.results import Prediction
from tagwell_models.serving.in_process import BATCH_SIZE
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import GATE, Example
from tagwell_trainers.evaluation.metrics import Evaluation, judge, wilson_interval

FORMAT = 1
FILE = "gate.json"
SIGNIFICANCE_LEVEL = 0.01
STANDARD_ERRORS = 1.64
"""A precision is too low if it is so with 95% confidence."""
PARENT_CREDIT = 0.5
MIN_ROWS_TO_EXPECT_AN_ANSWER = 100


class Targets(NamedTuple):
    """The precision targets that the two models were built for."""

    new: float
    live: float


class _Answers(NamedTuple):
    right: int
    wrong: int

    @property
    def given(self) -> int:
        return self.right + self.wrong

    @property
    def precision_at_best(self) -> float:
        return float(wilson_interval(self.right, self.given, STANDARD_ERRORS)[1]) + 1e-9


class _StoredGateSet(msgspec.Struct, frozen=True):
    examples: list[Example]
    format: int = FORMAT


def gate_set(
    examples: Sequence[Example], path: Path, taxonomy: Taxonomy, multi_label: bool
) -> list[Example]:
    """Return the examples in the gate's fold, with those that earlier runs stored at `path`.

    Without the earlier ones, a model could pass on a narrow file. Where both have a text, the new
    label wins, since people correct their labels.
    """
    earlier = [
        Example(example.text, taxonomy.current(example.labels))
        for example in _read(path)
        if all(label in taxonomy for label in example.labels)
    ]
    ranked = sorted((*earlier, *examples), key=lambda example: not example.by_model)
    rows = {example.key: example for example in ranked if example.fold == GATE}
    return [
        example for _, example in sorted(rows.items()) if multi_label or len(example.labels) <= 1
    ]


def save_gate_set(path: Path, examples: Sequence[Example]) -> None:
    """Store the gate rows that people labelled, for later runs."""
    user_examples = [
        Example(example.text, example.labels) for example in examples if not example.by_model
    ]
    write_atomically(path, msgspec.json.encode(_StoredGateSet(user_examples)))


def remove(path: Path, texts: Collection[str]) -> None:
    """Delete the rows with these text keys from the stored gate set."""
    stored = _read(path)
    remaining = [example for example in stored if example.key not in texts]
    if len(remaining) < len(stored):
        save_gate_set(path, remaining)


def predict_examples(
    predictor: Predictor, examples: Iterable[Example]
) -> Iterator[tuple[Example, Prediction]]:
    """Yield each example with the model's prediction for it."""
    for batch in chunked(examples, BATCH_SIZE):
        results = predictor.predict([example.text for example in batch])
        yield from zip(batch, cast(list[Prediction], results), strict=True)


def verdict(
    new: Evaluation, live: Evaluation | None, held_out: Evaluation, trained: bool, targets: Targets
) -> Verdict:
    """Judge the new model's answers on the gate set against the live model's, if there is one.

    `held_out` is the new model on its calibration rows, and `trained` says whether the live model
    learnt from enough labels to be worth protecting.
    """
    # To abstain on an off-topic row is right.
    unseen = [pair for pair in (*new.pairs, *held_out.pairs) if pair[0].labels]
    live_pairs = live.pairs if live else ()
    live_answers = any(example.labels and found.tag.labels for example, found in live_pairs)
    if unseen and not any(prediction.tag.labels for _, prediction in unseen):
        had_chances = len(held_out.pairs) >= MIN_ROWS_TO_EXPECT_AN_ANSWER
        if live_answers or had_chances:
            return Verdict(False, f"it abstains on all {len(unseen):,} rows that it has not seen")
    if live is None:
        return Verdict(True, "the task has no live model to compare with")
    if trained and not _beats_guessing(held_out):
        # On scrambled labels both models score by luck, and the new one would win half the time.
        return Verdict(False, "it does no better than always giving the commonest label")
    if not new.pairs:
        return Verdict(
            not trained, "no row falls into the gate set, so there is nothing to compare"
        )
    return compare(new, live, targets)


def compare(new: Evaluation, live: Evaluation, targets: Targets) -> Verdict:
    """Judge one model's answers against another's on the same rows."""
    ours = _count_answers(new)
    theirs = _count_answers(live)
    rows = counted(len(new.pairs), "gate row")
    figures = (
        f"{ours.right} right and {ours.wrong} wrong answers on {rows}, "
        f"against the live model's {theirs.right} and {theirs.wrong}"
    )
    live_precision = theirs.right / theirs.given if theirs.given else 1
    if ours.precision_at_best < min(targets.new, live_precision):
        return Verdict(False, f"its precision is too low: {figures}")
    # A higher target gives up answers on purpose, and so does mending one that was missed.
    may_answer_less = targets.new > targets.live or theirs.precision_at_best < targets.live
    if not may_answer_less and _is_lower(_answer_scores(new), _answer_scores(live)):
        return Verdict(False, figures)
    if _is_lower(_ranking_scores(new), _ranking_scores(live)):
        return Verdict(False, f"its likeliest labels are right less often, with {figures}")
    return Verdict(True, figures)


def _count_answers(evaluation: Evaluation) -> _Answers:
    outcomes = [
        is_right
        for example, prediction in evaluation.pairs
        for _, is_right in judge(prediction, example, evaluation.taxonomy)
    ]
    return _Answers(right=sum(outcomes), wrong=outcomes.count(False))


def _answer_scores(evaluation: Evaluation) -> list[float]:
    """Score each row's answer: 1 for a right label, less for a right parent, -1 for a wrong one."""
    scores = []
    for example, prediction in evaluation.pairs:
        credit = PARENT_CREDIT if prediction.tag.decision == "parent" else 1
        judged = judge(prediction, example, evaluation.taxonomy)
        scores.append(sum(credit if is_right else -1 for _, is_right in judged))
    return scores


def _ranking_scores(evaluation: Evaluation) -> list[float]:
    """Score each row's likeliest label, or all that are likelier than not, whatever the answer."""
    scores: list[float] = []
    for example, prediction in evaluation.pairs:
        candidates = prediction.candidates
        if evaluation.multi_label:
            likely = [candidate.id for candidate in candidates if candidate.confidence > 1 / 2]
            scores.append(-len({*evaluation.taxonomy.current(likely)} ^ {*example.labels}))
        elif example.labels:
            best = [candidate.id for candidate in candidates[:1]]
            scores.append(evaluation.taxonomy.current(best) == example.labels)
    return scores


def _is_lower(new: Sequence[float], live: Sequence[float]) -> bool:
    """Return whether the rows' scores fall by more than one standard error of their sum.

    Of two equally good models, a strict comparison would refuse the later one half the time.
    """
    changes = np.subtract(new, live, dtype=float)
    return bool(changes.sum() < -np.linalg.norm(changes))


def _beats_guessing(held_out: Evaluation) -> bool:
    """Return whether the model is significantly better than always giving the commonest label."""
    pairs = [(example, prediction) for example, prediction in held_out.pairs if example.labels]
    counts = Counter(label for example, _ in pairs for label in example.labels)
    if not held_out.pairs:
        return False
    if len(counts) < 2 or max(counts.values()) == len(pairs):
        return True
    n_correct = sum(
        best.id in example.labels
        for example, prediction in pairs
        for best in prediction.candidates[:1]
    )
    test = binomtest(
        n_correct, len(pairs), max(counts.values()) / len(pairs), alternative="greater"
    )
    return bool(test.pvalue < SIGNIFICANCE_LEVEL) or n_correct == len(pairs)


def _read(path: Path) -> list[Example]:
    if not path.is_file():
        return []
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_StoredGateSet)
    except msgspec.DecodeError as error:
        raise TagwellError(f"{path} is damaged ({error}). Delete it to start afresh.") from error
    check_format(stored.format, FORMAT, str(path))
    return stored.examples

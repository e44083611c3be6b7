"""The gate: a new version goes live only if it is no worse than the live one, both as served."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import msgspec
from more_itertools import chunked
from scipy.stats import binomtest

from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_models.model_config import (
    Verdict,
)
from tagwell_models.predictors import Predictor
from tagwell_models.results import Prediction
from tagwell_models.serving.in_process import BATCH_SIZE
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import GATE, Example
from tagwell_trainers.evaluation.metrics import Evaluation

FORMAT = 1
FILE = "gate.json"
SIGNIFICANCE_LEVEL = 0.01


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
        example for _, example in sorted(rows.items()) if multi_label or len(example.labels) == 1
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
    new: Evaluation, live: Evaluation, held_out: Evaluation, trained: bool, same_target: bool = True
) -> Verdict:
    """Judge the new model against the live one on the gate set.

    `held_out` is the new model on its calibration rows. `trained` says whether the live model
    learnt from labels, and `same_target` whether both have the same precision target.
    """
    if trained and not _beats_guessing(held_out):
        # On scrambled labels both models score by luck, and the new one would win half the time.
        return Verdict(False, "it does no better than always giving the commonest label")
    if not new.pairs:
        return Verdict(
            not trained, "no row falls into the gate set, so there is nothing to compare"
        )
    if new.multi_label and not same_target:
        # A higher precision target costs F1 on purpose, so both get one threshold.
        new, live = (replace(evaluation, at_even_odds=True) for evaluation in (new, live))
    new_score = new.scores()[new.headline]
    live_score = live.scores()[new.headline]
    figures = f"{new.headline} {new_score:.3f} against the live model's {live_score:.3f}"
    return Verdict(new_score >= live_score, f"{figures} on {len(new.pairs)} gate rows")


def _beats_guessing(held_out: Evaluation) -> bool:
    """Return whether the model is significantly better than always giving the commonest label."""
    pairs = [(example, prediction) for example, prediction in held_out.pairs if example.labels]
    counts = Counter(label for example, _ in pairs for label in example.labels)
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

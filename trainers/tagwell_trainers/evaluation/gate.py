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
BY_CHANCE = 0.01


class _Stored(msgspec.Struct, frozen=True):
    examples: list[Example]
    format: int = FORMAT


def gate_set(
    examples: Sequence[Example], kept: Path, taxonomy: Taxonomy, multi_label: bool
) -> list[Example]:
    """This file's gate rows and those of earlier runs, or a model could pass on a narrow file.

    Where both have a text, this file's label wins, since people correct their labels.
    """
    earlier = [
        Example(x.text, taxonomy.current(x.labels))
        for x in _read(kept)
        if all(label in taxonomy for label in x.labels)
    ]
    ranked = sorted((*earlier, *examples), key=lambda example: not example.by_model)
    rows = {x.key: x for x in ranked if x.fold == GATE}
    return [x for _, x in sorted(rows.items()) if multi_label or len(x.labels) == 1]


def keep_gate_set(kept: Path, examples: Sequence[Example]) -> None:
    given = [Example(x.text, x.labels) for x in examples if not x.by_model]
    write_atomically(kept, msgspec.json.encode(_Stored(given)))


def remove(kept: Path, texts: Collection[str]) -> None:
    stored = _read(kept)
    if len(rest := [x for x in stored if x.key not in texts]) < len(stored):
        keep_gate_set(kept, rest)


def answers(
    predictor: Predictor, examples: Iterable[Example]
) -> Iterator[tuple[Example, Prediction]]:
    for some in chunked(examples, BATCH_SIZE):
        results = predictor.predict([example.text for example in some])
        yield from zip(some, cast(list[Prediction], results), strict=True)


def verdict(
    new: Evaluation, live: Evaluation, held_out: Evaluation, trained: bool, same_target: bool = True
) -> Verdict:
    """`held_out` is the new model on rows that it had not seen. `trained` is about the live one."""
    if trained and not _beats_guessing(held_out):
        # On scrambled labels both models score by luck, and the new one would win half the time.
        return Verdict(False, "it does no better than always giving the commonest label")
    if not new.pairs:
        return Verdict(
            not trained, "no row falls into the gate set, so there is nothing to compare"
        )
    if new.multi_label and not same_target:
        # A higher precision target costs F1 on purpose, so both get one threshold.
        new, live = (replace(x, at_even_odds=True) for x in (new, live))
    ours, theirs = new.scores()[new.headline], live.scores()[new.headline]
    figures = f"{new.headline} {ours:.3f} against the live model's {theirs:.3f}"
    return Verdict(ours >= theirs, f"{figures} on {len(new.pairs)} gate rows")


def _beats_guessing(held_out: Evaluation) -> bool:
    pairs = [(example, found) for example, found in held_out.pairs if example.labels]
    counts = Counter(label for example, _ in pairs for label in example.labels)
    if len(counts) < 2 or max(counts.values()) == len(pairs):
        return True
    right = sum(best.id in x.labels for x, found in pairs for best in found.candidates[:1])
    test = binomtest(right, len(pairs), max(counts.values()) / len(pairs), alternative="greater")
    return bool(test.pvalue < BY_CHANCE) or right == len(pairs)


def _read(kept: Path) -> list[Example]:
    if not kept.is_file():
        return []
    try:
        stored = msgspec.json.decode(kept.read_bytes(), type=_Stored)
    except msgspec.DecodeError as error:
        raise TagwellError(f"{kept} is damaged ({error}). Delete it to start afresh.") from error
    check_format(stored.format, FORMAT, str(kept))
    return stored.examples

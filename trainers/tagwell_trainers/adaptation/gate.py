"""Judges an adapted version against the live one, with no labels to judge by."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from tagwell_models.classifiers.added_labels.classifier import base_of
from tagwell_models.classifiers.zero_shot.classifier import ZeroShotClassifier
from tagwell_models.model_config import Verdict
from tagwell_models.predictors import Predictor
from tagwell_models.results import Prediction
from tagwell_models.taxonomy.tree import Taxonomy

SUREST_SHARE = 0.1
MIN_SUREST = 20
MIN_KEPT = 0.8
MIN_ANSWERED_SHARE = 0.8
"""Of the live model's answers. Adapting may take away those that were sure by chance."""
MAX_EXAMPLES = 500
MAX_LOSS_ON_EXAMPLES = 0.03


def judge(
    new: Predictor,
    live: Predictor,
    held_out: Sequence[str],
    taxonomy: Taxonomy,
    *,
    multi_label: bool,
) -> tuple[Verdict, dict[str, float]]:
    """Return the verdict and its figures.

    The new version must keep the live one's surest answers, and its score on the taxonomy's own
    descriptions and examples.
    """
    before = _predictions(live, held_out)
    after = _predictions(new, held_out)
    scores = {
        "answered": _answered(after),
        "answered_before": _answered(before),
        "surest_kept": _surest_kept(before, after),
        "own_examples": _score_on_examples(new, taxonomy, multi_label),
        "own_examples_before": _score_on_examples(live, taxonomy, multi_label),
    }
    scores = {name: round(score, 3) for name, score in scores.items()}
    comparison = (
        f"it answers {scores['answered']:.0%} of held-out records, and the model before it "
        f"{scores['answered_before']:.0%}"
    )
    if scores["surest_kept"] < MIN_KEPT:
        reason = f"it keeps only {scores['surest_kept']:.0%} of the live model's surest answers"
        return Verdict(False, reason), scores
    if scores["answered"] < MIN_ANSWERED_SHARE * scores["answered_before"]:
        return Verdict(False, comparison), scores
    if scores["own_examples"] < scores["own_examples_before"] - MAX_LOSS_ON_EXAMPLES:
        reason = (
            f"it gets {scores['own_examples']:.0%} of the taxonomy's own examples right, and the "
            f"live model {scores['own_examples_before']:.0%}"
        )
        return Verdict(False, reason), scores
    return Verdict(True, comparison), scores


def _predictions(classifier: Predictor, texts: Sequence[str]) -> list[Prediction]:
    return [found for found in classifier.predict(texts) if isinstance(found, Prediction)]


def _answered(predictions: Sequence[Prediction]) -> float:
    return float(np.mean([bool(prediction.tag.labels) for prediction in predictions]))


def _surest_kept(before: Sequence[Prediction], after: Sequence[Prediction]) -> float:
    """Return the share of the surest answers that are still given, or still lead."""
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if old.candidates]
    pairs.sort(key=lambda pair: -pair[0].candidates[0].confidence)
    surest = pairs[: max(MIN_SUREST, round(SUREST_SHARE * len(pairs)))]
    kept = [bool(_leaders(old) & _leaders(new)) for old, new in surest]
    return float(np.mean(kept)) if kept else 0.0


def _leaders(prediction: Prediction) -> set[str]:
    return {x.id for x in prediction.tag.labels} | {x.id for x in prediction.candidates[:1]}


def _score_on_examples(predictor: Predictor, taxonomy: Taxonomy, multi_label: bool) -> float:
    """Return the share whose own label leads. The lookup of known values is left out."""
    classifier = cast(ZeroShotClassifier, base_of(predictor))
    examples = [
        (text, route, number)
        for number, label in enumerate(taxonomy)
        for text in (f"{label.name} {label.description}", *label.examples)
        for route in [classifier.router.route(text)]
        if route and not taxonomy.children(label.id)
    ]
    examples = examples[:: len(examples) // MAX_EXAMPLES + 1]
    if not examples:
        return 1.0
    texts, routes, numbers = zip(*examples, strict=True)
    scored = classifier.model.score(texts, routes, pages=multi_label)
    own = [found.probabilities[number] for found, number in zip(scored, numbers, strict=True)]
    is_leaf = [not taxonomy.children(label.id) for label in taxonomy]
    best = [found.probabilities[is_leaf].max() for found in scored]
    return float(np.mean(np.greater_equal(own, best)))

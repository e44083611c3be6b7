"""Weighs a run's base models, and chooses its cascade and thresholds, on the held-out rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from more_itertools import chunked

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.trained import prior_shortcut
from tagwell_models.classifiers.trained.cascade import margins
from tagwell_models.classifiers.trained.ensemble import BaseModelRef, Ensemble
from tagwell_models.classifiers.trained.familiarity import FamiliarityWeights
from tagwell_models.classifiers.trained.prior import (
    PRIOR,
    Interpolation,
    Prior,
    probability_of_none,
)
from tagwell_models.classifiers.trained.prior_fallback import MIN_FAMILIARITY, PriorFallback
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.interface import ModelRef
from tagwell_trainers.context import FittedModel, TrainingContext
from tagwell_trainers.data.examples import Example
from tagwell_trainers.data.labels import collapse
from tagwell_trainers.evaluation.calibration import (
    NO_EXAMPLES,
    Calibration,
    calibrate,
    select_base_models,
)
from tagwell_trainers.evaluation.cascade import choose_margin
from tagwell_trainers.evaluation.familiarity import FittedFamiliarity, fit_familiarity
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.thresholds import (
    MIN_THRESHOLD,
    allow_for_unmeasured,
    choose_thresholds,
)
from tagwell_trainers.methods.registry import SLOW_TO_SERVE
from tagwell_trainers.request import TrainingRequest

OFF_TOPIC_SHARE = 0.06
MIN_PROBABILITY_OF_AN_ERROR = 0.3
"""The prior has favoured a wrong label if it gave that one the most, and at least this."""
BATCH_SIZE = 256
MIN_EXAMPLES_TO_SKIP_PRIOR = 5000
MIN_ROWS_TO_CALIBRATE = 100
"""With this many held-out rows, a precision of 0.9 is known to within about 0.06."""


@dataclass(frozen=True)
class FittedEnsemble:
    """All that a version needs besides its base models and its known values."""

    ensemble: Ensemble
    familiarity: FittedFamiliarity
    thresholds: dict[str, float]
    calibrated: bool
    held_out: Evaluation
    unmeasured_share: float = 1
    """The share of labels with no examples or, if higher, of the rows that calibration lacks."""


def no_ensemble(request: TrainingRequest, prior_folder: Path) -> FittedEnsemble:
    """Return a model to which no text is familiar, so that the prior answers them all."""
    task = request.task
    nothing = np.zeros(0, dtype=np.float32)
    ensemble = Ensemble(labels=(), multi_label=task.multi_label, collapsed={}, parts=(), bias=())
    if request.off_topic_examples:
        errors = _off_topic_errors(request, Prior(prior_folder, request.taxonomy, request.models))
        ensemble = msgspec.structs.replace(ensemble, prior_errors=tuple(errors))
    return FittedEnsemble(
        ensemble,
        FittedFamiliarity(nothing, FamiliarityWeights(nothing, nothing), nothing),
        {"accept": task.precision, "parent": task.precision},
        calibrated=False,
        held_out=Evaluation([], request.taxonomy, task.multi_label),
    )


def fit_ensemble(
    request: TrainingRequest,
    context: TrainingContext,
    fitted: Mapping[str, FittedModel],
    *,
    optional: Collection[str],
) -> FittedEnsemble:
    """Fit the ensemble. A base model in `optional` is dropped unless it gains enough."""
    data = context.data
    task = request.task
    taxonomy = request.taxonomy
    examples = [data.examples[row] for row in context.held_out]
    interpolation = Interpolation([label.id for label in data.labels], taxonomy, task.multi_label)
    prior_model = Prior(context.work / PRIOR, taxonomy, request.models)
    chunks = context.track_chunks([example.text for example in examples], "prior: reading")
    prior = np.concatenate(list(map(prior_model.probabilities, chunks)))

    base_models = {PRIOR: FittedModel(PRIOR, interpolation.features(prior)), **fitted}
    is_well_taught = interpolation.untaught_share <= prior_shortcut.MAX_UNTAUGHT_SHARE
    if is_well_taught and data.n_user_examples >= MIN_EXAMPLES_TO_SKIP_PRIOR:
        optional = {*optional, PRIOR}
    ensemble, learnt = _weigh_base_models(request, context, base_models, optional)
    if not task.multi_label:
        errors = [
            *_prior_errors(request, examples, prior),
            *_off_topic_errors(request, prior_model),
        ]
        usual_none = float(probability_of_none(prior).mean())
        ensemble = msgspec.structs.replace(
            ensemble, usual_none=usual_none, prior_errors=tuple(errors)
        )
    found = fit_familiarity(data, context.embeddings, context.held_out, learnt)
    if prior_shortcut.can_skip_prior(ensemble, interpolation):
        odds = interpolation.log_odds_with_no_opinion(ensemble)
        alone = found.weights.score(found.held_out_cosines, odds)
        prior[alone >= prior_shortcut.MIN_FAMILIARITY_WITHOUT_PRIOR] = 0
    prior_odds = interpolation.log_odds_of_taught(prior, ensemble)
    weights = found.weights.score(found.held_out_cosines, prior_odds, learnt)
    mixed = interpolation.mix(learnt, prior, weights)

    # Agreement with a clustering or with another model is no precision.
    by_people = 2 * sum(example.by_model for example in request.examples) <= len(request.examples)
    n_measured = sum(not example.by_model for example in examples)
    calibrated = by_people and n_measured >= MIN_ROWS_TO_CALIBRATE
    model = ModelRef(request.name, 0, "", taxonomy.version, calibrated)
    familiar = np.flatnonzero(weights >= MIN_FAMILIARITY)
    thresholds = choose_thresholds(
        partial(RareLabelFallback, interpolation.widen(ensemble), taxonomy, model),
        mixed[familiar] * (interpolation.taught if task.multi_label else 1),
        [examples[row] for row in familiar],
        taxonomy,
        task.precision,
        task.multi_label,
    )
    # A few rows hold few of the wordings to come, and none of the off-topic ones.
    missing_rows = 0 if task.multi_label else 1 - len(examples) / MIN_ROWS_TO_CALIBRATE
    unmeasured_share = max(interpolation.untaught_share, missing_rows)
    thresholds = {
        name: allow_for_unmeasured(value, task.precision, unmeasured_share)
        for name, value in thresholds.items()
    }
    if not by_people:
        thresholds["accept"] = min(thresholds["accept"], MIN_THRESHOLD)

    prior_decider = prior_model.decider(model, task.precision)
    decider = PriorFallback(ensemble, taxonomy, model, prior_decider, **thresholds)
    pairs = list(zip(examples, map(decider.decide, mixed, prior, weights), strict=True))
    held_out = Evaluation(pairs, taxonomy, task.multi_label)
    return FittedEnsemble(ensemble, found, thresholds, calibrated, held_out, unmeasured_share)


def _prior_errors(
    request: TrainingRequest, examples: Sequence[Example], prior: Floats
) -> list[tuple[str, str | None]]:
    """Return each label that the prior wrongly favours, with the example's own label or None."""
    ids = [label.id for label in request.taxonomy]
    errors = (
        (ids[row.argmax()], example.labels[0] if example.labels else None)
        for example, row in zip(examples, prior, strict=True)
        if row.max() >= MIN_PROBABILITY_OF_AN_ERROR and ids[row.argmax()] not in example.labels
    )
    return list(dict.fromkeys(errors))


def _off_topic_errors(request: TrainingRequest, prior: Prior) -> list[tuple[str, str | None]]:
    errors = (
        error
        for batch in chunked(request.off_topic_examples, BATCH_SIZE)
        for error in _prior_errors(request, batch, prior.probabilities([x.text for x in batch]))
    )
    return list(dict.fromkeys(errors))


def _weigh_base_models(
    request: TrainingRequest,
    context: TrainingContext,
    base_models: Mapping[str, FittedModel],
    optional: Collection[str],
) -> tuple[Ensemble, Floats]:
    """Return the ensemble, and the probabilities that its cascade gives the held-out rows."""
    data = context.data
    multi_label = request.task.multi_label
    targets = data.targets[context.held_out].toarray()
    # A row must not be among those that say how common its own label is.
    counts = context.cross_validate(
        lambda train_rows, test_rows: np.tile(data.label_counts(train_rows), (len(test_rows), 1))
    )
    features = {name: model.features for name, model in base_models.items()}
    collapsed = collapse(request.taxonomy, request.examples, request.settings.fewest_examples)
    labels = tuple(label.id for label in data.labels)
    allow_codes = any(
        is_junk(text) and not is_junk(text, allow_codes=True)
        for text in data.texts(range(data.n_user_examples))
    )

    def build(calibration: Calibration) -> tuple[Ensemble, Floats]:
        ensemble = Ensemble(
            labels=labels,
            multi_label=multi_label,
            collapsed={label: collapsed[label] for label in labels if label in collapsed},
            parts=tuple(
                BaseModelRef(name, base_models[name].kind, weights)
                for name, weights in calibration.weights.items()
            ),
            bias=tuple(calibration.bias(data.label_counts(data.rows_outside([]))).tolist()),
            rival_weight=calibration.rival_weight,
            off_topic_share=OFF_TOPIC_SHARE,
            allow_codes=allow_codes,
        )
        bias = calibration.bias(counts) + NO_EXAMPLES * (counts == 0)
        return ensemble, ensemble.probabilities(features, bias)

    ensemble, probabilities = build(
        select_base_models(features, targets, counts, multi_label, optional=optional)
    )
    kept = [base_model.folder for base_model in ensemble.parts]
    cheap = {name: features[name] for name in kept if name not in SLOW_TO_SERVE}
    if len(cheap) == len(kept) or not cheap.keys() - {PRIOR}:
        return ensemble, probabilities
    first_stage, first_probabilities = build(calibrate(cheap, targets, counts, multi_label))
    min_margin = choose_margin(first_probabilities, probabilities, multi_label)
    is_sure = margins(first_probabilities, multi_label) >= min_margin
    context.log(f"The cheap base models answer {is_sure.mean():.0%} of the texts by themselves.")
    return (
        msgspec.structs.replace(ensemble, first_stage=first_stage, min_margin=min_margin),
        np.where(is_sure[:, None], first_probabilities, probabilities),
    )

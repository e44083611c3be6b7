"""The predictor of every trained model.

It answers from known values first. Any other text gets a mixture of the ensemble and the zero-shot
prior, weighted by how familiar the text is.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from more_itertools import constrained_batches, unique_everseen

from tagwell_core.text import text_key
from tagwell_models.classifiers.decision import MAX_CANDIDATES
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.trained import familiarity, off_topic
from tagwell_models.classifiers.trained.cascade import Cascade
from tagwell_models.classifiers.trained.embedding_head import EmbeddingHeadScorer
from tagwell_models.classifiers.trained.ensemble import read_ensemble
from tagwell_models.classifiers.trained.prior import PRIOR, Interpolation, Prior
from tagwell_models.classifiers.trained.prior_fallback import SPECIFICITY, PriorFallback
from tagwell_models.classifiers.trained.prior_shortcut import PriorShortcut
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.classifiers.zero_shot.reading import list_items, requests_in, value_of
from tagwell_models.encoders.drift_sketch import with_sketch
from tagwell_models.languages import is_foreign
from tagwell_models.model_config import TrainedConfig
from tagwell_models.registry import Manifest, read_version_taxonomy
from tagwell_models.results import Candidate, Prediction, Reason, Result, ScoredLabel
from tagwell_models.settings import ModelSettings

KIND = "trained"
KNOWN = "known.json"
BATCH_CHARACTERS = 48_000
"""Few enough that the encoder's cache still holds a batch when the next base model reads it."""
BATCH_SIZE = 128
Scored = TypeVar("Scored", ScoredLabel, Candidate)


def ensemble_input(text: str) -> str:
    """Return what an ensemble reads of a text: of a conversation, only the customer's turns."""
    return " ".join(request.said for request in requests_in(text) or ()) or text


def _join(predictions: Sequence[Prediction]) -> Prediction:
    """Return the prediction for a list, with each label of its items at its highest confidence."""
    if len(predictions) == 1:
        return predictions[0]
    tags = [prediction.tag for prediction in predictions]
    labels = (label for tag in tags for label in tag.labels)
    candidates = (candidate for prediction in predictions for candidate in prediction.candidates)
    tag = msgspec.structs.replace(
        max(tags, key=lambda tag: SPECIFICITY[tag.decision]),
        calibrated=all(tag.calibrated for tag in tags),
        labels=_best_of_each(labels),
    )
    return Prediction(tag, _best_of_each(candidates)[:MAX_CANDIDATES])


def _best_of_each(scored: Iterable[Scored]) -> tuple[Scored, ...]:
    ranked = sorted(scored, key=lambda label: -label.confidence)
    return tuple(unique_everseen(ranked, key=lambda label: label.id))


class TrainedClassifier:
    """Loads a trained version's base models, and predicts with their ensemble."""

    def __init__(self, folder: Path, manifest: Manifest, settings: ModelSettings) -> None:
        config = manifest.config_as(TrainedConfig)
        taxonomy = read_version_taxonomy(folder)
        # A version's answers must not change with a setting.
        settings = msgspec.structs.replace(settings, max_tokens=config.max_tokens)
        ensemble = read_ensemble(folder)
        self._taxonomy = taxonomy
        self._ensemble = ensemble
        self._template = config.task.template
        self._languages = config.languages
        self._cascade = Cascade(folder, ensemble, settings)
        self._decider = RareLabelFallback(ensemble, taxonomy, manifest.card, **manifest.thresholds)
        self._label_names = KnownValues.of(taxonomy)
        self._known_labels = msgspec.json.decode(
            (folder / KNOWN).read_bytes(), type=dict[str, tuple[str, ...]]
        )
        if not ensemble.has_prior:
            return
        self._prior = Prior(folder / PRIOR, taxonomy, settings)
        self._interpolation = Interpolation(ensemble.labels, taxonomy, ensemble.multi_label)
        self._familiarity = familiarity.FamiliarityScorer(
            folder / familiarity.FOLDER, settings, ensemble.multi_label
        )
        self._off_topic = None
        if (folder / off_topic.FOLDER).is_dir():
            self._off_topic = off_topic.OffTopicDetector(folder / off_topic.FOLDER, settings)
        self._shortcut = PriorShortcut(ensemble, taxonomy, self._interpolation, self._familiarity)
        self._prior_fallback = PriorFallback(
            ensemble,
            taxonomy,
            manifest.card,
            self._prior.decider(manifest.card, config.task.precision),
            **manifest.thresholds,
        )

    def knows(self, text: str) -> bool:
        """Return whether the text is a training example, and so is answered by lookup."""
        return text_key(text) in self._known_labels

    def forget_examples(self) -> None:
        """Stop answering training examples by lookup.

        The gate needs this, since its rows are known values too and would all be right.
        """
        self._known_labels = {}

    def predict(self, texts: Sequence[str]) -> list[Result]:
        items = {text: self._items(text) for text in texts}
        answers = self._answer([item for each in items.values() for item in each])
        return [_join([answers[item] for item in items[text]]) for text in texts]

    def _items(self, text: str) -> list[str]:
        """Return a text for each item of a multi-select value, or else the text itself."""
        if not (self._ensemble.multi_label and self._ensemble.has_prior) or self.knows(text):
            return [text]
        value = value_of(text, self._template)
        if requests_in(value):
            return [text]
        items = list_items(value, lambda item: self._look_up(text.replace(value, item)))
        # With its separator, the prior still reads an item as part of a list, and not as a page.
        return [text.replace(value, f"{item};") for item in items or ()] or [text]

    def _answer(self, texts: Sequence[str]) -> dict[str, Prediction]:
        """Return the prediction for each distinct text."""
        known = {text: self._look_up(text) for text in texts}
        answers = {text: answer for text, answer in known.items() if answer}
        remaining = [text for text in known if text not in answers]
        infer = self._infer if self._ensemble.has_prior else self._infer_without_prior
        for batch in constrained_batches(remaining, BATCH_CHARACTERS, BATCH_SIZE, strict=False):
            answers.update(zip(batch, infer(batch), strict=True))
        return answers

    def _look_up(self, text: str) -> Prediction | None:
        """Answer a training example or a label's name. Otherwise return None."""
        labels = self._known_labels.get(text_key(text))
        if labels is not None:
            return self._decider.known(self._taxonomy.current(labels))
        matches = self._label_names.find(text)
        return self._decider.known(matches) if len(matches) == 1 else None

    def _reason_to_skip(self, text: str) -> Reason | None:
        """Return why the ensemble can't read a text, or None if it can."""
        if is_junk(text, allow_codes=self._ensemble.allow_codes):
            return "junk" if text.strip() else "empty"
        foreign = is_foreign(text, self._languages, warn=not self._ensemble.has_prior)
        return "language" if foreign else None

    def _infer(self, texts: Sequence[str]) -> list[Prediction]:
        """Mix the ensemble with the prior. A text that the ensemble can't read is the prior's."""
        inputs = list(map(ensemble_input, texts))
        reasons = list(map(self._reason_to_skip, inputs))
        is_unreadable = np.array([reason is not None for reason in reasons])
        interpolation = self._interpolation
        embeddings = self._familiarity.embed(inputs)
        nearest = self._familiarity.nearest(embeddings)
        prior = np.zeros((len(texts), len(interpolation.taught)), dtype=np.float32)
        asked = np.flatnonzero(is_unreadable | ~self._shortcut.applies(embeddings, nearest))
        if len(asked):
            prior[asked] = self._prior.probabilities([texts[row] for row in asked.tolist()])
        prior_odds = interpolation.log_odds_of_taught(prior, self._ensemble)
        weights = self._familiarity.score(nearest, prior_odds)
        weights[is_unreadable] = 0

        learnt = np.zeros((len(texts), len(self._ensemble.labels)), dtype=np.float32)
        rows = np.flatnonzero(weights)
        if len(rows):
            given = {PRIOR: interpolation.features(prior[rows])}
            learnt[rows] = self._cascade.probabilities([inputs[row] for row in rows], given)
            weights[rows] = self._familiarity.score(nearest[rows], prior_odds[rows], learnt[rows])
        mixed = interpolation.mix(learnt, prior, weights)

        leads = self._off_topic.leads(inputs) if self._off_topic else np.zeros(len(texts))

        encoder = self._familiarity.encoder_identity
        predictions = []
        for row, reason in enumerate(reasons):
            if reason and not prior[row].any():
                predictions.append(self._decider.abstain(reason))
                continue
            prediction = self._prior_fallback.decide(mixed[row], prior[row], weights[row])
            if leads[row] >= off_topic.MIN_LEAD:
                is_clear = leads[row] >= off_topic.CLEAR_LEAD
                prediction = self._prior_fallback.withdraw(
                    prediction, prior[row], is_clear=is_clear
                )
            predictions.append(with_sketch(prediction, embeddings[row], encoder))
        return predictions

    def _infer_without_prior(self, texts: Sequence[str]) -> list[Prediction]:
        """Answer with a version of format 1, whose ensemble has every label of the taxonomy."""
        reasons = {text: self._reason_to_skip(text) for text in texts}
        answers = {text: self._decider.abstain(why) for text, why in reasons.items() if why}
        readable = [text for text in texts if text not in answers]
        if readable:
            features = {}
            sketched = []
            for name, scorer in self._cascade.scorers.items():
                if isinstance(scorer, EmbeddingHeadScorer):
                    features[name], embeddings = scorer.features_and_embeddings(readable)
                    sketched.append((embeddings, scorer.encoder))
            for row, probabilities in enumerate(self._cascade.probabilities(readable, features)):
                prediction = self._decider.decide(probabilities)
                # The first is a frozen encoder if there is one, which all versions share.
                for embeddings, encoder in sketched[:1]:
                    prediction = with_sketch(prediction, embeddings[row], encoder)
                answers[readable[row]] = prediction
        return [answers[text] for text in texts]

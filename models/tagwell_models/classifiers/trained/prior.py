"""The zero-shot model inside a trained version, and how the ensemble's opinion is added to it."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse
from scipy.special import logit

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.decision import Decider, Scores
from tagwell_models.classifiers.trained.ensemble import Ensemble
from tagwell_models.classifiers.zero_shot.classifier import ZeroShotClassifier, load_classifier
from tagwell_models.interface import ModelRef
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.registry import read_manifest, read_version_taxonomy
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy

PRIOR = "prior"
"""The prior's folder in a version, and its name among the ensemble's base models."""
MIN_PROBABILITY = 0.002
"""The prior can't rule a label out, nor in."""
SMOOTHING = 0.1
"""The probability that is spread over all labels, since the prior can be sure and wrong."""
OFF_TOPIC_SHARE_MULTI_LABEL = 0.01
"""This is low, since an ensemble for multiple labels can itself answer that none applies."""
NONE_SMOOTHING = 0.1


class Prior:
    """Gives a zero-shot version's probabilities in a taxonomy that may have been edited since."""

    def __init__(self, folder: Path, taxonomy: Taxonomy, settings: ModelSettings) -> None:
        manifest = read_manifest(folder / "manifest.json")
        self._classifier = load_classifier(folder, manifest, settings)
        ids = [label.id for label in read_version_taxonomy(folder)]
        self._projection = _projection(ids, taxonomy)
        self._taxonomy = taxonomy
        self._multi_label = manifest.config_as(ZeroShotConfig).multi_label

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Return shape `(n_texts, n_labels)`. A text that it can't read has only zeros."""
        return _project(self._classifier.probabilities(texts), self._projection)

    def decider(self, model: ModelRef, precision: float) -> Decider:
        """Return what turns those probabilities into the answers of the prior alone."""
        accept: float | Scores = precision
        is_semantic = isinstance(self._classifier, ZeroShotClassifier)
        if isinstance(self._classifier, ZeroShotClassifier):
            # A label that others were merged into gets the highest of their thresholds.
            own = self._classifier.model.thresholds(precision)[:, None]
            highest = self._projection.multiply(own).max(axis=0).toarray().ravel()
            accept = np.where(highest > 0, highest, precision)
        return Decider(
            self._taxonomy,
            msgspec.structs.replace(model, calibrated=False),
            accept=accept,
            parent=precision,
            multi_label=self._multi_label,
            prefer_leaves=is_semantic,
        )


class Interpolation:
    """Mixes an ensemble, which knows only the labels with examples, with the prior.

    Labels with examples are called taught. Probabilities are in the order of the taxonomy.
    """

    def __init__(self, labels: Sequence[str], taxonomy: Taxonomy, multi_label: bool) -> None:
        self._taxonomy = taxonomy
        self._multi_label = multi_label
        self._projection = _projection(labels, taxonomy)
        self.taught = self._projection.sum(axis=0) > 0
        is_leaf = np.array([not taxonomy.children(label.id) for label in taxonomy])
        self.untaught_share = float((is_leaf & ~self.taught).sum() / (is_leaf | self.taught).sum())

    def log_odds_of_taught(self, prior: Floats, ensemble: Ensemble) -> Floats:
        """Return the prior's log odds that each text has a taught label, not another or none."""
        taught = (prior * self.taught).sum(axis=1)
        untaught = (prior * ~self.taught).sum(axis=1)
        undecided = np.maximum(0, 1 - taught - untaught) + SMOOTHING
        taught += undecided * (1 - self.untaught_share) + MIN_PROBABILITY
        off_topic = (
            OFF_TOPIC_SHARE_MULTI_LABEL if self._multi_label else _off_topic(prior, ensemble)
        )
        untaught += undecided * self.untaught_share + off_topic
        log_odds: Floats = np.log(taught / untaught)
        return log_odds

    def log_odds_with_no_opinion(self, ensemble: Ensemble) -> Floats:
        """Return those log odds, as an array of one, for a text that the prior has not read."""
        no_opinion = np.zeros((1, len(self.taught)), dtype=np.float32)
        return self.log_odds_of_taught(no_opinion, ensemble)

    def features(self, prior: Floats) -> Floats:
        """Return the prior as a base model's features, with shape `(n_texts, n_taught, 1)`."""
        bounded = _project(prior, self._projection.T).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        logits: Floats = logit(bounded) if self._multi_label else np.log(bounded)
        return logits[..., None]

    def mix(self, learnt: Floats, prior: Floats, familiarity: Floats) -> Floats:
        """Weigh the ensemble's probabilities by each text's familiarity, and the prior's else."""
        weights = familiarity[:, None] * (self.taught if self._multi_label else 1)
        mixed: Floats = weights * _project(learnt, self._projection) + (1 - weights) * prior
        return mixed

    def widen(self, ensemble: Ensemble) -> Ensemble:
        """Return the ensemble as if it had the labels that `mix` gives probabilities for."""
        labels = tuple(label.id for label in self._taxonomy)
        return msgspec.structs.replace(ensemble, labels=labels)


def probability_of_none(prior: Floats) -> Floats:
    """Return what a single-label prior leaves to no label. It is 0 for a text it has not read."""
    total = prior.sum(axis=1)
    return np.where(total > 0, 1 - total, 0).clip(min=0).astype(np.float32)


def _off_topic(prior: Floats, ensemble: Ensemble) -> Floats | float:
    """Return the weight of "off-topic", which grows where the prior finds no label that fits.

    That says little if it found none for the examples either, so its odds are relative to theirs.
    """
    if ensemble.usual_none is None:
        return ensemble.off_topic_share
    none = np.append(probability_of_none(prior), ensemble.usual_none)
    odds = (none + NONE_SMOOTHING) / (1 - none + NONE_SMOOTHING)
    weights: Floats = ensemble.off_topic_share * np.maximum(1, odds[:-1] / odds[-1])
    return weights


def _projection(ids: Sequence[str], taxonomy: Taxonomy) -> sparse.csr_array:
    """Return the matrix that takes each of these labels to its successor, or to none if retired."""
    columns = {label.id: column for column, label in enumerate(taxonomy)}
    matrix = sparse.lil_array((len(ids), len(columns)), dtype=np.float32)
    for row, label_id in enumerate(ids):
        for current in taxonomy.current([label_id]):
            matrix[row, columns[current]] = 1
    return matrix.tocsr()


def _project(probabilities: Floats, projection: sparse.csr_array) -> Floats:
    return np.ascontiguousarray(np.minimum(probabilities @ projection, 1), dtype=np.float32)

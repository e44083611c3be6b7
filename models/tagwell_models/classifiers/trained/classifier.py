"""The predictor of every trained model.

It answers from known values first, abstains on junk, and only then runs the ensemble.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from tagwell_core.text import text_key
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.trained.embedding_head import EmbeddingHeadScorer
from tagwell_models.classifiers.trained.ensemble import load_scorer, read_ensemble
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.encoders.drift_sketch import with_sketch
from tagwell_models.languages import is_foreign
from tagwell_models.model_config import (
    TrainedConfig,
)
from tagwell_models.registry import Manifest, read_version_taxonomy
from tagwell_models.results import Prediction, Result
from tagwell_models.settings import ModelSettings

KIND = "trained"
KNOWN = "known.json"


class TrainedClassifier:
    """Loads a trained version's base models, and predicts with their ensemble."""

    def __init__(self, folder: Path, manifest: Manifest, settings: ModelSettings) -> None:
        config = manifest.config_as(TrainedConfig)
        taxonomy = read_version_taxonomy(folder)
        self._taxonomy = taxonomy
        # A version's answers must not change with a setting.
        settings = msgspec.structs.replace(settings, max_tokens=config.max_tokens)
        self._ensemble = read_ensemble(folder)
        self._scorers = [
            load_scorer(folder / base_model.folder, base_model.kind, settings)
            for base_model in self._ensemble.parts
        ]
        self._fallback = RareLabelFallback(
            self._ensemble, taxonomy, manifest.card, **manifest.thresholds
        )
        self._languages = config.languages
        self._label_names = KnownValues.of(taxonomy)
        self._known_labels = msgspec.json.decode(
            (folder / KNOWN).read_bytes(), type=dict[str, tuple[str, ...]]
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
        by_rule = {text: self._predict_by_rule(text) for text in texts}
        predictions = {text: answer for text, answer in by_rule.items() if answer is not None}
        remaining = [text for text in by_rule if text not in predictions]
        if remaining:
            predictions.update(zip(remaining, self._predict_with_ensemble(remaining), strict=True))
        return [predictions[text] for text in texts]

    def _predict_with_ensemble(self, texts: Sequence[str]) -> list[Prediction]:
        """Run the ensemble, and attach a sketch of each text's embedding if there is one."""
        features = []
        embedded = []
        for scorer in self._scorers:
            if isinstance(scorer, EmbeddingHeadScorer):
                own_features, embeddings = scorer.features_and_embeddings(texts)
                embedded.append((scorer.encoder, embeddings))
            else:
                own_features = scorer.features(texts)
            features.append(own_features)
        predictions = [self._fallback.decide(row) for row in self._ensemble.probabilities(features)]
        if not embedded:
            return predictions
        # The first is a frozen encoder if there is one, which stays the same between versions.
        encoder, embeddings = embedded[0]
        return [
            with_sketch(prediction, embedding, encoder)
            for prediction, embedding in zip(predictions, embeddings, strict=True)
        ]

    def _predict_by_rule(self, text: str) -> Prediction | None:
        """Answer a known value, or abstain on an unreadable text. Otherwise return None."""
        labels = self._known_labels.get(text_key(text))
        if labels is not None:
            return self._fallback.known(self._taxonomy.current(labels))
        matches = self._label_names.find(text)
        if len(matches) == 1:
            return self._fallback.known(matches)
        if is_junk(text):
            return self._fallback.abstain("junk" if text.strip() else "empty")
        return self._fallback.abstain("language") if is_foreign(text, self._languages) else None

"""The predictor of every trained model: known values first, then junk, then the blend."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from tagwell_core.text import text_key
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.trained.embedding_head import EmbeddingHeadScorer
from tagwell_models.classifiers.trained.ensemble import load_scorer, read_ensemble
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.encoders.sketch import with_sketch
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
    def __init__(self, folder: Path, manifest: Manifest, settings: ModelSettings) -> None:
        config = manifest.config_as(TrainedConfig)
        taxonomy = read_version_taxonomy(folder)
        self._taxonomy = taxonomy
        # A version's answers must not change with a setting.
        settings = msgspec.structs.replace(settings, max_tokens=config.max_tokens)
        self._blend = read_ensemble(folder)
        self._scorers = [
            load_scorer(folder / p.folder, p.kind, settings) for p in self._blend.parts
        ]
        self._answers = RareLabelFallback(
            self._blend, taxonomy, manifest.card, **manifest.thresholds
        )
        self._languages = config.languages
        self._spellings = KnownValues.of(taxonomy)
        self._examples = msgspec.json.decode(
            (folder / KNOWN).read_bytes(), type=dict[str, tuple[str, ...]]
        )

    def knows(self, text: str) -> bool:
        return text_key(text) in self._examples

    def forget_examples(self) -> None:
        """For the gate, whose rows are known values too and would all be right."""
        self._examples = {}

    def predict(self, texts: Sequence[str]) -> list[Result]:
        found = {text: self._without_model(text) for text in texts}
        answers = {text: answer for text, answer in found.items() if answer is not None}
        if rest := [text for text in found if text not in answers]:
            answers.update(zip(rest, self._with_model(rest), strict=True))
        return [answers[text] for text in texts]

    def _with_model(self, texts: Sequence[str]) -> list[Prediction]:
        read = [
            x.read(texts) if isinstance(x, EmbeddingHeadScorer) else (x.signals(texts), None)
            for x in self._scorers
        ]
        rows = self._blend.probabilities([signals for signals, _ in read])
        found = list(map(self._answers.decide, rows))
        # The first is a frozen encoder if there is one, which stays the same between versions.
        for scorer, (_, vectors) in zip(self._scorers, read, strict=True):
            if isinstance(scorer, EmbeddingHeadScorer) and vectors is not None:
                return [with_sketch(*x, scorer.encoder) for x in zip(found, vectors, strict=True)]
        return found

    def _without_model(self, text: str) -> Prediction | None:
        if (labels := self._examples.get(text_key(text))) is not None:
            return self._answers.known(self._taxonomy.current(labels))
        if len(spelled := self._spellings.find(text)) == 1:
            return self._answers.known(spelled)
        unreadable = is_junk(text) or is_foreign(text, self._languages)
        return self._answers.abstain() if unreadable else None

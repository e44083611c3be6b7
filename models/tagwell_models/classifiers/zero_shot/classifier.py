"""The zero-shot predictors. They try exact matches, then junk, then the task's matcher."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.classifiers.decision import Decider
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.zero_shot.phrases import MAX_PHRASE_TEXT_LENGTH, PhraseLookup
from tagwell_models.classifiers.zero_shot.scoring import SemanticScorer
from tagwell_models.classifiers.zero_shot.typos import TypoCorrector
from tagwell_models.encoders.drift_sketch import with_sketch
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.languages import is_foreign, languages_of
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.predictors import Predictor
from tagwell_models.registry import Manifest, read_version_taxonomy
from tagwell_models.results import Prediction, Result
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import CONTEXT_FIELDS, PLACEHOLDER
from tagwell_models.taxonomy.tree import Taxonomy

PHRASE_CONFIDENCE = 0.95


def load_classifier(folder: Path, manifest: Manifest, settings: ModelSettings) -> Predictor:
    """Open a zero-shot version with the classifier that its matcher calls for."""
    config = manifest.config_as(ZeroShotConfig)
    taxonomy = read_version_taxonomy(folder)
    decider = Decider(
        taxonomy,
        manifest.card,
        accept=config.precision,
        parent=config.precision,
        multi_label=config.multi_label,
    )
    if config.matcher == "country":
        return CountryClassifier(config, taxonomy, decider)
    encoder = open_encoder(folder, msgspec.structs.replace(settings, max_tokens=config.max_tokens))
    scorer = SemanticScorer(folder, taxonomy, encoder)
    return ZeroShotClassifier(
        config, taxonomy, decider, scorer, TypoCorrector(taxonomy, encoder.network)
    )


class ZeroShotClassifier:
    def __init__(
        self,
        config: ZeroShotConfig,
        taxonomy: Taxonomy,
        decider: Decider,
        scorer: SemanticScorer,
        typos: TypoCorrector,
    ) -> None:
        self._config = config
        self._decider = decider
        self._typos = typos
        self._languages = languages_of(config.encoder)
        self._encoder_digest = digest(config.encoder_key or "", config.multi_label)
        self._known = KnownValues.of(taxonomy)
        self._phrases = PhraseLookup(taxonomy) if config.matcher == "phrases" else None
        self._score = scorer.multi_label if config.multi_label else scorer.single_label

    def predict(self, texts: Sequence[str]) -> list[Result]:
        values = [value_of(text, self._config.template) for text in texts]
        answers: dict[str, Prediction] = {}
        to_score: dict[str, str] = {}
        for value in dict.fromkeys(values):
            repaired = self._typos.repair(value)
            answer = self._known_or_junk(value) or self._match_phrase(repaired)
            if answer:
                answers[value] = answer
            elif is_foreign(value, self._languages):
                answers[value] = self._decider.abstain("language")
            else:
                to_score[value] = repaired
        for value, (scores, vector) in zip(
            to_score, self._score(list(to_score.values())), strict=True
        ):
            answers[value] = with_sketch(self._decider.decide(scores), vector, self._encoder_digest)
        return [answers[value] for value in values]

    def _known_or_junk(self, value: str) -> Prediction | None:
        ids = self._known.find(value)
        if ids:
            share = 1 if self._config.multi_label else 1 / len(ids)
            return self._decider.decide(self._decider.spread(dict.fromkeys(ids, share)))
        if is_junk(value):
            return self._decider.abstain("junk" if value.strip() else "empty")
        return None

    def _match_phrase(self, value: str) -> Prediction | None:
        label = self._phrases.find(value[:MAX_PHRASE_TEXT_LENGTH]) if self._phrases else None
        if label:
            return self._decider.decide(self._decider.spread({label: PHRASE_CONFIDENCE}))
        return None


class CountryClassifier:
    def __init__(self, config: ZeroShotConfig, taxonomy: Taxonomy, decider: Decider) -> None:
        from tagwell_models.countries import CountryMatcher

        self._template = config.template
        self._decider = decider
        self._matcher = CountryMatcher(taxonomy)

    def predict(self, texts: Sequence[str]) -> list[Result]:
        found = (self._matcher.match(value_of(text, self._template)) for text in texts)
        scores = (self._decider.spread({c.id: c.confidence for c in each}) for each in found)
        return [self._decider.decide(each) for each in scores]


def value_of(text: str, template: str) -> str:
    """Take the value out of a rendered template that has only one field besides the form's name.

    With no examples nothing says what a form's name means, and its words would only mislead.
    """
    fields = [field for field in PLACEHOLDER.findall(template) if field not in CONTEXT_FIELDS]
    if len(fields) != 1 or template == f"{{{fields[0]}}}" or not text:
        return text
    before, _, after = template.strip().partition(f"{{{fields[0]}}}")
    # The line of a form with no name is left out, so count from the end that has no such line.
    lines = text.split("\n")
    line = lines[min(before.count("\n"), max(0, len(lines) - 1 - after.count("\n")))]
    opening = before.rpartition("\n")[2]
    closing = after.partition("\n")[0]
    match = re.fullmatch(
        f"{_pattern(opening)}(.*){_pattern(closing)}", line[:MAX_PHRASE_TEXT_LENGTH]
    )
    return match[1].strip() if match and len(line) <= MAX_PHRASE_TEXT_LENGTH else line


def _pattern(piece: str) -> str:
    """Return a regular expression for a piece of a template, whatever its fields hold."""
    literals = (re.escape(literal) for literal in PLACEHOLDER.split(piece)[::2])
    return ".*?".join(literals).replace(r"\ ", r"(?: |^|$)")

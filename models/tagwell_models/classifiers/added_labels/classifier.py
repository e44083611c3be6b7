"""Lays added labels over the answers of a base model, whether that is zero-shot or trained."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from more_itertools import chunked, map_reduce
from msgspec.structs import replace

from tagwell_models.classifiers.added_labels.heads import HeadScorer, LabelHead, read_heads
from tagwell_models.classifiers.customer_requests import request_of
from tagwell_models.classifiers.decision import MAX_CANDIDATES
from tagwell_models.encoders import recent_pages
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import TextEncoder, mean_pool
from tagwell_models.encoders.window_sample import BATCH_SIZE, embed_window_sample
from tagwell_models.languages import detect_language
from tagwell_models.model_config import TaskOptions, ZeroShotConfig
from tagwell_models.predictors import Predictor
from tagwell_models.registry import ADDED_LABELS, Manifest, read_version_taxonomy
from tagwell_models.results import Candidate, Prediction, Result, ScoredLabel, Tag
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy

MIN_CANDIDATE_PROBABILITY = 0.01
MAX_CONFIDENCE = 0.9999
"""A confidence of 1 is kept for a known value."""
HeadScores = list[tuple[LabelHead, float]]


class AddedLabelsClassifier:
    """Asks the base model, and adds each label whose head accepts the text."""

    def __init__(
        self, base: Predictor, folder: Path, manifest: Manifest, settings: ModelSettings
    ) -> None:
        self.base = base
        self._taxonomy = read_version_taxonomy(folder / ADDED_LABELS)
        self._multi_label = TaskOptions.of(manifest.config).multi_label
        config = manifest.config
        adapted = config.adapted if isinstance(config, ZeroShotConfig) else None
        self._has_student = bool(adapted and adapted.students)
        heads = [head for head in read_heads(folder) if self._taxonomy.current([head.label])]
        self._scorers = [
            (
                open_encoder(
                    folder / ADDED_LABELS / spec.identity,
                    replace(settings, max_tokens=spec.max_tokens),
                ),
                spec.languages,
                HeadScorer(own_heads),
            )
            for spec, own_heads in map_reduce(heads, lambda head: head.encoder).items()
        ]

    def predict(self, texts: Sequence[str]) -> list[Result]:
        results = self.base.predict(texts)
        readable = [
            text
            for text, result in zip(texts, results, strict=True)
            if isinstance(result, Prediction) and result.tag.reason not in ("empty", "junk")
        ]
        scores = self._score(readable)
        return [
            self._add_generations(result, scores[text])
            if isinstance(result, Prediction) and text in scores
            else result
            for text, result in zip(texts, results, strict=True)
        ]

    def _add_generations(self, prediction: Prediction, scores: HeadScores) -> Prediction:
        generations = map_reduce(scores, lambda score: score[0].generation)
        for _, own_scores in sorted(generations.items()):
            prediction = add_labels(prediction, own_scores, self._taxonomy, self._multi_label)
        return prediction

    def _score(self, texts: Sequence[str]) -> dict[str, HeadScores]:
        """Score each text with the heads whose encoder reads its language."""
        scores: dict[str, HeadScores] = {text: [] for text in texts}
        # Discovery fitted the heads on what the customers asked, not on whole transcripts.
        requests = {text: request_of(text) for text in scores}
        for encoder, languages, scorer in self._scorers:
            readable = (
                text
                for text in scores
                if (languages is None or detect_language(requests[text]) in (None, *languages))
                and not self._is_ruled_out(text, encoder, scorer)
            )
            for batch in chunked(readable, BATCH_SIZE):
                windows = embed_window_sample(encoder, [requests[text] for text in batch])
                rows = scorer.probabilities(mean_pool(windows))
                for text, row in zip(batch, rows.tolist(), strict=True):
                    scores[text] += zip(scorer.heads, row, strict=True)
        return scores

    def _is_ruled_out(self, text: str, encoder: TextEncoder, scorer: HeadScorer) -> bool:
        """Say whether the base model's embedding of a page is far from every head.

        With no student, the encoder has just read the page, so asking it again costs nothing.
        """
        estimate = recent_pages.recall(encoder.spec, text) if self._has_student else None
        return estimate is not None and not scorer.may_apply(estimate)


def base_of(predictor: Predictor) -> Predictor:
    """Return the model under a version's added labels, or the predictor itself if it has none."""
    return predictor.base if isinstance(predictor, AddedLabelsClassifier) else predictor


def add_labels(
    base: Prediction, scores: HeadScores, taxonomy: Taxonomy, multi_label: bool
) -> Prediction:
    """Return the base model's answer with the labels that their heads accept.

    A single label is replaced, unless it is a known value's.
    """
    tag = base.tag
    if not multi_label and any(label.confidence == 1 for label in tag.labels):
        return base
    candidates = {candidate.id: candidate.confidence for candidate in base.candidates}
    accepted: dict[str, float] = {}
    for head, probability in scores:
        applies = head.unsure_below is None or is_unsure(tag, head.unsure_below)
        if applies and probability >= min(head.threshold, MIN_CANDIDATE_PROBABILITY):
            label_id = taxonomy[head.label].id
            confidence = min(round(probability, 4), MAX_CONFIDENCE)
            candidates[label_id] = max(confidence, candidates.get(label_id, 0))
            if probability >= head.threshold:
                accepted[label_id] = candidates[label_id]

    if tag.decision == "accepted" and {label.id for label in tag.labels} >= set(accepted):
        accepted = {}
    if accepted and multi_label:
        accepted = {label.id: label.confidence for label in tag.labels} | accepted
    elif accepted:
        winner = _most_specific(accepted, taxonomy)
        accepted = {winner: accepted[winner]}
        # The others share what is left, and none is ranked above the answer.
        scale = min(accepted[winner], 1 - accepted[winner])
        candidates = {other: round(scale * p, 4) for other, p in candidates.items()} | accepted
    if accepted:
        labels = (ScoredLabel(x, taxonomy[x].name, accepted[x]) for x in _ranked(accepted))
        # A head learnt from discovery's assignments, which no person has checked.
        tag = replace(tag, decision="accepted", calibrated=False, labels=tuple(labels), reason=None)
    likeliest = (Candidate(x, candidates[x]) for x in _ranked(candidates)[:MAX_CANDIDATES])
    return replace(base, tag=tag, candidates=tuple(likeliest))


def is_unsure(tag: Tag, precision: float) -> bool:
    """Return whether the tag is a parent, or has no label at this precision target.

    A model often gives a new subject a near label, but seldom with much confidence.
    """
    return tag.decision == "parent" or all(label.confidence < precision for label in tag.labels)


def _most_specific(accepted: Mapping[str, float], taxonomy: Taxonomy) -> str:
    """Return the likeliest of the labels that have no accepted label under them."""
    ancestors = {ancestor.id for label_id in accepted for ancestor in taxonomy.ancestors(label_id)}
    return next(label_id for label_id in _ranked(accepted) if label_id not in ancestors)


def _ranked(confidences: Mapping[str, float]) -> list[str]:
    return sorted(confidences, key=confidences.__getitem__, reverse=True)

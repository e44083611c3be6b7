"""Samples a batch's live records for the drift stage. No text is sent to it."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import urlsplit

from more_itertools import windowed

from tagwell_models.results import Prediction, ScoredLabel, Tag
from tagwell_streams.events import Record
from tagwell_streams.log import Output
from tagwell_streams.messages import Observation, Observations, Series

MAX_PER_SERIES = 50
"""The most observations of a series in one batch, so that the one drift stage keeps up."""
SHINGLE_WORDS = 4
MAX_HASHED_WORDS = 200
MAX_SITE_LENGTH = 253


class DriftSampler:
    """Collects one batch's observations. It is false while it has none."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._observations: dict[Series, list[Observation]] = defaultdict(list)
        self._forgotten: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._observations or self._forgotten)

    def add_prediction(
        self, task: str, key: str, record: Record, text: str, prediction: Prediction
    ) -> None:
        observations = self._observations[Series(task, self._site(key, record))]
        if len(observations) < MAX_PER_SERIES:
            observations.append(observe(key, text, prediction, page=self._stream == "pages"))

    def add_correction(
        self, task: str, key: str, record: Record, tag: Tag, labels: Sequence[ScoredLabel]
    ) -> None:
        """Note whether a correction found an accepted answer wrong.

        To abstain or to give a parent is no mistake, so other answers don't count.
        """
        if tag.decision == "accepted":
            wrong = not {label.id for label in tag.labels} <= {label.id for label in labels}
            series = Series(task, self._site(key, record), corrections=True)
            self._observations[series].append(Observation(key, tag.model, wrong=wrong))

    def add_forgotten(self, key: str) -> None:
        self._forgotten.append(key)

    def report(self, partition: str, number: int) -> Output:
        """Return the message for the drift stage. `number` lets it drop a repeat."""
        series = tuple(self._observations.items())
        # One key, so that all of them meet in one partition.
        return Observations("drift", partition, number, series, tuple(self._forgotten)).to("drift")

    def _site(self, key: str, record: Record) -> str:
        if self._stream == "pages":
            return urlsplit(key).hostname or ""
        return (
            str(record.get("form", ""))[:MAX_SITE_LENGTH] if self._stream == "registrations" else ""
        )


def observe(key: str, text: str, prediction: Prediction, *, page: bool) -> Observation:
    """Summarise a prediction. Only a page's has a length and a MinHash."""
    return Observation(
        key,
        prediction.tag.model,
        labels=tuple(label.id for label in prediction.tag.labels),
        confidence=round(max((label.confidence for label in prediction.candidates), default=0), 3),
        length=len(text) if page else None,
        likeness=_min_hash(text) if page else None,
        sketch=prediction.sketch,
    )


def _min_hash(text: str) -> int:
    """Return a hash that two texts share with a probability equal to their Jaccard similarity.

    The title is left out, since a cookie wall in front of a page often leaves that as it was.
    """
    words = text.rpartition("\n")[2].split(maxsplit=MAX_HASHED_WORDS)[:MAX_HASHED_WORDS] or [""]
    shingles = windowed(words, SHINGLE_WORDS, fillvalue="")
    return min(zlib.crc32(" ".join(shingle).encode(errors="replace")) for shingle in shingles)

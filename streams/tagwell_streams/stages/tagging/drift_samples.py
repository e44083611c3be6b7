"""What a batch tells the drift stage of its live records. No text goes with it."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import urlsplit

from more_itertools import windowed

from tagwell_models.results import Prediction, ScoredLabel, Tag
from tagwell_streams.events import Record
from tagwell_streams.log import Output
from tagwell_streams.messages import Observation, Observations, Series

MAX_OF_SERIES = 50
"""In one batch. In a flood that is a sample, so the one drift stage keeps up with any number."""
SHINGLE = 4
WORDS = 200
LONGEST_SITE = 253


class DriftSampler:
    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._seen: dict[Series, list[Observation]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._seen)

    def tagged(self, task: str, key: str, record: Record, text: str, found: Prediction) -> None:
        seen = self._seen[Series(task, self._site(key, record))]
        if len(seen) < MAX_OF_SERIES:
            seen.append(observe(key, text, found, page=self._stream == "pages"))

    def corrected(
        self, task: str, key: str, record: Record, tag: Tag, labels: Sequence[ScoredLabel]
    ) -> None:
        """To abstain or to give a parent is no mistake, so only an accepted answer counts."""
        if tag.decision == "accepted":
            wrong = not {x.id for x in tag.labels} <= {x.id for x in labels}
            series = Series(task, self._site(key, record), corrections=True)
            self._seen[series].append(Observation(key, tag.model, wrong=wrong))

    def report(self, partition: str, number: int) -> Output:
        # One key, so that all of them meet in one partition.
        return Observations("drift", partition, number, tuple(self._seen.items())).to("drift")

    def _site(self, key: str, record: Record) -> str:
        if self._stream == "pages":
            return urlsplit(key).hostname or ""
        return str(record.get("form", ""))[:LONGEST_SITE] if self._stream == "registrations" else ""


def observe(key: str, text: str, found: Prediction, page: bool) -> Observation:
    return Observation(
        key,
        found.tag.model,
        labels=tuple(label.id for label in found.tag.labels),
        confidence=round(max((x.confidence for x in found.candidates), default=0), 3),
        length=len(text) if page else None,
        likeness=_min_hash(text) if page else None,
        sketch=found.sketch,
    )


def _min_hash(text: str) -> int:
    """Two texts get the same one with a chance equal to the share of phrases that they share.

    The title is left out, since a wall in front of a page often leaves that as it was.
    """
    words = text.rpartition("\n")[2].split(maxsplit=WORDS)[:WORDS] or [""]
    phrases = windowed(words, SHINGLE, fillvalue="")
    return min(zlib.crc32(" ".join(phrase).encode(errors="replace")) for phrase in phrases)

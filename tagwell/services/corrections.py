"""Resolves the labels of corrections, and keeps the history of corrections."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from tagwell.services.stream_index import StreamIndex
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_core.text import fold
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Message
from tagwell_streams.stages.tagging.corrections import EXAMPLES

MAX_KEPT_CHARACTERS = 300
"""A correction of a record is undone by its key, so only the start of its text is kept."""


def subject_of(key: str | None, text: str) -> str:
    """Return a digest of what a correction applies to: one record, or every record with a text."""
    return digest("text", fold(text)) if key is None else digest("key", key)


def label_ids(taxonomy: Taxonomy, task: str, spellings: Sequence[str | int]) -> list[str]:
    """Return the distinct ids of labels that are given by id, name or alias."""
    ids = []
    for spelling in spellings:
        label = taxonomy.find(str(spelling))
        if label is None:
            raise TagwellError(f"{spelling!r} is not one label of {task}.")
        ids.append(label.id)
    return list(dict.fromkeys(ids))


class CorrectionHistory(StreamIndex):
    """Every correction on `training-examples`, whoever sent it. An erased one is dropped."""

    streams = (EXAMPLES,)

    def clear(self) -> None:
        self._by_id: dict[str, TrainingExample] = {}
        self._by_subject: dict[str, dict[str, list[TrainingExample]]] = defaultdict(dict)

    def add(self, stream: str, message: Message) -> None:
        old = self._by_id.pop((message.key or b"").decode(), None)
        if old:
            self.revisions(old.task, old.key, old.text).remove(old)
        if not message.value:
            return
        example = msgspec.json.decode(message.value, type=TrainingExample)
        if example.key is not None:
            example = msgspec.structs.replace(example, text=example.text[:MAX_KEPT_CHARACTERS])
        self._by_id[example.id] = example
        subject = subject_of(example.key, example.text)
        revisions = self._by_subject[example.task].setdefault(subject, [])
        revisions.append(example)
        revisions.sort(key=lambda each: each.at)

    def find(self, example_id: str) -> TrainingExample | None:
        return self._by_id.get(example_id)

    def of_task(self, task: str) -> list[TrainingExample]:
        """Return a task's corrections and withdrawals, the newest first."""
        examples = [example for example in reversed(self._by_id.values()) if example.task == task]
        return sorted(examples, key=lambda example: example.at, reverse=True)

    def revisions(self, task: str, key: str | None, text: str) -> list[TrainingExample]:
        """Return the corrections of a record, or with no key of a text, the oldest first."""
        return self._by_subject[task].get(subject_of(key, text), [])

    def in_force(self, task: str, key: str | None, text: str) -> TrainingExample | None:
        """Return the correction that a record or a text has now, if any."""
        revisions = self.revisions(task, key, text)
        return revisions[-1] if revisions and revisions[-1].labels is not None else None

    def all_in_force(self, task: str) -> list[TrainingExample]:
        """Return the task's corrections that are neither replaced nor withdrawn, oldest first."""
        latest = (revisions[-1] for revisions in self._by_subject[task].values() if revisions)
        return sorted((x for x in latest if x.labels is not None), key=lambda x: x.at)

"""Corrections apply after the cache: a record's own, then one for its text, then the model."""

from collections.abc import Mapping

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.results import ScoredLabel, Tag
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Output
from tagwell_streams.messages import Correction, CorrectText
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.records import Head

EXAMPLES = "training-examples"


def supersedes(new: Correction, old: Correction | None) -> bool:
    return old is None or new.order > old.order


def store_text_correction(state: State, message: CorrectText) -> bool:
    """Says whether that changed anything."""
    key = _state_key(message.task, message.key)
    if newer := supersedes(message.correction, state.get(key, Correction)):
        state.put(key, message.correction)
    return newer


def corrected_tags(head: Head, state: State, taxonomies: Mapping[str, Taxonomy]) -> dict[str, Tag]:
    tags = {}
    for task, inference in head.inferences.items():
        tags[task] = inference.tag
        for_text = state.get(_state_key(task, inference.text), Correction)
        for correction in (head.corrections.get(task), for_text):
            if correction and correction.labels is not None:
                labels = _current(correction.labels, taxonomies.get(task))
                if correction.labels and not labels:
                    continue
                tags[task] = msgspec.structs.replace(
                    inference.tag, decision="corrected", labels=labels
                )
                break
    return tags


def _current(labels: tuple[ScoredLabel, ...], taxonomy: Taxonomy | None) -> tuple[ScoredLabel, ...]:
    """A correction follows a rename, a merge or a retirement, as the model's answers do."""
    now: dict[str, ScoredLabel] = {}
    for given in labels:
        if taxonomy is None or given.id not in taxonomy:
            now[given.id] = given
        elif not (label := taxonomy[given.id]).retired:
            now[label.id] = ScoredLabel(label.id, label.name, given.confidence)
    return tuple(now.values())


def training_example(task: str, key: str | None, text: str, correction: Correction) -> Output:
    labels = correction.labels
    example = TrainingExample(
        id=digest(EXAMPLES, str(correction.order.origin), correction.order.at.isoformat()),
        at=correction.order.at,
        task=task,
        key=key,
        text=text,
        labels=None if labels is None else tuple(label.id for label in labels),
    )
    return example.to(EXAMPLES, example.id)


def _state_key(task: str, text: str) -> str:
    return f"correction/{task}/{text}"

"""Applies people's corrections to the models' answers.

A record's own correction wins, then one for its text, and then the model.
"""

from collections.abc import Mapping

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.results import ScoredLabel, Tag
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Output
from tagwell_streams.messages import Correction, CorrectText
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import every_partition
from tagwell_streams.stages.tagging.records import Head

EXAMPLES = "training-examples"
KEY_OWNERS = {"correction": every_partition}


def supersedes(new: Correction, old: Correction | None) -> bool:
    return old is None or new.order > old.order


def store_text_correction(state: State, message: CorrectText) -> bool:
    """Store a correction of a text. Returns False if a newer one is already stored."""
    key = _state_key(message.task, message.key)
    if not supersedes(message.correction, state.get(key, Correction)):
        return False
    state.put(key, message.correction)
    return True


def corrected_tags(head: Head, state: State, taxonomies: Mapping[str, Taxonomy]) -> dict[str, Tag]:
    """Return a record's tags with its corrections applied."""
    tags = {}
    for task, inference in head.inferences.items():
        tags[task] = inference.tag
        for_text = state.get(_state_key(task, inference.text), Correction)
        for correction in (head.corrections.get(task), for_text):
            if correction and correction.labels is not None:
                labels = _in_current_taxonomy(correction.labels, taxonomies.get(task))
                if correction.labels and not labels:
                    continue
                tags[task] = msgspec.structs.replace(
                    inference.tag, decision="corrected", labels=labels, reason=None
                )
                break
    return tags


def _in_current_taxonomy(
    labels: tuple[ScoredLabel, ...], taxonomy: Taxonomy | None
) -> tuple[ScoredLabel, ...]:
    """Update corrected labels for renames, merges and retirements in the taxonomy."""
    current: dict[str, ScoredLabel] = {}
    for given in labels:
        if taxonomy is None or given.id not in taxonomy:
            current[given.id] = given
        elif not taxonomy[given.id].retired:
            label = taxonomy[given.id]
            current[label.id] = ScoredLabel(label.id, label.name, given.confidence)
    return tuple(current.values())


def training_example(task: str, key: str | None, text: str, correction: Correction) -> Output:
    """Build the event that keeps a correction, with its text, for training."""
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

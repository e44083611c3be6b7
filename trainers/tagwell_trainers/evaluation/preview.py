"""Previews what a version would change on a sample of live records, were it to go live."""

from collections.abc import Collection, Sequence

import msgspec

from tagwell_models.predictors import Predictor, load_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example
from tagwell_trainers.engine.memory import free_memory
from tagwell_trainers.evaluation import gate

MAX_EXAMPLES = 5
MIN_LABELLED = 20
MIN_UNTAUGHT_LOST = 3
MAX_UNTAUGHT_LOST_SHARE = 0.1
LabelIds = tuple[str, ...]


class LabelChange(msgspec.Struct, frozen=True):
    text: str
    before: tuple[str, ...]
    after: tuple[str, ...]


class Preview(msgspec.Struct, frozen=True):
    records: int
    changed: int
    labelled: int
    """How many records the live model labels."""
    lost: int
    """How many would keep none of their labels, nor get a narrower one."""
    examples: list[LabelChange]

    def loses_over(self, share: float) -> bool:
        """Return whether more than this share would lose their label, given enough records."""
        return self.labelled >= MIN_LABELLED and self.lost > share * self.labelled


def lost_untaught_labels(
    before: Sequence[LabelIds], after: Sequence[LabelIds], untaught: Collection[str]
) -> str | None:
    """Say how many texts lose a label that the new data lacks, or return None if it is few."""
    pairs = [({*old} & {*untaught}, {*new}) for old, new in zip(before, after, strict=True)]
    labelled = sum(bool(old) for old, _ in pairs)
    lost = sum(bool(old - new) for old, new in pairs)
    if lost < MIN_UNTAUGHT_LOST or lost <= MAX_UNTAUGHT_LOST_SHARE * labelled:
        return None
    return f"of {labelled} texts with labels that the new data lacks, {lost} would lose them"


def preview_versions(
    registry: Registry, live: Manifest, new: Manifest, settings: ModelSettings, texts: Sequence[str]
) -> Preview:
    """Compare two published versions on the texts. Only one of them is in memory at a time."""
    before = predict_labels(load_predictor(registry, live, settings), texts)
    free_memory()
    after = predict_labels(load_predictor(registry, new, settings), texts)
    free_memory()
    return compare_labels(texts, before, after, registry.taxonomy(new))


def predict_labels(predictor: Predictor, texts: Sequence[str]) -> list[LabelIds]:
    """Return the sorted ids of the labels that a model gives each text."""
    pairs = gate.predict_examples(predictor, [Example(text, ()) for text in texts])
    return [tuple(sorted(label.id for label in prediction.tag.labels)) for _, prediction in pairs]


def compare_labels(
    texts: Sequence[str], before: Sequence[LabelIds], after: Sequence[LabelIds], taxonomy: Taxonomy
) -> Preview:
    """Count the texts whose labels change or are lost. `taxonomy` is the new version's."""

    def is_lost(row: LabelChange) -> bool:
        old_labels = taxonomy.current(row.before)
        ancestors = {ancestor.id for label in row.after for ancestor in taxonomy.ancestors(label)}
        return bool(old_labels) and ancestors.union(row.after).isdisjoint(old_labels)

    rows = list(map(LabelChange, texts, before, after))
    changed = [row for row in rows if row.before != row.after]
    changed.sort(key=lambda row: not is_lost(row))
    return Preview(
        records=len(rows),
        changed=len(changed),
        labelled=sum(bool(row.before) for row in rows),
        lost=sum(map(is_lost, rows)),
        examples=changed[:MAX_EXAMPLES],
    )

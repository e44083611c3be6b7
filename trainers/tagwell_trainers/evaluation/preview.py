"""What a version would change on a sample of live records, were it to go live."""

from collections.abc import Sequence

import msgspec

from tagwell_models.predictors import Predictor
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example
from tagwell_trainers.evaluation import gate

SHOWN = 5
FEWEST = 20


class LabelChange(msgspec.Struct, frozen=True):
    text: str
    before: tuple[str, ...]
    after: tuple[str, ...]


class Preview(msgspec.Struct, frozen=True):
    records: int
    changed: int
    labelled: int
    """By the live model."""
    lost: int
    """Those that would keep none of their labels, nor get a narrower one."""
    examples: list[LabelChange]

    def loses_over(self, share: float) -> bool:
        return self.labelled >= FEWEST and self.lost > share * self.labelled


def preview(live: Predictor, new: Predictor, texts: Sequence[str], taxonomy: Taxonomy) -> Preview:
    """`taxonomy` is the new version's."""

    def labels(predictor: Predictor) -> list[tuple[str, ...]]:
        found = gate.answers(predictor, [Example(text, ()) for text in texts])
        return [tuple(sorted(label.id for label in x.tag.labels)) for _, x in found]

    def is_lost(row: LabelChange) -> bool:
        kept = {*row.after, *(x.id for label in row.after for x in taxonomy.ancestors(label))}
        return bool(had := taxonomy.current(row.before)) and kept.isdisjoint(had)

    rows = list(map(LabelChange, texts, labels(live), labels(new)))
    changed = sorted((x for x in rows if x.before != x.after), key=lambda x: not is_lost(x))
    labelled, lost = sum(bool(x.before) for x in rows), sum(map(is_lost, rows))
    return Preview(len(rows), len(changed), labelled, lost, changed[:SHOWN])

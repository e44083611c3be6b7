"""The refresh policy: what a task's labels now are, and whether and how to train on them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from models.registry import Manifest
from models.tasks import Task, built_with
from models.taxonomy import Taxonomy
from models.trained.classifier import text_key
from streams.events import TrainingExample
from trainers.examples import Example, data_hash
from trainers.settings import RefreshSettings

Action = Literal["retrain", "continue", "rebuild", "nothing"]


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str
    tried: Manifest | None = None
    """A version that was made from the very same labels, and is not live."""


def with_corrections(
    earlier: Sequence[Example],
    corrections: Iterable[TrainingExample],
    taxonomy: Taxonomy,
    multi_label: bool,
) -> list[Example]:
    """What the live model learnt from, with the latest word on each text or record laid over it."""
    ordered = sorted(corrections, key=lambda x: x.at)
    latest = {(x.key is None, x.key or text_key(x.text)): x for x in ordered}
    examples = {example.key: example for example in earlier}
    for old in ordered:
        # The live model may have learnt a correction that has since been changed or withdrawn.
        learnt = examples.get(key := text_key(old.text))
        if learnt and old.labels is not None and learnt.labels == _labels(old, taxonomy):
            del examples[key]
    for correction in sorted(latest.values(), key=lambda x: x.at):
        labels = _labels(correction, taxonomy)
        if labels or (multi_label and correction.labels == ()):
            examples[text_key(correction.text)] = Example(correction.text, labels)
    return [example for _, example in sorted(examples.items())]


def decide(
    task: Task,
    taxonomy: Taxonomy,
    examples: Sequence[Example],
    earlier: Sequence[Example],
    live: Manifest,
    versions: Iterable[Manifest],
    settings: RefreshSettings,
) -> Decision:
    """`earlier` is what `live` learnt from."""
    edited = _edit(task, taxonomy, live)
    changes = _changes(examples, earlier)
    if not live.data_hash and len(examples) < settings.fewest_labels:
        if edited:
            return Decision("rebuild", edited)
        texts = f"{len(examples):,} labelled texts"
        return Decision("nothing", f"{texts}, and a first model needs {settings.fewest_labels:,}")
    if not edited and not changes:
        return Decision("nothing", "no label has changed")
    wanted = data_hash(examples)
    for tried in (x for x in versions if x.version != live.version and x.data_hash == wanted):
        # Or each night would undo a rollback, or fail the same gate again.
        if not _edit(task, taxonomy, tried):
            reason = f"no label has changed since {tried.card.model}, which is not live"
            return Decision("nothing", reason, tried)
    if edited or not live.data_hash:
        return Decision("retrain", edited or f"the first {len(examples):,} labelled texts")

    had = Counter(label for example in earlier for label in example.labels)
    changed = Counter(label for _, label in changes if label)
    for label, count in changed.most_common():
        if count >= max(settings.large_count, settings.large_share * had[label]):
            return Decision(
                "retrain", f"{label} had {had[label]:,} examples, and {count:,} changed"
            )
    return Decision("continue", f"the labels of {len({key for key, _ in changes}):,} texts changed")


def _edit(task: Task, taxonomy: Taxonomy, version: Manifest) -> str | None:
    if taxonomy.version != version.taxonomy:
        return "the taxonomy changed"
    changed = (
        name for name, was in built_with(version.config).items() if getattr(task, name) != was
    )
    return next((f"the task's {name} changed" for name in changed), None)


def _changes(now: Sequence[Example], before: Sequence[Example]) -> set[tuple[str, str]]:
    """Each text and label that only one side has. A text with no label has an empty one."""
    new, old = ({(x.key, y) for x in side for y in x.labels or [""]} for side in (now, before))
    return new ^ old


def _labels(correction: TrainingExample, taxonomy: Taxonomy) -> tuple[str, ...]:
    return tuple(sorted(taxonomy.current(correction.labels or ())))

"""The refresh policy: what a task's labels now are, and whether and how to train on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tagwell_core.text import text_key
from tagwell_models.model_config import (
    TaskOptions,
)
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TrainingExample
from tagwell_trainers.data.examples import Example, data_hash
from tagwell_trainers.settings import RefreshSettings

Action = Literal["retrain", "continue", "rebuild", "nothing"]


@dataclass(frozen=True)
class RefreshDecision:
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
    """What the live model learnt from, with the latest word on each text or record laid over it.

    A correction of a text wins. Those of records that share a text vote, and so does a file.
    """
    ordered = sorted(corrections, key=lambda x: x.at)
    examples = {example.key: example for example in earlier}
    for key in {text_key(x.text) for x in ordered}:
        # The live model may have learnt a correction that has since been changed or withdrawn.
        if (learnt := examples.get(key)) and learnt.corrects:
            del examples[key]
            if labels := taxonomy.current(learnt.overrules or ()):
                examples[key] = Example(learnt.text, labels)

    standing = defaultdict(list)
    for x in {(x.key is None, x.key or text_key(x.text)): x for x in ordered}.values():
        if _labels(x, taxonomy) or (multi_label and x.labels == ()):
            standing[text_key(x.text)].append(x)
    for key, group in standing.items():
        filed = examples[key].labels if key in examples and not examples[key].by_model else None
        if of_text := [x for x in group if x.key is None]:
            [said] = of_text
            examples[key] = Example(said.text, _labels(said, taxonomy), (), False, "text", filed)
            continue
        group.sort(key=lambda x: x.at, reverse=True)
        # Of equals the first wins: the file's, or else the latest.
        votes = Counter(
            [*([] if filed is None else [filed]), *(_labels(x, taxonomy) for x in group)]
        )
        if (labels := votes.most_common(1)[0][0]) != filed:
            examples[key] = Example(group[0].text, labels, (), False, "record", filed)
    return [example for _, example in sorted(examples.items())]


def decide(
    task: Task,
    taxonomy: Taxonomy,
    examples: Sequence[Example],
    earlier: Sequence[Example],
    live: Manifest,
    versions: Iterable[Manifest],
    settings: RefreshSettings,
) -> RefreshDecision:
    """`earlier` is what `live` learnt from."""
    edited = _edit(task, taxonomy, live)
    changes = _changes(examples, earlier)
    if not live.data_hash and len(examples) < settings.fewest_labels:
        if edited:
            return RefreshDecision("rebuild", edited)
        texts = f"{len(examples):,} labelled texts"
        return RefreshDecision(
            "nothing", f"{texts}, and a first model needs {settings.fewest_labels:,}"
        )
    if not edited and not changes:
        return RefreshDecision("nothing", "no label has changed")
    wanted = data_hash(examples)
    for tried in (x for x in versions if x.version != live.version and x.data_hash == wanted):
        # Or each night would undo a rollback, or fail the same gate again.
        if not _edit(task, taxonomy, tried):
            reason = f"no label has changed since {tried.card.model}, which is not live"
            return RefreshDecision("nothing", reason, tried)
    if edited or not live.data_hash:
        return RefreshDecision("retrain", edited or f"the first {len(examples):,} labelled texts")

    had = Counter(label for example in earlier for label in example.labels)
    changed = Counter(label for _, label in changes if label)
    for label, count in changed.most_common():
        if count >= max(settings.large_count, settings.large_share * had[label]):
            return RefreshDecision(
                "retrain", f"{label} had {had[label]:,} examples, and {count:,} changed"
            )
    return RefreshDecision(
        "continue", f"the labels of {len({key for key, _ in changes}):,} texts changed"
    )


def _edit(task: Task, taxonomy: Taxonomy, version: Manifest) -> str | None:
    # `tagwell taxonomy` makes a version that answers in a taxonomy which it was not trained on.
    if taxonomy.version != version.taxonomy or (version.trained and version.trained.relabels):
        return "the taxonomy changed"
    built_with = TaskOptions.of(version.config)._asdict()
    changed = (name for name, was in built_with.items() if getattr(task, name) != was)
    return next((f"the task's {name} changed" for name in changed), None)


def _changes(now: Sequence[Example], before: Sequence[Example]) -> set[tuple[str, str]]:
    """Each text and label that only one side has. A text with no label has an empty one."""
    new, old = ({(x.key, y) for x in side for y in x.labels or [""]} for side in (now, before))
    return new ^ old


def _labels(correction: TrainingExample, taxonomy: Taxonomy) -> tuple[str, ...]:
    return tuple(sorted(taxonomy.current(correction.labels or ())))

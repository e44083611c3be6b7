"""The refresh policy: what a task's labels now are, and whether and how to train on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tagwell_core.plurals import counted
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
) -> list[Example]:
    """Apply the latest correction of each text or record to the live model's examples.

    A correction of a text wins. Those of records that share a text vote, and so does a file.
    """
    ordered = sorted(corrections, key=lambda correction: correction.at)
    examples = {example.key: example for example in earlier}
    for key in {text_key(correction.text) for correction in ordered}:
        # The live model may have learnt a correction that has since been changed or withdrawn.
        learnt = examples.get(key)
        if learnt and learnt.corrects:
            del examples[key]
            labels = taxonomy.current(learnt.overrules or ())
            if labels or learnt.overrules == ():
                examples[key] = Example(learnt.text, labels)

    latest = {}
    for correction in ordered:
        corrects_text = correction.key is None
        latest[corrects_text, correction.key or text_key(correction.text)] = correction
    by_text = defaultdict(list)
    for correction in latest.values():
        if _current_labels(correction, taxonomy) or correction.labels == ():
            by_text[text_key(correction.text)].append(correction)

    for key, group in by_text.items():
        from_file = examples[key].labels if key in examples and not examples[key].by_model else None
        corrected = _resolve(group, from_file, taxonomy)
        if corrected:
            examples[key] = corrected
    return [example for _, example in sorted(examples.items())]


def _resolve(
    corrections: Sequence[TrainingExample], from_file: tuple[str, ...] | None, taxonomy: Taxonomy
) -> Example | None:
    """Return the example that one text's corrections make, or None if the file's labels stand."""
    for correction in corrections:
        if correction.key is None:
            labels = _current_labels(correction, taxonomy)
            return Example(correction.text, labels, corrects="text", overrules=from_file)
    newest_first = sorted(corrections, key=lambda correction: correction.at, reverse=True)
    # In a tie the first vote wins: the file's, or else the latest.
    votes = Counter([] if from_file is None else [from_file])
    votes.update(_current_labels(correction, taxonomy) for correction in newest_first)
    labels = votes.most_common(1)[0][0]
    if labels == from_file:
        return None
    return Example(newest_first[0].text, labels, corrects="record", overrules=from_file)


def decide(
    task: Task,
    taxonomy: Taxonomy,
    examples: Sequence[Example],
    earlier: Sequence[Example],
    live: Manifest,
    versions: Iterable[Manifest],
    settings: RefreshSettings,
) -> RefreshDecision:
    """Decide how to refresh a task, given its examples now and the `earlier` ones of `live`."""
    definition_change = _definition_change(task, taxonomy, live)
    changes = _changed_labels(examples, earlier)
    if not live.data_hash and len(examples) < settings.fewest_labels:
        if definition_change:
            return RefreshDecision("rebuild", definition_change)
        texts = counted(len(examples), "labelled text")
        return RefreshDecision(
            "nothing", f"{texts}, and a first model needs {settings.fewest_labels:,}"
        )
    if not definition_change and not changes:
        return RefreshDecision("nothing", "no label has changed")
    examples_hash = data_hash(examples)
    for tried in (
        version
        for version in versions
        if version.version != live.version and version.data_hash == examples_hash
    ):
        # Or each night would undo a rollback, or fail the same gate again.
        if not _definition_change(task, taxonomy, tried):
            reason = f"no label has changed since {tried.card.model}, which is not live"
            return RefreshDecision("nothing", reason, tried)
    if definition_change or not live.data_hash:
        return RefreshDecision(
            "retrain", definition_change or f"the first {len(examples):,} labelled texts"
        )

    counts_before = Counter(label for example in earlier for label in example.labels)
    changed = Counter(label for _, label in changes if label)
    for label, count in changed.most_common():
        if count >= max(settings.large_count, settings.large_share * counts_before[label]):
            return RefreshDecision(
                "retrain", f"{label} had {counts_before[label]:,} examples, and {count:,} changed"
            )
    return RefreshDecision(
        "continue", f"the labels of {len({key for key, _ in changes}):,} texts changed"
    )


def _definition_change(task: Task, taxonomy: Taxonomy, version: Manifest) -> str | None:
    """Say how the task or its taxonomy differs from what the version was built for, if at all."""
    # `tagwell taxonomy` makes a version that answers in a taxonomy which it was not trained on.
    if taxonomy.version != version.taxonomy or (version.trained and version.trained.relabels):
        return "the taxonomy changed"
    built_with = TaskOptions.of(version.config)._asdict()
    changed = (name for name, value in built_with.items() if getattr(task, name) != value)
    return next((f"the task's {name} changed" for name in changed), None)


def _changed_labels(now: Sequence[Example], before: Sequence[Example]) -> set[tuple[str, str]]:
    """Return the pairs of text key and label that only one side has. No label counts as ""."""

    def pairs(examples: Sequence[Example]) -> set[tuple[str, str]]:
        return {(example.key, label) for example in examples for label in example.labels or [""]}

    return pairs(now) ^ pairs(before)


def _current_labels(correction: TrainingExample, taxonomy: Taxonomy) -> tuple[str, ...]:
    return tuple(sorted(taxonomy.current(correction.labels or ())))

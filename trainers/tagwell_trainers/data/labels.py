"""Chooses a model's labels, collapses the rare ones, and checks that ids keep their meaning."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tagwell_core.errors import TagwellError
from tagwell_core.text import words
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import MAX_LISTED_LINES, Example

STEM_LENGTH = 4


def model_labels(taxonomy: Taxonomy, examples: Iterable[Example]) -> list[Label]:
    """Return the labels that have examples. All others are left to the prior."""
    used = {label for example in examples for label in example.labels}
    return [node for node in taxonomy if node.id in used]


def collapse(taxonomy: Taxonomy, examples: Sequence[Example], min_examples: int) -> dict[str, str]:
    """Map each label with too few examples to its nearest ancestor with enough, or to its root."""
    counts = Counter(
        label
        for example in examples
        for label in {
            node.id for label_id in example.labels for node in _lineage(taxonomy, label_id)
        }
    )
    fallbacks = {}
    for label in model_labels(taxonomy, examples):
        lineage = _lineage(taxonomy, label.id)
        fallback = next((node for node in lineage if counts[node.id] >= min_examples), lineage[-1])
        if fallback.id != label.id:
            fallbacks[label.id] = fallback.id
    return fallbacks


def describe(taxonomy: Taxonomy, label: Label) -> str:
    """Return a label's name, with its description or else with its parent's name."""
    if label.description:
        return f"{label.name}. {label.description}"
    return f"{taxonomy[label.parent].name}: {label.name}" if label.parent else label.name


def check_meanings(new: Taxonomy, earlier: Iterable[Taxonomy]) -> None:
    """Refuse a taxonomy that gives a used id to another label. Rewording a name is allowed.

    Each id is compared with the last of the `earlier` taxonomies that has it.
    """
    last = {
        old_label.id: (old_label, old_taxonomy)
        for old_taxonomy in earlier
        for old_label in old_taxonomy.labels
    }
    changes = {
        label.id: f"  {label.id!r} was {old_label.name!r}, and would be {label.name!r}"
        for old_label, old_taxonomy in last.values()
        for label in ([new[old_label.id]] if old_label.id in new else [])
        if label.id == old_label.id and not _same_meaning(old_label, label, old_taxonomy)
    }
    if changes:
        advice = (
            "Stored tags and corrections rely on these ids. Give a new label a new id. "
            "To rename a label, list its old name among its aliases."
        )
        problem = "The taxonomy changes what an id means:"
        raise TagwellError("\n".join([problem, *list(changes.values())[:MAX_LISTED_LINES], advice]))


def _same_meaning(old_label: Label, label: Label, old_taxonomy: Taxonomy) -> bool:
    """Return whether `label` can be taken as a rewording of `old_label`."""
    # A bare code, as a training file may have, is still waiting for its name.
    is_code = (
        words(old_label.name) == words(old_label.id)
        and not old_label.description
        and not _is_word(old_label.id)
    )
    if is_code or words(old_label.name) in map(words, (label.name, *label.aliases)):
        return True
    other = old_taxonomy.find(label.name)
    if other is not None and words(other.name) == words(label.name):
        return other.id == old_label.id
    return bool(_stems(old_label.id, old_label.name, *old_label.aliases) & _stems(label.name))


def _is_word(text: str) -> bool:
    return len(text) >= STEM_LENGTH and not any(map(str.isdigit, text))


def _stems(*texts: str) -> set[str]:
    return {word[:STEM_LENGTH] for text in texts for word in words(text)} - {"and", "of", "the"}


def _lineage(taxonomy: Taxonomy, label_id: str) -> list[Label]:
    """Return a label and its ancestors, nearest first."""
    return [taxonomy[label_id], *taxonomy.ancestors(label_id)]

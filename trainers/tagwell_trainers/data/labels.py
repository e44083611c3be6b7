"""Which labels a model tells apart, which of them collapse, and what an id may not become."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tagwell_core.errors import TagwellError
from tagwell_core.text import words
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import MAX_NAMED, Example

STEM = 4


def model_labels(taxonomy: Taxonomy, examples: Iterable[Example]) -> list[Label]:
    """The leaves, which a name alone can stand for, and the inner labels that have examples."""
    used = {label for example in examples for label in example.labels}
    return [x for x in taxonomy if x.id in used or not taxonomy.children(x.id)]


def collapse(taxonomy: Taxonomy, examples: Sequence[Example], fewest: int) -> dict[str, str]:
    """Each label with too few examples, and the nearest ancestor that has enough, or its root."""
    counts = Counter(
        label
        for example in examples
        for label in {x.id for own in example.labels for x in _lineage(taxonomy, own)}
    )
    stand_ins = {}
    for label in model_labels(taxonomy, examples):
        lineage = _lineage(taxonomy, label.id)
        stand_in = next((x for x in lineage if counts[x.id] >= fewest), lineage[-1])
        if stand_in.id != label.id:
            stand_ins[label.id] = stand_in.id
    return stand_ins


def describe(taxonomy: Taxonomy, label: Label) -> str:
    """A label's name, with its description or else with its parent's name."""
    if label.description:
        return f"{label.name}. {label.description}"
    return f"{taxonomy[label.parent].name}: {label.name}" if label.parent else label.name


def check_meanings(new: Taxonomy, earlier: Iterable[Taxonomy]) -> None:
    """Refuse a taxonomy that gives a used id to another label. Rewording a name is allowed.

    Each id is compared with the last of the `earlier` taxonomies that has it.
    """
    last = {was.id: (was, old) for old in earlier for was in old.labels}
    changes = {
        label.id: f"  {label.id!r} was {was.name!r}, and would be {label.name!r}"
        for was, old in last.values()
        for label in ([new[was.id]] if was.id in new else [])
        if label.id == was.id and not _same_meaning(was, label, old)
    }
    if changes:
        advice = (
            "Stored tags and corrections rely on these ids. Give a new label a new id. "
            "To rename a label, list its old name among its aliases."
        )
        problem = "The taxonomy changes what an id means:"
        raise TagwellError("\n".join([problem, *list(changes.values())[:MAX_NAMED], advice]))


def _same_meaning(was: Label, label: Label, old: Taxonomy) -> bool:
    # A bare code, as a training file may have, is still waiting for its name.
    is_code = words(was.name) == words(was.id) and not was.description and not _is_word(was.id)
    if is_code or words(was.name) in map(words, (label.name, *label.aliases)):
        return True
    other = old.find(label.name)
    if other is not None and words(other.name) == words(label.name):
        return other.id == was.id
    return bool(_stems(was.id, was.name, *was.aliases) & _stems(label.name))


def _is_word(text: str) -> bool:
    return len(text) >= STEM and not any(map(str.isdigit, text))


def _stems(*texts: str) -> set[str]:
    return {word[:STEM] for text in texts for word in words(text)} - {"and", "of", "the"}


def _lineage(taxonomy: Taxonomy, label_id: str) -> list[Label]:
    return [taxonomy[label_id], *taxonomy.ancestors(label_id)]

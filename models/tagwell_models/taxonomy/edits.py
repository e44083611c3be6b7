"""Changes to a taxonomy. None of them drops an id, or gives one another meaning."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_models.taxonomy.tree import Label, Taxonomy


def rename(taxonomy: Taxonomy, label_id: str, name: str, description: str | None) -> Taxonomy:
    """Rename a label. Its old name becomes an alias, so files and corrections still work."""
    label = _label_in_use(taxonomy, label_id)
    name = " ".join(name.split())
    if not name:
        raise TagwellError("The new name is empty.")
    for other in taxonomy:
        if other != label and fold(other.name) == fold(name):
            raise TagwellError(f"{other.id!r} has that name already. To join the two, merge them.")
    aliases = tuple(x for x in dict.fromkeys((*label.aliases, label.name)) if fold(x) != fold(name))
    description = label.description if description is None else description
    return _replace_labels(
        taxonomy, [replace(label, name=name, aliases=aliases, description=description)]
    )


def merge(taxonomy: Taxonomy, label_ids: Sequence[str], into: str) -> Taxonomy:
    """Merge labels into another, which also takes their children."""
    for label_id in label_ids:
        label = _label_in_use(taxonomy, label_id)
        successor = _label_in_use(taxonomy, into)
        if label == successor:
            raise TagwellError(f"{label.id!r} can't be merged into itself.")
        changed = [replace(child, parent=successor.id) for child in taxonomy.children(label.id)]
        if label in taxonomy.ancestors(successor.id):
            changed.append(replace(successor, parent=label.parent))
        taxonomy = _replace_labels(taxonomy, [*changed, replace(label, successor=successor.id)])
    return taxonomy


def retire(taxonomy: Taxonomy, label_ids: Iterable[str]) -> Taxonomy:
    """Take labels out of use. Their records lose them, and their children move up."""
    retired = {_label_in_use(taxonomy, label_id).id for label_id in label_ids}
    changed = []
    for label in taxonomy:
        if label.id in retired:
            changed.append(replace(label, retired=True))
        else:
            changed.append(replace(label, parent=_nearest_parent(taxonomy, label, retired)))
    return _replace_labels(taxonomy, changed)


def revive(taxonomy: Taxonomy, label_id: str) -> Taxonomy:
    """Bring a retired label back into use, under its nearest ancestor in use."""
    label = taxonomy[label_id]
    return _replace_labels(
        taxonomy, [replace(label, retired=False, parent=_nearest_parent(taxonomy, label, set()))]
    )


def keep_ids(new: Taxonomy, old: Taxonomy) -> Taxonomy:
    """Return `new`, with the labels that only `old` has added as retired ones."""
    gone = [label for label in old.labels if label.id not in new]
    return Taxonomy([*new.labels, *(replace(x, retired=x.successor is None) for x in gone)])


def _nearest_parent(taxonomy: Taxonomy, label: Label, gone: set[str]) -> str | None:
    """Return the nearest ancestor that is neither retired nor about to be."""
    above = taxonomy.ancestors(label.id)
    return next((x.id for x in above if x.id not in gone and not x.retired), None)


def _label_in_use(taxonomy: Taxonomy, spelling: str) -> Label:
    """Return the label in use with this id or name, or raise an error that says why none is."""
    if spelling in taxonomy and taxonomy.current([spelling]) != (spelling,):
        now = taxonomy.current([spelling])
        raise TagwellError(f"{spelling!r} is {f'merged into {now[0]!r}' if now else 'retired'}.")
    label = taxonomy.find(spelling)
    if label is None:
        close = get_close_matches(spelling[:100], [x.id for x in taxonomy], n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "`tagwell taxonomy show` lists them."
        raise TagwellError(f"No label has the id or name {spelling!r}. {advice}")
    return label


def _replace_labels(taxonomy: Taxonomy, changed: Iterable[Label]) -> Taxonomy:
    return Taxonomy({x.id: x for x in (*taxonomy.labels, *changed)}.values())

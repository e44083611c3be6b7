"""Changes to a taxonomy. None of them drops an id, or gives one another meaning."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_models.taxonomy.tree import Label, Taxonomy


def rename(taxonomy: Taxonomy, label_id: str, name: str, description: str | None) -> Taxonomy:
    """The old name becomes an alias, so files and corrections that use it still work."""
    label, name = _in_use(taxonomy, label_id), " ".join(name.split())
    if not name:
        raise TagwellError("The new name is empty.")
    if other := next((x for x in taxonomy if fold(x.name) == fold(name) and x != label), None):
        raise TagwellError(f"{other.id!r} has that name already. To join the two, merge them.")
    aliases = tuple(x for x in dict.fromkeys((*label.aliases, label.name)) if fold(x) != fold(name))
    description = label.description if description is None else description
    return _with(taxonomy, [replace(label, name=name, aliases=aliases, description=description)])


def merge(taxonomy: Taxonomy, label_ids: Sequence[str], into: str) -> Taxonomy:
    """The merged labels' children go with them."""
    for label_id in label_ids:
        label, heir = _in_use(taxonomy, label_id), _in_use(taxonomy, into)
        if label == heir:
            raise TagwellError(f"{label.id!r} can't be merged into itself.")
        changed = [replace(child, parent=heir.id) for child in taxonomy.children(label.id)]
        if label in taxonomy.ancestors(heir.id):
            changed.append(replace(heir, parent=label.parent))
        taxonomy = _with(taxonomy, [*changed, replace(label, successor=heir.id)])
    return taxonomy


def retire(taxonomy: Taxonomy, label_ids: Iterable[str]) -> Taxonomy:
    """A retired label's records lose it, and its children move up."""
    return _retired(taxonomy, {_in_use(taxonomy, label_id).id for label_id in label_ids})


def revive(taxonomy: Taxonomy, label_id: str) -> Taxonomy:
    label = taxonomy[label_id]
    return _with(taxonomy, [replace(label, retired=False, parent=_parent(taxonomy, label, set()))])


def keep_ids(new: Taxonomy, old: Taxonomy) -> Taxonomy:
    """`new`, with the labels that only `old` has as retired ones."""
    gone = [label for label in old.labels if label.id not in new]
    return Taxonomy([*new.labels, *(replace(x, retired=x.successor is None) for x in gone)])


def _retired(taxonomy: Taxonomy, ids: set[str]) -> Taxonomy:
    return _with(
        taxonomy,
        [
            replace(x, retired=True)
            if x.id in ids
            else replace(x, parent=_parent(taxonomy, x, ids))
            for x in taxonomy
        ],
    )


def _parent(taxonomy: Taxonomy, label: Label, gone: set[str]) -> str | None:
    above = taxonomy.ancestors(label.id)
    return next((x.id for x in above if x.id not in gone and not x.retired), None)


def _in_use(taxonomy: Taxonomy, spelling: str) -> Label:
    if spelling in taxonomy and taxonomy.current([spelling]) != (spelling,):
        now = taxonomy.current([spelling])
        raise TagwellError(f"{spelling!r} is {f'merged into {now[0]!r}' if now else 'retired'}.")
    if (label := taxonomy.find(spelling)) is None:
        close = get_close_matches(spelling[:100], [x.id for x in taxonomy], n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "`tagwell taxonomy show` lists them."
        raise TagwellError(f"No label has the id or name {spelling!r}. {advice}")
    return label


def _with(taxonomy: Taxonomy, changed: Iterable[Label]) -> Taxonomy:
    return Taxonomy({x.id: x for x in (*taxonomy.labels, *changed)}.values())

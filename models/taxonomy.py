"""A taxonomy: a tree of labels whose ids never change their meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from models.errors import TagwellError
from models.text import digest, fold


class Label(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    parent: str | None = None
    description: str = ""
    aliases: tuple[str, ...] = ()
    successor: str | None = None
    """Set once the label is merged or retired: the label that takes its records."""


class Taxonomy:
    """Iterates over the labels in use. Merged and retired ids resolve to their successor."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.labels = tuple(labels)
        self._by_id = {label.id: label for label in self.labels}
        self._check()
        self.version = digest(msgspec.json.encode(sorted(self.labels, key=lambda x: x.id)))[:12]
        self._children: dict[str | None, list[Label]] = defaultdict(list)
        for label in self:
            self._children[self[label.parent].id if label.parent else None].append(label)
        self._spellings = self._index_spellings()

    def __iter__(self) -> Iterator[Label]:
        return (label for label in self.labels if label.successor is None)

    def __contains__(self, label_id: object) -> bool:
        return label_id in self._by_id

    def __getitem__(self, label_id: str) -> Label:
        label = self._by_id[label_id]
        return self[label.successor] if label.successor else label

    def children(self, label_id: str | None) -> list[Label]:
        """The labels right under a label, or the roots for None."""
        return self._children.get(label_id, [])

    def ancestors(self, label_id: str) -> list[Label]:
        """From the parent up to the root."""
        parent = self[label_id].parent
        return [self[parent], *self.ancestors(parent)] if parent else []

    def find(self, spelling: str) -> Label | None:
        """The one label that has this id, else this name, else this alias, in any letter case."""
        if spelling in self._by_id:
            return self[spelling]
        ids = self._spellings.get(fold(spelling), set())
        return self[next(iter(ids))] if len(ids) == 1 else None

    def _index_spellings(self) -> dict[str, set[str]]:
        aliases: dict[str, set[str]] = defaultdict(set)
        names: dict[str, set[str]] = defaultdict(set)
        ids: dict[str, set[str]] = defaultdict(set)
        for label in self.labels:
            current = self[label.id].id
            ids[fold(label.id)].add(current)
            names[fold(label.name)].add(current)
            for alias in label.aliases:
                aliases[fold(alias)].add(current)
        return {**aliases, **names, **ids}

    def _check(self) -> None:
        if not self.labels:
            raise TagwellError("The taxonomy has no labels.")
        if repeated := [i for i, n in Counter(x.id for x in self.labels).items() if n > 1]:
            raise TagwellError(f"The taxonomy has these ids more than once: {', '.join(repeated)}.")
        for label in self.labels:
            for role, other in (("parent", label.parent), ("successor", label.successor)):
                if other is not None and other not in self._by_id:
                    raise TagwellError(
                        f"Label {label.id!r} names the {role} {other!r}, "
                        "but no label of the taxonomy has that id."
                    )
        for label in self.labels:
            path = [label.id]
            while following := self._by_id[path[-1]].successor or self._by_id[path[-1]].parent:
                if following in path:
                    cycle = " -> ".join([*path[path.index(following) :], following])
                    raise TagwellError(f"The taxonomy has a cycle: {cycle}.")
                path.append(following)

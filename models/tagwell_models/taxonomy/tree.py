"""A taxonomy: a tree of labels whose ids never change their meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_core.text import fold


class Label(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    parent: str | None = None
    description: str = ""
    aliases: tuple[str, ...] = ()
    successor: str | None = None
    """Set once the label is merged or retired: the label that takes its records."""
    retired: bool = False
    """Out of use. With no successor, its records just lose it."""
    examples: tuple[str, ...] = ()
    """Texts that have this label."""
    translations: dict[str, str] = {}
    """Its name in other languages, by language tag."""

    def __hash__(self) -> int:
        return hash(self.id)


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
        return (x for x in self.labels if x.successor is None and not x.retired)

    def __contains__(self, label_id: object) -> bool:
        return label_id in self._by_id

    def __getitem__(self, label_id: str) -> Label:
        label = self._by_id[label_id]
        return self[label.successor] if label.successor else label

    @property
    def resolving(self) -> list[Label]:
        """The labels in use, and those whose successor is."""
        return [label for label in self.labels if not self[label.id].retired]

    def current(self, label_ids: Iterable[str]) -> tuple[str, ...]:
        """Return the sorted ids in use that these lead to, less unknown and retired ones."""
        labels = (self[label_id] for label_id in label_ids if label_id in self)
        return tuple(sorted({label.id for label in labels if not label.retired}))

    def children(self, label_id: str | None) -> list[Label]:
        """Return the labels right under a label, or the roots for None."""
        return self._children.get(label_id, [])

    def ancestors(self, label_id: str) -> list[Label]:
        """Return the labels above this one, from its parent up to the root."""
        parent = self[label_id].parent
        return [self[parent], *self.ancestors(parent)] if parent else []

    def find(self, spelling: str) -> Label | None:
        """Return the one label with this id, else this name, alias or translation, in any case."""
        if spelling in self._by_id:
            return None if self[spelling].retired else self[spelling]
        ids = self._spellings.get(fold(spelling), set())
        narrowest = self.narrowest(ids)
        return self[narrowest.pop()] if len(narrowest) == 1 else None

    def narrowest(self, label_ids: Iterable[str]) -> set[str]:
        """Drop each id whose only child is there too. NAICS gives such a pair one name."""
        ids = set(label_ids)
        if len(ids) < 2:
            return ids
        parents = (self[label_id].parent for label_id in ids)
        return ids - {parent for parent in parents if parent and len(self.children(parent)) == 1}

    def _index_spellings(self) -> dict[str, set[str]]:
        translations: dict[str, set[str]] = defaultdict(set)
        aliases: dict[str, set[str]] = defaultdict(set)
        names: dict[str, set[str]] = defaultdict(set)
        ids: dict[str, set[str]] = defaultdict(set)
        for label in self.resolving:
            current = self[label.id].id
            ids[fold(label.id)].add(current)
            names[fold(label.name)].add(current)
            for alias in label.aliases:
                aliases[fold(alias)].add(current)
            for translation in label.translations.values():
                translations[fold(translation)].add(current)
        return {**translations, **aliases, **names, **ids}

    def _check(self) -> None:
        """Refuse repeated or unknown ids, cycles, and labels under a retired parent."""
        if not any(self):
            raise TagwellError("The taxonomy has no labels in use.")
        counts = Counter(label.id for label in self.labels)
        repeated = [label_id for label_id, count in counts.items() if count > 1]
        if repeated:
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
        for label in self:
            if label.parent and self[label.parent].retired:
                raise TagwellError(f"The parent of {label.id!r}, {label.parent!r}, is retired.")

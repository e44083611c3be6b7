"""Exact matching: values whose label is known are looked up before any model runs."""

from collections import defaultdict
from collections.abc import Iterable

from tagwell_core.text import words
from tagwell_models.taxonomy.tree import Taxonomy

MAX_VALUE_LENGTH = 1000


class KnownValues:
    """Looks up labels by the loose normal form of their spellings."""

    def __init__(self, *ranks: Iterable[tuple[str, str]]) -> None:
        """Each rank has pairs of a text and a label id. An earlier rank overrules a later one."""
        self.spellings: dict[tuple[str, ...], set[str]] = {}
        for rank in reversed(ranks):
            found = defaultdict(set)
            for text, label_id in rank:
                found[words(text)].add(label_id)
            self.spellings.update(found)
        self.spellings.pop((), None)

    @classmethod
    def of(cls, taxonomy: Taxonomy) -> "KnownValues":
        """Index names, aliases, examples and translations, in that rank.

        Those of a merged label lead to its successor.
        """
        labels = [(label, taxonomy[label.id].id) for label in taxonomy.resolving]
        known = cls(
            [(label.name, label.id) for label in taxonomy],
            [(alias, label.id) for label in taxonomy for alias in label.aliases],
            [
                (text, current_id)
                for label, current_id in labels
                for text in (label.name, *label.aliases)
            ],
            [(text, current_id) for label, current_id in labels for text in label.examples],
            [(text, label.id) for label in taxonomy for text in label.translations.values()],
        )
        known.spellings = {key: taxonomy.narrowest(ids) for key, ids in known.spellings.items()}
        return known

    def find(self, text: str) -> list[str]:
        """Return the labels that are spelled like this. More than one means it is ambiguous."""
        if len(text) > MAX_VALUE_LENGTH:
            return []
        return sorted(self.spellings.get(words(text), ()))

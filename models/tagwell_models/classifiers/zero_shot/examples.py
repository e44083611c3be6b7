"""Labelled examples that come with a taxonomy, and give a task knowledge before it is trained."""

from collections.abc import Iterator

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.taxonomy.tree import Taxonomy


class ExampleSet(msgspec.Struct, frozen=True):
    texts: tuple[str, ...] = ()
    labels: tuple[tuple[str, ...] | None, ...] = ()
    """Each text's right labels, the best first. With none, no label fits. None skips the text."""
    covered: tuple[str, ...] = ()
    """The labels that the examples speak for. Any other is matched by what the taxonomy says."""
    added_aliases: dict[str, tuple[str, ...]] = {}
    """The aliases that the user has given covered labels. They outrank the examples."""
    background: "StarterTopics | None" = None

    @property
    def digest(self) -> str | None:
        own = (self.texts, self.labels, self.covered)
        return digest(msgspec.json.encode(own)) if self.covered else None

    def covers(self, taxonomy: Taxonomy) -> bool:
        return {label.id for label in taxonomy} <= set(self.covered)


class StarterTopics(msgspec.Struct, frozen=True):
    """The starter topics with their examples, which help to match pages to any taxonomy."""

    topics: Taxonomy
    examples: ExampleSet

    @property
    def digest(self) -> str:
        return digest(self.topics.version, self.examples.digest or "")


NO_EXAMPLES = ExampleSet()


def taxonomy_examples(taxonomy: Taxonomy, covered: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield what the taxonomy itself says of each covered label, as a text and the label."""
    for label_id in covered:
        label = taxonomy[label_id]
        texts = (label.name, *label.aliases, label.description, *label.examples)
        yield from ((text, label_id) for text in dict.fromkeys(texts) if text)

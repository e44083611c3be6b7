"""Labelled examples that come with a taxonomy, and give a task knowledge before it is trained."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.taxonomy.tree import Taxonomy


class LabelledTexts(NamedTuple):
    texts: tuple[str, ...] = ()
    labels: tuple[tuple[str, ...] | None, ...] = ()
    """Each text's right labels, the best first. With none, no label fits. None skips the text."""


class ExampleSet(msgspec.Struct, frozen=True):
    read: Callable[[], LabelledTexts] = LabelledTexts
    """Reads the examples, which only a fit needs."""
    digest: str | None = None
    """Changes when the examples or their labels do."""
    covered: tuple[str, ...] = ()
    """The labels that the examples speak for. Any other is matched by what the taxonomy says."""
    added_aliases: dict[str, tuple[str, ...]] = {}
    """The aliases that the user has given covered labels. They outrank the examples."""
    one_encoder_for_english: bool = False
    """Whether the multilingual encoder adds nothing to the primary one on English values."""
    background: "StarterTopics | None" = None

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

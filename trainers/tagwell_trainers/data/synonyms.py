"""Finds synonyms with the sentence encoder, which every install has, in any of its languages."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tagwell_core.text import words
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.augment import Synonyms
from tagwell_trainers.data.examples import Example

VOCABULARY = 4000
MIN_SIMILARITY = 0.7
MAX_SYNONYMS = 3


class Thesaurus:
    """Words are synonyms if the encoder puts them close together.

    It also puts "junior" close to "senior". So a word that only other labels' names and examples
    use is never brought into a text.
    """

    def __init__(
        self, examples: Sequence[Example], taxonomy: Taxonomy, encoder: TextEncoder
    ) -> None:
        self._encoder = encoder
        self._labels_by_word: dict[str, set[str]] = defaultdict(set)
        counts: Counter[str] = Counter()
        label_texts = (
            Example(" ".join((label.name, *label.aliases)), (label.id,)) for label in taxonomy
        )
        for example in (*examples, *label_texts):
            for word in sorted(set(words(example.text))):
                counts[word] += 1
                self._labels_by_word[word].update(example.labels)
        # A tokenizer lists its words from the commonest down.
        general = sorted(encoder.network.tokenizer.get_vocab().items(), key=lambda item: item[1])
        candidates = (*(word for word, _ in counts.most_common()), *(word for word, _ in general))
        usable = (
            word for word in candidates if len(word) > 3 and word.isalpha() and word.islower()
        )
        self._words = list(dict.fromkeys(usable))[:VOCABULARY]
        self._vectors = encoder.embed(self._words or [""])
        self._index = {word: i for i, word in enumerate(self._words)}
        self._neighbours_by_word: dict[str, list[str]] = {}

    def for_example(self, example: Example) -> Synonyms:
        """Return a function that gives the synonyms of a word that suit this example's labels."""

        def synonyms(word: str) -> list[str]:
            neighbours = self._neighbours(word.lower())
            return [
                other
                for other in neighbours
                if not self._labels_by_word[other]
                or self._labels_by_word[other] & set(example.labels)
            ]

        return synonyms

    def _neighbours(self, word: str) -> list[str]:
        if word in self._index and word not in self._neighbours_by_word:
            similarities = self._vectors @ self._vectors[self._index[word]]
            nearest = np.argsort(-similarities, kind="stable")[1 : MAX_SYNONYMS + 1]
            self._neighbours_by_word[word] = [
                self._words[i] for i in nearest if similarities[i] >= MIN_SIMILARITY
            ]
        return self._neighbours_by_word.get(word, [])

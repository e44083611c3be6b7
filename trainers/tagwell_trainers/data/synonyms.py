"""Synonyms from the sentence encoder, which every install has, in any language that it reads."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tagwell_core.text import words
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.augment import Synonyms
from tagwell_trainers.data.examples import Example

VOCABULARY = 4000
CLOSE = 0.7
MOST = 3


class Thesaurus:
    """Words are synonyms if the encoder puts them close together.

    It also puts "junior" close to "senior". So a word that only other labels' names and examples
    use is never brought into a text.
    """

    def __init__(
        self, examples: Sequence[Example], taxonomy: Taxonomy, encoder: TextEncoder
    ) -> None:
        self._encoder = encoder
        self._users: dict[str, set[str]] = defaultdict(set)
        counts: Counter[str] = Counter()
        named = (Example(" ".join((x.name, *x.aliases)), (x.id,)) for x in taxonomy)
        for example in (*examples, *named):
            for word in sorted(set(words(example.text))):
                counts[word] += 1
                self._users[word].update(example.labels)
        # A tokenizer lists its words from the commonest down.
        general = sorted(encoder.network.tokenizer.get_vocab().items(), key=lambda item: item[1])
        found = (*(word for word, _ in counts.most_common()), *(word for word, _ in general))
        usable = (word for word in found if len(word) > 3 and word.isalpha() and word.islower())
        self._words = list(dict.fromkeys(usable))[:VOCABULARY]
        self._vectors = encoder.embed(self._words or [""])
        self._index = {word: i for i, word in enumerate(self._words)}
        self._close: dict[str, list[str]] = {}

    def for_example(self, example: Example) -> Synonyms:
        def synonyms(word: str) -> list[str]:
            close = self._neighbours(word.lower())
            return [x for x in close if not self._users[x] or self._users[x] & set(example.labels)]

        return synonyms

    def _neighbours(self, word: str) -> list[str]:
        if word in self._index and word not in self._close:
            likeness = self._vectors @ self._vectors[self._index[word]]
            nearest = np.argsort(-likeness, kind="stable")[1 : MOST + 1]
            self._close[word] = [self._words[i] for i in nearest if likeness[i] >= CLOSE]
        return self._close.get(word, [])

"""A text cut into words and sentences, with offsets into the text as it was given."""

import re
import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import regex

from tagwell_models.arrays import Bools
from tagwell_models.entities.names import SMALL_WORDS
from tagwell_models.results import EntityType

# A word keeps its accents and soft hyphens, and an emoji its modifiers.
WORD = regex.compile(r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}]|\u00ad)*|(?![\s\p{C}])\X")
LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
CHARACTERS_A_WORD = 50
"""With `max_tokens`, bounds the work on a text that has few words and many characters."""
# spaCy's tokenizer takes quadratic time on a long run of signs.
_LONG_RUN = re.compile(r"\S{60,}")
# No sentence ends among plain words, so it is spared those.
_PLAIN_WORDS = re.compile(r"(?<=\w )(?:[\w,'’-]+ ){1,200}[\w,'’-]+(?= \w)")


class Word(NamedTuple):
    text: str
    start: int
    end: int


class Span(NamedTuple):
    """One mention. This is all that linking needs from recognition."""

    start: int
    end: int
    type: EntityType | None
    """None for a name that only the catalogue found."""
    confidence: float = 0.0
    """In the type."""


@dataclass
class Passage:
    text: str
    words: list[Word]
    sentences: list[range]
    """Of indexes into `words`."""

    @cached_property
    def _starts(self) -> list[int]:
        return [word.start for word in self.words]

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return [sentence.start for sentence in self.sentences]

    @cached_property
    def follows_gap(self) -> Bools:
        """For each word, whether something stands between it and the word before."""
        ends = [word.end for word in self.words]
        return np.greater(self._starts, self._starts[:1] + ends[:-1])

    @cached_property
    def headlines(self) -> frozenset[range]:
        """The sentences in Headline Case or ALL CAPS, where a capital is no sign of a name."""
        return frozenset(filter(self._is_headline, self.sentences))

    @cached_property
    def telling(self) -> frozenset[int]:
        """The words whose letter case says whether they are names."""
        found: set[int] = set()
        for sentence in self.sentences:
            if sentence not in self.headlines:
                lettered = [i for i in sentence if self.words[i].text[0].isalpha()]
                found.update(i for i in lettered[1:] if not self._opens_clause(i))
        return frozenset(found)

    def covering(self, start: int, end: int) -> range:
        """The words that overlap these offsets."""
        first = bisect_right(self._starts, start) - 1
        if first < 0 or self.words[first].end <= start:
            first += 1
        return range(first, bisect_left(self._starts, end))

    def sentence_of(self, word: int) -> range:
        return self.sentences[bisect_right(self._sentence_starts, word) - 1]

    def written(self, words: range) -> str:
        return self.text[self.words[words[0]].start : self.words[words[-1]].end]

    def gap(self, word: int) -> str:
        """What stands between this word and the one before."""
        return self.text[self.words[word - 1].end if word else 0 : self.words[word].start]

    def starts_line(self, word: int) -> bool:
        return word == 0 or LINE_BREAK.search(self.gap(word)) is not None

    def _opens_clause(self, word: int) -> bool:
        before = self.words[word - 1].text
        return before in ":|•—–“‘" or (before in "\"'" and not self.gap(word))

    def _is_headline(self, sentence: range) -> bool:
        words = [self.words[i].text for i in sentence]
        long = [w for w in words if len(w) > 3 and w.isalpha() and w not in SMALL_WORDS]
        lower = sum(word.islower() for word in long if word not in ("with", "from", "into", "over"))
        if not long or lower > len(long) / 6:
            return False
        # "He met Tim Cook in Paris." has no long word in lower case either.
        return words[-1] != "." or all(w.isupper() for w in long) or len(long) > 5


class Splitter:
    def __init__(self, max_words: int) -> None:
        import spacy

        self._max_words = max_words
        self._nlp = spacy.blank("en")
        # Sentences need one attribute of a word, and spaCy would compute twenty for each new one.
        vocab: Any = self._nlp.vocab
        is_punct = spacy.attrs.IS_PUNCT
        vocab.lex_attr_getters = {is_punct: vocab.lex_attr_getters[is_punct]}
        self._nlp.max_length = max_words * CHARACTERS_A_WORD
        self._nlp.add_pipe("sentencizer")
        self._lock = threading.Lock()

    def split(self, text: str) -> Passage:
        """A word is at least one token, so `max_tokens` words hold all that counts."""
        found = islice(WORD.finditer(text, 0, self._nlp.max_length), self._max_words)
        words = [Word(match[0], *match.span()) for match in found]
        passage = Passage(text[: words[-1].end] if words else "", words, [])
        cuts = {0, len(words)}
        for offset in self._sentence_offsets(passage.text):
            cuts.add(passage.covering(offset, len(text)).start)
        breaks = LINE_BREAK.finditer(passage.text)
        next_words = Counter(passage.covering(x.end(), len(text)).start for x in breaks)
        # A single break before a word in lower case only wraps the line.
        cuts.update(i for i, count in next_words.items() if count > words[i].text.islower())
        passage.sentences = [range(a, b) for a, b in pairwise(sorted(cuts))]
        return passage

    def _sentence_offsets(self, text: str) -> list[int]:
        text = _LONG_RUN.sub(lambda run: "x" * (len(run[0]) - 1) + run[0][-1], text)
        text = _PLAIN_WORDS.sub(lambda run: " " * len(run[0]), text)
        # Outside a memory zone, spaCy keeps every word that it has ever seen.
        with self._lock, self._nlp.memory_zone():
            return [sentence.start_char for sentence in self._nlp(text).sents]

"""Splits a text into words and sentences, with offsets into the text as it was given."""

import importlib
import re
import sys
import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import regex

from tagwell_models.arrays import Bools
from tagwell_models.entities.name_normalization import SMALL_WORDS
from tagwell_models.entities.scripts import KATAKANA, SENTENCE_END, UNSPACED
from tagwell_models.languages import detect_language
from tagwell_models.results import EntityType

# A word keeps its accents and soft hyphens, and an emoji its modifiers.
WORD = regex.compile(
    rf"""[[\p{{L}}\p{{N}}]--[{UNSPACED}{KATAKANA}]]
         [[\p{{L}}\p{{N}}\p{{M}}\u00ad]--[{UNSPACED}{KATAKANA}]]*
       | [{KATAKANA}][{KATAKANA}\p{{M}}]*
       | (?![\s\p{{C}}])\X""",
    regex.VERBOSE | regex.V1,
)
LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
MAX_CHARACTERS_PER_WORD = 50
"""With `max_tokens`, bounds the work on a text that has few words and many characters."""
_LOWER_CASE_IN_HEADLINES = frozenset({"with", "from", "into", "over"})
# spaCy's tokenizer takes quadratic time on a long run of signs.
_LONG_RUN = re.compile(r"\S{60,}")
# No sentence ends among plain words, so it is spared those.
_PLAIN_WORDS = re.compile(r"(?<=\w )((?:[\w,'’-]+ ){1,200}[\w,'’-]+)(?= \w)")


class Word(msgspec.Struct, gc=False):
    text: str
    start: int
    end: int


class Span(NamedTuple):
    """One mention. This is all that linking needs from recognition."""

    start: int
    end: int
    type: EntityType | None
    """It is None for a name that only the catalogue found."""
    confidence: float = 0.0
    """The model's confidence in the type."""


@dataclass
class Passage:
    text: str
    words: list[Word]
    sentences: list[range]
    """Each is a range of indexes into `words`."""

    @cached_property
    def language(self) -> str | None:
        return detect_language(self.text)

    @cached_property
    def word_texts(self) -> list[str]:
        return [word.text for word in self.words]

    @cached_property
    def line_breaks(self) -> Counter[int]:
        """The number of line breaks before each word that follows one."""
        breaks = LINE_BREAK.finditer(self.text)
        return Counter(self.word_at(line_break.end()) for line_break in breaks)

    @cached_property
    def _starts(self) -> list[int]:
        return [word.start for word in self.words]

    @cached_property
    def _ends(self) -> list[int]:
        return [word.end for word in self.words]

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return [sentence.start for sentence in self.sentences]

    @cached_property
    def follows_gap(self) -> Bools:
        """For each word, whether something stands between it and the word before."""
        return np.greater(self._starts, self._starts[:1] + self._ends[:-1])

    @cached_property
    def headlines(self) -> frozenset[range]:
        """The sentences in Headline Case or ALL CAPS, where a capital is no sign of a name."""
        return frozenset(filter(self._is_headline, self.sentences))

    @cached_property
    def case_informative(self) -> frozenset[int]:
        """The words whose letter case says whether they are names."""
        texts = self.word_texts
        found: set[int] = set()
        for sentence in self.sentences:
            if sentence not in self.headlines:
                lettered = [i for i in sentence if texts[i][0].isalpha()]
                found.update(i for i in lettered[1:] if not self._opens_clause(i))
        return frozenset(found)

    def word_at(self, offset: int) -> int:
        """Return the word at this offset, or the next word if the offset is in a gap."""
        return bisect_right(self._ends, offset)

    def covering(self, start: int, end: int) -> range:
        """Return the words that overlap these offsets."""
        return range(bisect_right(self._ends, start), bisect_left(self._starts, end))

    def offsets(self, words: range) -> tuple[int, int]:
        """Return where these words start and end in the text."""
        return self.words[words[0]].start, self.words[words[-1]].end

    def sentence_of(self, word: int) -> range:
        return self.sentences[bisect_right(self._sentence_starts, word) - 1]

    def written(self, words: range) -> str:
        """Return these words as the text has them."""
        start, end = self.offsets(words)
        return self.text[start:end]

    def gap(self, word: int) -> str:
        """Return what stands between this word and the one before."""
        return self.text[self.words[word - 1].end if word else 0 : self.words[word].start]

    def starts_line(self, word: int) -> bool:
        return word == 0 or word in self.line_breaks

    def _opens_clause(self, word: int) -> bool:
        before = self.words[word - 1].text
        return before in ":|•—–“‘" or (before in "\"'" and not self.gap(word))

    def _is_headline(self, sentence: range) -> bool:
        words = self.word_texts[sentence.start : sentence.stop]
        long = [w for w in words if len(w) > 3 and w.isalpha() and w not in SMALL_WORDS]
        lower = sum(word.islower() for word in long if word not in _LOWER_CASE_IN_HEADLINES)
        if not long or lower > len(long) / 6:
            return False
        # "He met Tim Cook in Paris." has no long word in lower case either.
        return words[-1] != "." or all(map(str.isupper, long)) or len(long) > 5


class Splitter:
    def __init__(self, max_words: int) -> None:
        import spacy

        self._max_words = max_words
        self._nlp = spacy.blank("en")
        # Sentences need one attribute of a word, and spaCy would compute twenty for each new one.
        vocab: Any = self._nlp.vocab
        is_punct = spacy.attrs.IS_PUNCT
        vocab.lex_attr_getters = {is_punct: vocab.lex_attr_getters[is_punct]}
        self._nlp.max_length = max_words * MAX_CHARACTERS_PER_WORD
        self._nlp.add_pipe("sentencizer")
        self._lock = threading.Lock()

    def split(self, text: str) -> Passage:
        """Split the start of a text. A word is at least one token, so no token is lost."""
        found = islice(WORD.finditer(text, 0, self._nlp.max_length), self._max_words)
        words = [Word(match[0], match.start(), match.end()) for match in found]
        passage = Passage(text[: words[-1].end] if words else "", words, sentences=[])
        cuts = {0, len(words), *map(passage.word_at, self._sentence_offsets(passage.text))}
        if not text.isascii():
            cuts.update(passage.word_at(end.end()) for end in SENTENCE_END.finditer(passage.text))
        for i, breaks in passage.line_breaks.items():
            # A single break before a word in lower case only wraps the line.
            if breaks > 1 or not words[i].text.islower():
                cuts.add(i)
        passage.sentences = [range(start, stop) for start, stop in pairwise(sorted(cuts))]
        return passage

    def _sentence_offsets(self, text: str) -> list[int]:
        """Return where each sentence starts. spaCy reads only the parts where one may end."""
        text = _LONG_RUN.sub(lambda run: "x" * (len(run[0]) - 1) + run[0][-1], text)
        pieces = _PLAIN_WORDS.split(text)
        kept = pieces[::2]
        # Outside a memory zone, spaCy keeps every word that it has ever seen.
        with self._lock, self._nlp.memory_zone():
            starts = [sentence.start_char for sentence in self._nlp("".join(kept)).sents]
        kept_ends = list(accumulate(map(len, kept)))
        skipped = [0, *accumulate(map(len, pieces[1::2]))]
        return [start + skipped[bisect_left(kept_ends, start)] for start in starts]


class _TorchBlocker:
    """Hides PyTorch only from the thread that made it, since another may be loading a model."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "torch" and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name, name=name)


def import_spacy_without_torch() -> None:
    """Import spaCy without PyTorch, which splitting sentences never uses.

    spaCy's thinc imports PyTorch wherever it is installed, at 500 MB and seconds for each start.
    The modules of this package import spaCy inside functions, so that this can come first.
    """
    blocker = _TorchBlocker()
    sys.meta_path.insert(0, blocker)
    try:
        importlib.import_module("spacy")
    finally:
        sys.meta_path.remove(blocker)

"""Gives each word its chance of each NER label, with a pretrained token classifier."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tagwell_models.backends.onnx_session import Floats, Network
from tagwell_models.entities import names
from tagwell_models.entities.casing import Lexicon, restore_case
from tagwell_models.entities.passage import Passage
from tagwell_models.entities.recognition import softmax

WINDOW = 128
"""The most tokens of one run. These models learned on single sentences."""
MARGIN = 16
"""Tokens on each side of a cut that are read as context only."""
TOKENS_A_WORD = 12
"""Only a word's first token is labelled, so the rest of a very long one is not read."""
PLAIN_CAPITALS = names.word_set("""
    a after all although an and as at but by for he her his however i if in it its my now on our
    she so some that the their there these they this we what when while with you your
""")
"""Words whose capital only ever opens a sentence."""
PLAIN_QUOTES = {"’": "'", "‘": "'", "“": '"', "”": '"'}


class _Sentence(NamedTuple):
    tokens: list[int]
    first_tokens: dict[int, int]
    """For each word of the passage that has tokens, the position of its first."""


class TokenClassifier:
    def __init__(self, network: Network, max_tokens: int) -> None:
        self.labels = network.spec.labels
        self.lexicon = Lexicon(network.tokenizer.get_vocab())
        self._network = network
        self._max_tokens = max_tokens

    def chances(self, passage: Passage) -> Floats:
        sentences = list(self._tokenize(passage))
        chances = np.zeros((len(passage.words), len(self.labels)), np.float32)
        for sentence, logits in zip(sentences, self._run(sentences), strict=True):
            rows = logits[list(sentence.first_tokens.values())]
            chances[list(sentence.first_tokens)] = softmax(rows)
        return chances

    def _tokenize(self, passage: Passage) -> Iterator[_Sentence]:
        words = restore_case(passage, self.lexicon)
        left = self._max_tokens
        for sentence in passage.sentences:
            line, starts = "", []
            for i in sentence:
                line += " " if line and passage.gap(i) else ""
                starts.append(len(line))
                line += PLAIN_QUOTES.get(words[i], words[i])
            encoding = self._network.tokenize(line)
            owners = (sentence[bisect_right(starts, end - 1) - 1] for _, end in encoding.offsets)
            tokens: list[int] = []
            first_tokens = {}
            for word, pieces in groupby(zip(owners, encoding.ids, strict=True), lambda x: x[0]):
                if len(tokens) >= left:
                    break
                first_tokens[word] = len(tokens)
                tokens += [token for _, token in pieces][:TOKENS_A_WORD]
            left -= len(tokens)
            if tokens and any(self._may_name(passage.words[i].text) for i in sentence):
                yield _Sentence(tokens, first_tokens)

    def _may_name(self, word: str) -> bool:
        """Ordinary words in lower case are never kept as a name, so they need no run."""
        if not self.lexicon.is_cased or not word.isalpha():
            return any(map(str.isalpha, word))
        if word.islower():
            return not self.lexicon.is_common(word)
        return not (word.istitle() and word.lower() in PLAIN_CAPITALS)

    def _run(self, sentences: Sequence[_Sentence]) -> Iterator[Floats]:
        """Each sentence's logits, a row for each token."""
        size = min(WINDOW, self._network.room)
        plans = [list(_windows(len(sentence.tokens), size)) for sentence in sentences]
        runs = [
            s.tokens[read] for s, plan in zip(sentences, plans, strict=True) for read, _ in plan
        ]
        outputs = iter(self._network.run(runs))
        skip = len(self._network.spec.prefix)
        for plan in plans:
            yield np.concatenate([next(outputs)[skip:][kept] for _, kept in plan])


def _windows(length: int, size: int) -> Iterator[tuple[slice, slice]]:
    """The tokens that each run reads, and which of its rows count."""
    margin = min(MARGIN, size // 4)
    done = 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        stop = min(start + size, length)
        until = stop if stop == length else stop - margin
        yield slice(start, stop), slice(done - start, until - start)
        done = until

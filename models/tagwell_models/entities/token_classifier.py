"""Gives each word a probability for each NER label, with a pretrained token classifier."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tagwell_models.arrays import Floats, Ints, ranges, split, starts_of
from tagwell_models.backends.network import Network
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.entities.name_normalization import word_set
from tagwell_models.entities.passage import Passage
from tagwell_models.entities.recognition import softmax
from tagwell_models.entities.truecasing import Lexicon, restore_case

WINDOW = 128
"""The most tokens of one sequence. These models learned on single sentences."""
MARGIN = 16
"""How many tokens on each side of a cut are read as context only."""
MAX_TOKENS_PER_WORD = 12
"""Only a word's first token is labelled, so the rest of a very long one is not read."""
PLAIN_CAPITALS = word_set("""
    a after all although an and as at but by for he her his however i if in it its my now on our
    she so some that the their there these they this we what when while with you your
""")
"""Words whose capital only ever opens a sentence."""
PLAIN_QUOTES = {"’": "'", "‘": "'", "“": '"', "”": '"'}


class _Tokenized(NamedTuple):
    """The sentences of one passage that may hold a name."""

    sentences: TokenSequences
    first_tokens: Ints
    """The position in `sentences.ids` of each word's first token."""
    words: Ints
    """The indexes of those words in the passage."""


class TokenClassifier:
    def __init__(self, network: Network, max_tokens: int) -> None:
        self.labels = network.spec.labels
        self.lexicon = Lexicon(network.tokenizer.get_vocab())
        self._network = network
        self._max_tokens = max_tokens

    def probabilities(self, passages: Sequence[Passage]) -> list[Floats]:
        """Run the sentences of all the passages together."""
        results = [np.zeros((len(each.words), len(self.labels)), np.float32) for each in passages]
        tokenized = list(map(self._tokenize, passages))
        token_counts = np.array([len(each.sentences.ids) for each in tokenized])
        if token_counts.any():
            logits = self._logits(TokenSequences.concatenate([x.sentences for x in tokenized]))
            for result, each, own_logits in zip(
                results, tokenized, split(logits, token_counts), strict=True
            ):
                result[each.words] = softmax(own_logits[each.first_tokens])
        return results

    def _tokenize(self, passage: Passage) -> _Tokenized:
        """Tokenise the sentences that may hold a name, up to the token limit."""
        sentences, word_of_token = self._tokenize_sentences(passage)
        sentence_of_token = np.repeat(np.arange(len(sentences)), sentences.lengths)
        is_first = np.diff(word_of_token, prepend=-1) != 0
        positions = np.arange(len(is_first))
        word_start = np.maximum.accumulate(positions * is_first)

        kept = positions - word_start < MAX_TOKENS_PER_WORD
        kept_before: Ints = np.cumsum(kept) - kept
        kept &= kept_before[word_start] < self._max_tokens
        may_hold_name = [
            any(map(self._may_be_name, passage.word_texts[sentence.start : sentence.stop]))
            for sentence in passage.sentences
        ]
        kept &= np.array(may_hold_name, bool)[sentence_of_token]

        lengths = np.bincount(sentence_of_token[kept])
        return _Tokenized(
            TokenSequences(sentences.ids[kept], lengths[lengths > 0]),
            np.flatnonzero(is_first[kept]),
            word_of_token[kept & is_first],
        )

    def _tokenize_sentences(self, passage: Passage) -> tuple[TokenSequences, Ints]:
        """Return each sentence's tokens, and the word that each token belongs to."""
        words = [PLAIN_QUOTES.get(word, word) for word in restore_case(passage, self.lexicon)]
        spaced = passage.follows_gap.copy()
        spaced[[sentence.start for sentence in passage.sentences]] = False
        pieces = [
            " " + word if gap else word for word, gap in zip(words, spaced.tolist(), strict=True)
        ]
        lines = ["".join(pieces[sentence.start : sentence.stop]) for sentence in passage.sentences]
        encodings = self._network.tokenizer.encode_batch(lines, add_special_tokens=False)
        sentences = TokenSequences.of([encoding.ids for encoding in encodings])

        # These offsets count from the start of the first line.
        word_starts = starts_of(np.fromiter(map(len, pieces), np.int64)) + spaced
        line_starts = starts_of(np.fromiter(map(len, lines), np.int64))
        offsets = chain.from_iterable(encoding.offsets for encoding in encodings)
        token_ends = np.array([end for _, end in offsets], np.int64).clip(min=1)
        token_ends += np.repeat(line_starts, sentences.lengths)
        return sentences, np.searchsorted(word_starts, token_ends) - 1

    def _may_be_name(self, word: str) -> bool:
        """Say whether a word may be in a name. Ordinary words in lower case never are."""
        if not self.lexicon.is_cased or not word.isalpha():
            return any(map(str.isalpha, word))
        if word.islower():
            return not self.lexicon.is_common(word)
        return not (word.istitle() and word.lower() in PLAIN_CAPITALS)

    def _logits(self, sentences: TokenSequences) -> Floats:
        """Return a row for each token. A long sentence is read in windows that overlap."""
        size = min(WINDOW, self._network.max_content_tokens)
        spans = zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True)
        windows = np.array([window for span in spans for window in _windows(*span, size)])
        starts, lengths, skipped, counted = windows.T
        output = self._network.run(TokenSequences(sentences.ids[ranges(starts, lengths)], lengths))
        rows = self._network.ops.to_host(output.rows)
        return rows[ranges(output.content_starts + skipped, counted)]


def _windows(first: int, length: int, size: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield each window's start and length, how many rows it skips, and how many then count."""
    margin = min(MARGIN, size // 4)
    done = 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        stop = min(start + size, length)
        until = stop if stop == length else stop - margin
        yield first + start, stop - start, done - start, until - done
        done = until

"""Gives each word a probability for each NER label, with a pretrained token classifier."""

import threading
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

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
MAX_CACHED_TOKENS = 400_000
"""About 30 MB, and a thousand pages."""
PLAIN_CAPITALS = word_set("""
    a after all although an and as at but by for he her his however i if in it its my now on our
    she so some that the their there these they this we what when while with you your
""")
"""Words whose capital only ever opens a sentence."""
PLAIN_QUOTES = {"’": "'", "‘": "'", "“": '"', "”": '"'}


class _Tokenized(NamedTuple):
    """The sentences of one passage that are to be read."""

    sentences: TokenSequences
    first_tokens: Ints
    """The position in `sentences.ids` of each word's first token. Words may share one."""
    words: Ints
    """The indexes of those words in the passage."""


class TokenClassifier:
    """Reads each sentence alone, and remembers the recent ones.

    So a site's boilerplate, or the unchanged part of an edited page, is not run again.
    """

    def __init__(self, network: Network, max_tokens: int, lexicon: Lexicon | None = None) -> None:
        """By default the lexicon is the network's own vocabulary."""
        self.labels = network.spec.labels
        self.lexicon = lexicon or Lexicon(network.tokenizer.get_vocab())
        self._network = network
        self._max_tokens = max_tokens
        self._begin_to_inside = _begin_to_inside(self.labels)
        self._recent = LRUCache[bytes, Floats](MAX_CACHED_TOKENS, lambda rows: len(rows) + 8)
        self._lock = threading.Lock()

    def probabilities(self, passages: Sequence[Passage]) -> list[Floats]:
        return self.read(passages, [passage.sentences for passage in passages])

    def read(
        self, passages: Sequence[Passage], sentences: Sequence[Sequence[range]]
    ) -> list[Floats]:
        """Run these sentences of each passage, all together. Any other word gets zeros."""
        results = [np.zeros((len(each.words), len(self.labels)), np.float32) for each in passages]
        tokenized = [
            (result, self._tokenize(passage, wanted))
            for result, passage, own in zip(results, passages, sentences, strict=True)
            if (wanted := self.possibly_naming(passage, own))
        ]
        token_counts = np.array([len(each.sentences.ids) for _, each in tokenized])
        if not token_counts.any():
            return results
        tokens = TokenSequences.concatenate([each.sentences for _, each in tokenized])
        logits = split(self._remembered_logits(tokens), token_counts)
        for (result, each), own_logits in zip(tokenized, logits, strict=True):
            probabilities = softmax(own_logits[each.first_tokens])
            shares_token = np.diff(each.first_tokens, prepend=-1) == 0
            probabilities[shares_token] = probabilities[shares_token] @ self._begin_to_inside
            result[each.words] = probabilities
        return results

    def possibly_naming(self, passage: Passage, sentences: Sequence[range]) -> list[range]:
        """Return those of the sentences that may hold a name."""
        words = passage.word_texts
        return [s for s in sentences if any(map(self._may_be_name, words[s.start : s.stop]))]

    def _tokenize(self, passage: Passage, sentences: Sequence[range]) -> _Tokenized:
        """Tokenise some sentences of a passage, up to the token limit."""
        lines, word_starts, word_ends = self._lines(passage, sentences)
        encodings = self._network.tokenizer.encode_batch(lines, add_special_tokens=False)
        tokens = TokenSequences.of([encoding.ids for encoding in encodings])
        line_starts = starts_of(np.fromiter(map(len, lines), np.int64))
        offsets = chain.from_iterable(chain.from_iterable(each.offsets for each in encodings))
        token_starts, token_ends = np.fromiter(offsets, np.int64).reshape(-1, 2).T
        token_starts = token_starts + np.repeat(line_starts, tokens.lengths)
        token_ends = token_ends.clip(min=1) + np.repeat(line_starts, tokens.lengths)

        word_of_token = np.searchsorted(word_starts, token_ends) - 1
        positions = np.arange(len(word_of_token))
        word_start = np.maximum.accumulate(positions * (np.diff(word_of_token, prepend=-1) != 0))
        kept = positions - word_start < MAX_TOKENS_PER_WORD
        kept_before: Ints = np.cumsum(kept) - kept
        kept &= kept_before[word_start] < self._max_tokens

        lengths = np.bincount(np.repeat(np.arange(len(tokens)), tokens.lengths)[kept])
        first_tokens = np.searchsorted(token_ends[kept], word_starts, "right")
        has_token = np.append(token_starts[kept], word_ends[-1])[first_tokens] < word_ends
        return _Tokenized(
            TokenSequences(tokens.ids[kept], lengths[lengths > 0]),
            first_tokens[has_token],
            np.fromiter(chain.from_iterable(sentences), np.int64)[has_token],
        )

    def _lines(self, passage: Passage, sentences: Sequence[range]) -> tuple[list[str], Ints, Ints]:
        """Return each sentence as the model reads it, and where each word starts and ends.

        The offsets count from the start of the first line.
        """
        words = restore_case(passage, self.lexicon)
        follows_gap = passage.follows_gap.tolist()
        lines = []
        pieces: list[str] = []
        spaced: list[bool] = []
        for sentence in sentences:
            gaps = [False, *follows_gap[sentence.start + 1 : sentence.stop]]
            own = [
                " " * gap + PLAIN_QUOTES.get(word, word)
                for word, gap in zip(words[sentence.start : sentence.stop], gaps, strict=True)
            ]
            lines.append("".join(own))
            pieces += own
            spaced += gaps
        lengths = np.fromiter(map(len, pieces), np.int64)
        return lines, starts_of(lengths) + spaced, np.cumsum(lengths)

    def _may_be_name(self, word: str) -> bool:
        """Say whether a word may be in a name. Ordinary words in lower case never are."""
        if not self.lexicon.is_cased or not word.isalpha():
            return any(map(str.isalpha, word))
        if word.islower():
            return not self.lexicon.is_common(word)
        return not (word.istitle() and word.lower() in PLAIN_CAPITALS)

    def _remembered_logits(self, sentences: TokenSequences) -> Floats:
        """Return a row for each token, and run only the sentences that were not read lately."""
        keys = [ids.tobytes() for ids in split(sentences.ids, sentences.lengths)]
        with self._lock:
            known = {key: self._recent[key] for key in keys if key in self._recent}
        new = [key for key in dict.fromkeys(keys) if key not in known]
        if new:
            lengths = np.fromiter(map(len, new), np.int64) // sentences.ids.itemsize
            ids = np.frombuffer(b"".join(new), sentences.ids.dtype)
            logits = split(self._logits(TokenSequences(ids, lengths)), lengths)
            with self._lock:
                for key, rows in zip(new, logits, strict=True):
                    known[key] = self._recent[key] = rows.copy()
        return np.concatenate([known[key] for key in keys])

    def _logits(self, sentences: TokenSequences) -> Floats:
        """Return a row for each token. A long sentence is read in windows that overlap."""
        size = min(WINDOW, self._network.max_content_tokens)
        spans = zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True)
        windows = np.array([window for span in spans for window in _windows(*span, size)])
        starts, lengths, skipped, counted = windows.T
        output = self._network.run(TokenSequences(sentences.ids[ranges(starts, lengths)], lengths))
        rows = self._network.ops.to_host(output.rows)
        return rows[ranges(output.content_starts + skipped, counted)]


def _begin_to_inside(labels: Sequence[str]) -> Floats:
    """Return the matrix that moves the probability of each "B-" label to its "I-" label."""
    inside = ("I-" + label[2:] if label.startswith("B-") else label for label in labels)
    targets = [labels.index(label) if label in labels else i for i, label in enumerate(inside)]
    return np.eye(len(labels), dtype=np.float32)[targets]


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

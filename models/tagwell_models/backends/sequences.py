"""Token sequences of different lengths in one array, so that no step loops over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from tagwell_models.arrays import Ints, ranges, split, starts_of

HASH_FACTOR = 1_103_515_245
HASH_MODULUS = 2**31 - 1


@dataclass(frozen=True)
class TokenSequences:
    ids: Ints
    """The token ids of all sequences, end to end."""
    lengths: Ints

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        return cls(np.fromiter(chain.from_iterable(sequences), np.int64, lengths.sum()), lengths)

    @classmethod
    def concatenate(cls, parts: Sequence["TokenSequences"]) -> Self:
        ids = np.concatenate([part.ids for part in parts])
        return cls(ids, np.concatenate([part.lengths for part in parts]))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return starts_of(self.lengths)

    def to_lists(self) -> list[list[int]]:
        return [ids.tolist() for ids in split(self.ids, self.lengths)]

    def windows(self, size: int) -> tuple["TokenSequences", Ints]:
        """Cut each sequence into windows of at most `size` tokens, and count each one's windows.

        The windows of a sequence are of even length, because a last one of a few words would be
        noise with a full vote. An empty sequence has one empty window.
        """
        counts = np.maximum(1, -(-self.lengths // size))
        number = ranges(np.zeros_like(counts), counts)
        total = np.repeat(self.lengths, counts)
        count = np.repeat(counts, counts)
        lengths = total * (number + 1) // count - total * number // count
        return TokenSequences(self.ids, lengths), counts

    def passages(self, size: int) -> tuple["TokenSequences", Ints]:
        """Cut each sequence into passages of at most `size` tokens, and count each one's.

        The tokens themselves say where the cuts are. So after an edit, or on another page with
        the same boilerplate, most passages are the same as before.
        """
        if self.lengths.max(initial=0) <= size:
            return self, np.ones(len(self), np.int64)
        lengths = [_passage_lengths(ids, size) for ids in split(self.ids, self.lengths)]
        counts = np.fromiter(map(len, lengths), np.int64, len(lengths))
        return TokenSequences(self.ids, np.concatenate(lengths)), counts

    def wrap(self, prefix: Sequence[int], suffix: Sequence[int]) -> "TokenSequences":
        """Put tokens around each sequence. One that is still empty gets the token 0."""
        lengths = np.maximum(1, self.lengths + len(prefix) + len(suffix))
        starts = starts_of(lengths)
        ids = np.zeros(lengths.sum(), np.int64)
        ids[starts[:, None] + np.arange(len(prefix))] = prefix
        ids[ranges(starts + len(prefix), self.lengths)] = self.ids
        ids[(starts + lengths - len(suffix))[:, None] + np.arange(len(suffix))] = suffix
        return TokenSequences(ids, lengths)


def _passage_lengths(ids: Ints, size: int) -> list[int]:
    """Cut where the hash of three tokens is lowest, and go on until all pieces fit."""
    hashes = ids * HASH_FACTOR % HASH_MODULUS
    for shift in (1, 2):
        hashes = (hashes + np.roll(ids, shift)) * HASH_FACTOR % HASH_MODULUS
    shortest = max(1, size // 3)
    lengths = []
    pending = [(0, len(ids))]
    while pending:
        start, end = pending.pop()
        if end - start <= size:
            lengths.append(end - start)
        else:
            cut = start + shortest + int(hashes[start + shortest : end - shortest].argmin())
            pending += [(cut, end), (start, cut)]
    return lengths

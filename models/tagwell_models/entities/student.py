"""A small NER model with no transformer, which reads only how each word is spelled.

STUDENT/student.json     its labels, and how much doubt sends a sentence to its teacher
STUDENT/student.onnx
STUDENT/words.npy        the sorted ids of the words that it was trained on
STUDENT/tokenizer.json   its teacher's
STUDENT/encoder/         only in format 1, where a student also reads an encoder's token vectors
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from tokenizers import Tokenizer

from tagwell_core.errors import check_format
from tagwell_models.arrays import Floats, Ints
from tagwell_models.backends.network import read_tokenizer
from tagwell_models.backends.onnx_session import open_session
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.entities.passage import Passage
from tagwell_models.entities.recognition import softmax
from tagwell_models.entities.token_classifier import PLAIN_QUOTES
from tagwell_models.entities.truecasing import CASES, Lexicon, case_of, restore_case
from tagwell_models.export.spec import TOKENIZER
from tagwell_models.settings import ModelSettings

FORMAT = 2
SPEC = "student.json"
GRAPH = "student.onnx"
WORDS = "words.npy"
ENCODER = "encoder"
MAX_PIECES = 4
SHAPES = len(CASES) * MAX_PIECES * 4
MAX_WORD_LENGTH = 40
MAX_CACHED_WORDS = 30_000
ASSUMED_NEW_WORDS = 8
"""Added to every text's count, since a few words can't show that a text is of a familiar kind."""


class StudentSpec(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    labels: tuple[str, ...]
    max_doubt: float | None = None
    """A sentence with more doubt than this goes to the teacher. With None, none does."""
    usual_novelty: float = 1.0
    """Four in five texts of the kind that it was trained on have no more novelty than this."""
    window: int | None = None
    """The size of the encoder's windows, in format 1."""


class StudentAnswer(NamedTuple):
    probabilities: Floats
    """Shape `(n_words, n_labels)`."""
    novelty: float


class SpellingReader:
    """Turns a passage into the student's input, in training and in serving alike."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.lexicon = Lexicon(tokenizer.get_vocab())
        self._features = lru_cache(MAX_CACHED_WORDS)(partial(_spelling_features, tokenizer))

    def read(self, passage: Passage) -> Ints:
        """Return `(n_words, 3)`: the ids of each word's first and last piece, and of its shape."""
        words = restore_case(passage, self.lexicon)
        features = chain.from_iterable(self._features(word[:MAX_WORD_LENGTH]) for word in words)
        spellings = np.fromiter(features, np.int64, 3 * len(words)).reshape(-1, 3)
        spellings[[sentence.start for sentence in passage.sentences], 2] += 1
        spellings[:, 2] += 2 * passage.follows_gap
        return spellings


def word_ids(spellings: Ints) -> Ints:
    """Return an id for each word, made of its first and last piece."""
    return spellings[:, 0] << 32 | spellings[:, 1]


def novelty(spellings: Ints, known_words: Ints) -> float:
    """Return about the share of a text's words that are not among these sorted ids."""
    ids = word_ids(spellings)
    nearest = known_words[np.searchsorted(known_words, ids).clip(max=len(known_words) - 1)]
    return (int(np.count_nonzero(nearest != ids)) + ASSUMED_NEW_WORDS) / max(1, len(ids))


def _spelling_features(tokenizer: Tokenizer, word: str) -> tuple[int, int, int]:
    """Return the ids of a word's first and last piece, and the id of its shape.

    The shape's last two bits are left for a sentence's start, and for a space before.
    """
    ids = tokenizer.encode(PLAIN_QUOTES.get(word, word), add_special_tokens=False).ids or [0]
    return ids[0], ids[-1], 4 * (case_of(word) * MAX_PIECES + min(len(ids), MAX_PIECES) - 1)


class Student:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        self.spec = msgspec.json.decode((folder / SPEC).read_bytes(), type=StudentSpec)
        if self.spec.format != 1:
            check_format(self.spec.format, FORMAT, str(folder / SPEC))
        self._reader = SpellingReader(read_tokenizer(folder / TOKENIZER))
        self._encoder = open_encoder(folder / ENCODER, settings) if self.spec.window else None
        self._known_words = None if self.spec.window else np.load(folder / WORDS)
        self._session = open_session(folder / GRAPH, "cpu")
        self.labels = self.spec.labels
        self.lexicon = self._reader.lexicon

    def probabilities(self, passages: Sequence[Passage]) -> list[Floats]:
        return [self.answer(passage).probabilities for passage in passages]

    def answer(self, passage: Passage) -> StudentAnswer:
        probabilities = np.zeros((len(passage.words), len(self.labels)), np.float32)
        spellings = self._reader.read(passage)
        inputs: dict[str, Ints | Floats] = {}
        if self._encoder:
            vectors = _word_vectors(passage, self._encoder, self.spec.window)
            spellings = spellings[: len(vectors)]
            inputs["vectors"] = vectors[None]
        if len(spellings):
            inputs["spellings"] = spellings[None]
            probabilities[: len(spellings)] = softmax(self._session.run(None, inputs)[0][0])
        known = self._known_words
        return StudentAnswer(probabilities, 1.0 if known is None else novelty(spellings, known))


def _word_vectors(passage: Passage, encoder: TextEncoder, window: int | None) -> Floats:
    """Return the vector of each word's first token, as far as the encoder reads."""
    encoding = encoder.tokenize(passage.text)
    tokens = TokenSequences.of([encoding.ids])
    encoded = encoder.encode_tokens(tokens, window=window, token_vectors=True)
    vectors = encoder.ops.to_host(encoded.token_vectors)
    starts = [word.start for word in passage.words]
    first_tokens = np.searchsorted([end for _, end in encoding.offsets], starts, "right")
    return vectors[first_tokens[first_tokens < len(vectors)]]

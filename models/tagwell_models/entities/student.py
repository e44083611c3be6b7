"""A small NER model on top of the encoder run that a page's topics already pay for.

STUDENT/student.json     its labels, and the size of the encoder's windows
STUDENT/student.onnx
STUDENT/tokenizer.json   its teacher's, which unlike the encoder's keeps letter case
STUDENT/encoder/
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tagwell_core.errors import check_format
from tagwell_models.arrays import Floats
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

FORMAT = 1
SPEC = "student.json"
GRAPH = "student.onnx"
ENCODER = "encoder"
MAX_PIECES = 4
SHAPES = len(CASES) * MAX_PIECES * 4
MAX_WORD_LENGTH = 40


class StudentSpec(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    labels: tuple[str, ...]
    window: int


class WordFeatures(NamedTuple):
    """The student's inputs, with a row for each word that the encoder reached."""

    spellings: NDArray[np.int64]
    """The word's first and last piece in the teacher's vocabulary, and its shape."""
    vectors: Floats
    """The encoder's vector of the word's first token."""


class WordReader:
    """Turns a passage into the student's inputs, in training and in serving alike."""

    def __init__(self, tokenizer: Tokenizer, encoder: TextEncoder, window: int) -> None:
        self.lexicon = Lexicon(tokenizer.get_vocab())
        self._spelling_features = lru_cache(30_000)(partial(_spelling_features, tokenizer))
        self._encoder = encoder
        self._window = window

    def read(self, passage: Passage) -> WordFeatures:
        encoding = self._encoder.tokenize(passage.text)
        tokens = TokenSequences.of([encoding.ids])
        encoded = self._encoder.encode_tokens(tokens, window=self._window, token_vectors=True)
        starts = [word.start for word in passage.words]
        first_tokens = np.searchsorted([end for _, end in encoding.offsets], starts, "right")
        vectors = self._encoder.ops.to_host(encoded.token_vectors)
        words = restore_case(passage, self.lexicon)
        spelled = [self._spelling_features(word[:MAX_WORD_LENGTH]) for word in words]
        spellings = np.array(spelled, np.int64).reshape(-1, 3)
        spellings[[sentence.start for sentence in passage.sentences], 2] += 1
        spellings[:, 2] += 2 * passage.follows_gap
        reached = first_tokens < len(vectors)
        return WordFeatures(spellings[reached], vectors[first_tokens[reached]])


def _spelling_features(tokenizer: Tokenizer, word: str) -> tuple[int, int, int]:
    """Return the ids of a word's first and last piece, and the id of its shape.

    The shape's last two bits are left for a sentence's start, and for a space before.
    """
    ids = tokenizer.encode(PLAIN_QUOTES.get(word, word), add_special_tokens=False).ids or [0]
    return ids[0], ids[-1], 4 * (case_of(word) * MAX_PIECES + min(len(ids), MAX_PIECES) - 1)


class Student:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        spec = msgspec.json.decode((folder / SPEC).read_bytes(), type=StudentSpec)
        check_format(spec.format, FORMAT, str(folder / SPEC))
        encoder = open_encoder(folder / ENCODER, settings)
        self._reader = WordReader(read_tokenizer(folder / TOKENIZER), encoder, spec.window)
        self._session = open_session(folder / GRAPH, "cpu")
        self.labels = spec.labels
        self.lexicon = self._reader.lexicon

    def probabilities(self, passages: Sequence[Passage]) -> list[Floats]:
        return list(map(self._probabilities, passages))

    def _probabilities(self, passage: Passage) -> Floats:
        probabilities = np.zeros((len(passage.words), len(self.labels)), np.float32)
        words = self._reader.read(passage)
        if len(words.vectors):
            inputs = {name: rows[None] for name, rows in words._asdict().items()}
            probabilities[: len(words.vectors)] = softmax(self._session.run(None, inputs)[0][0])
        return probabilities

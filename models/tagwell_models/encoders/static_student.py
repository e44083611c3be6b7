"""A table of token vectors that stands in for an encoder, on texts like those it was fitted on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from tagwell_models.arrays import ArrayOps, Floats, Ints, NumpyOps
from tagwell_models.backends.network import Network
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.export.base_models import read_spec

FILE = "student.safetensors"


class TokenTable:
    """Takes the place of a network's scheduler. A token that it never saw has a zero vector."""

    ops: ArrayOps = NumpyOps()
    batches = False

    def __init__(self, token_ids: Ints, vectors: Floats) -> None:
        self._token_ids = token_ids
        self._vectors = np.vstack([np.zeros_like(vectors[:1]), vectors], dtype=np.float32)
        # The last entry stands for every id beyond those that were seen.
        self._rows = np.zeros(token_ids.max() + 2, np.int64)
        self._rows[token_ids] = np.arange(1, len(token_ids) + 1)

    def run(self, sequences: TokenSequences) -> Floats:
        return self._vectors[self._rows.take(sequences.ids, mode="clip")]

    def unknown_shares(self, texts: TokenSequences) -> Floats:
        """Return the share of each text's tokens that the table lacks."""
        is_unknown = self._rows.take(texts.ids, mode="clip") == 0
        owners = np.repeat(np.arange(len(texts)), texts.lengths)
        unknown = np.bincount(owners, is_unknown, len(texts))
        return (unknown / np.maximum(1, texts.lengths)).astype(np.float32)

    def save(self, folder: Path) -> None:
        vectors = self._vectors[1:].astype(np.float16)
        save_file({"token_ids": self._token_ids, "vectors": vectors}, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> "TokenTable":
        return cls(**load_file(folder / FILE))


def student_encoder(folder: Path, table: TokenTable, max_tokens: int) -> TextEncoder:
    """Return an encoder with the tokenizer of the one in `folder`, which averages the table."""
    spec = replace(
        read_spec(folder),
        prefix=(),
        suffix=(),
        pooling="mean",
        query_prompt=(),
        document_prompt=(),
        dense=(),
    )
    return TextEncoder(folder, Network(folder, spec, table), max_tokens)

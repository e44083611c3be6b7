"""Maps one encoder's embeddings into another's space, so that the two can share an index."""

import re
from pathlib import Path

import numpy as np

from tagwell_core.cache import cached
from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import TextEncoder

MAX_WORDS = 3000
WORD = re.compile(r"[a-z]{4,}")
FILE = "rotation.npy"


def alignment(source: TextEncoder, target: TextEncoder) -> Floats:
    """Return the matrix that takes the source's embeddings nearest to the target's.

    It is an orthogonal Procrustes fit on English words from the target's vocabulary. A multilingual
    source embeds translations alike, so the fit holds for its other languages too.
    """

    def fit(into: Path) -> None:
        words = _sample_words(target)
        covariance = source.embed(words).T @ target.embed(words)
        left, _, right = np.linalg.svd(covariance, full_matrices=False)
        np.save(into / FILE, left @ right)

    key = digest(source.spec.identity, target.spec.identity, MAX_WORDS)
    rotation: Floats = np.load(cached("alignments", key, fit) / FILE)
    return rotation


def _sample_words(encoder: TextEncoder) -> list[str]:
    tokenizer = encoder.network.tokenizer
    tokens = tokenizer.decode_batch([[number] for number in range(tokenizer.get_vocab_size())])
    words = list(filter(WORD.fullmatch, map(str.strip, tokens)))
    return words[:: len(words) // MAX_WORDS + 1]

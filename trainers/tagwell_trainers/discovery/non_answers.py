"""Finds the texts that decline to answer, in wordings and languages that no list has."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import TextEncoder

PROTOTYPES = (
    "Nothing.",
    "None",
    "No",
    "Yes",
    "Nothing in particular.",
    "I have nothing to add.",
    "I have no comment.",
    "I have no suggestions.",
    "I have no opinion.",
    "No complaints.",
    "No further remarks.",
    "Nothing to improve.",
    "Everything was fine.",
    "All good",
    "No idea",
    "Not relevant",
    "I don't know.",
    "I'm not sure.",
    "I can't think of anything.",
    "I don't remember.",
    "I would rather not say.",
    "Not at the moment.",
    "This does not apply to me.",
    "See my previous answer.",
    "Same as above",
    "That's all.",
    "Thank you.",
    "Hello, good morning.",
    "Okay, fine.",
)
"""A multilingual encoder puts their translations near them too."""
MAX_LENGTH = 100
MIN_SIMILARITY = 0.7
"""The cosine to a prototype from which a text is a non-answer by itself."""
MIN_SIMILARITY_IN_GROUP = 0.45
MAX_NOISE_SHARE = 0.5
"""A group is one of non-answers if more than this share of its texts reach that similarity."""


class NonAnswerDetector:
    """Compares the embeddings of short texts with those of typical non-answers."""

    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder = encoder
        self.prototypes = encoder.embed(PROTOTYPES)

    def similarities(self, texts: Sequence[str], embeddings: Floats) -> Floats:
        """Return each text's cosine to the nearest prototype, or 0 if the text is too long."""
        cosines = self._encoder.rescale((embeddings @ self.prototypes.T).max(axis=1))
        return np.where([len(text) <= MAX_LENGTH for text in texts], cosines, 0)

    def detect(self, texts: Sequence[str], embeddings: Floats) -> NDArray[np.bool_]:
        """Return whether each text is a non-answer."""
        return self.similarities(texts, embeddings) >= MIN_SIMILARITY

"""Compares the catalogue's descriptions with a text by meaning."""

from collections.abc import Sequence
from functools import lru_cache

from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import TextEncoder

REMEMBERED = 10_000


class Descriptions:
    """Embeds a description when a shared name first needs it, so a large catalogue loads fast."""

    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder = encoder

        # Not a cached method: that cycle would hold the encoder after its version is unloaded.
        @lru_cache(REMEMBERED)
        def embed(description: str) -> Floats:
            return encoder.embed([description], "query")

        self._embed = embed

    def similarity(self, text: str, descriptions: Sequence[str]) -> list[float]:
        [vector] = self._encoder.embed([text])
        cosines = (self._embed(description)[0] @ vector for description in descriptions)
        return [float(self._encoder.rescale(cosine)) for cosine in cosines]

"""Embeds pages and search phrases in the space of `models.encoder`, whatever their language."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from more_itertools import map_reduce

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.classifiers.zero_shot.reader import Reader
from tagwell_models.classifiers.zero_shot.routing import PerView, Router, View, second_encoder
from tagwell_models.encoders import recent_pages
from tagwell_models.encoders.alignment import alignment
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.export.base_models import export_base
from tagwell_models.interface import TextKind
from tagwell_models.results import Embedding, Result
from tagwell_models.settings import ModelSettings


class Embedder:
    """Opens each encoder at its first use. A page that was just tagged is not encoded again."""

    def __init__(self, settings: ModelSettings) -> None:
        self._sources: dict[View, str] = {"primary": settings.encoder}
        multilingual = second_encoder(settings)
        if multilingual:
            self._sources["multilingual"] = multilingual
        self._router = Router(settings.encoder, multilingual, warn=False)
        self._encoders = PerView[TextEncoder](
            lambda view: open_encoder(export_base(self._sources[view], "encoder"), settings)
        )

    def __call__(self, texts: Sequence[str], kind: TextKind) -> Floats:
        """Return a unit vector for each of one or more texts."""
        vectors: dict[str, Floats] = {}
        for view, own in map_reduce(dict.fromkeys(texts), self._view).items():
            found = _embed(self._encoders[view], own, kind)
            if view == "multilingual":
                found = l2_normalize(found @ self._alignment)
            vectors.update(zip(own, found, strict=True))
        return np.stack([vectors[text] for text in texts])

    def _view(self, text: str) -> View:
        # Every text needs a vector, and the multilingual encoder at least has every script.
        is_foreign = self._router.route(text) in ("foreign", None)
        return "multilingual" if is_foreign and "multilingual" in self._sources else "primary"

    @cached_property
    def _alignment(self) -> Floats:
        return alignment(self._encoders["multilingual"], self._encoders["primary"])


class EmbeddingPredictor(NamedTuple):
    """Embeds one kind of text for the model server's queue."""

    embedder: Embedder
    kind: TextKind

    def predict(self, texts: Sequence[str]) -> list[Result]:
        vectors = self.embedder(texts, self.kind).astype("<f2")
        return [Embedding(vector.tobytes()) for vector in vectors]


def _embed(encoder: TextEncoder, texts: Sequence[str], kind: TextKind) -> Floats:
    pages = kind == "pages"
    recalled = {text: recent_pages.recall(encoder.spec, text) for text in texts if pages}
    vectors = {text: vector for text, vector in recalled.items() if vector is not None}
    missing = [text for text in texts if text not in vectors]
    if missing:
        reading = Reader(encoder, None, cache=False).read(missing, pages=pages)
        vectors.update(zip(missing, reading.embeddings, strict=True))
    return np.stack([vectors[text] for text in texts])

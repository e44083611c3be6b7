"""Computes what a zero-shot version knows of its labels: their vectors, and heads from examples.

Each result is cached for every home of the user. A CPU computes them, so that a version has the
same files whichever machine builds it.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from tagwell_core.cache import cached
from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats
from tagwell_models.classifiers.zero_shot.examples import ExampleSet, taxonomy_examples
from tagwell_models.classifiers.zero_shot.label_vectors import write_vectors
from tagwell_models.classifiers.zero_shot.model import embeddings_of, encode
from tagwell_models.classifiers.zero_shot.routing import PerView, Route, Router, View, view_folder
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.export.base_models import link_files, read_spec
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy

EMBEDDINGS = "embeddings.npy"


def add_knowledge(
    draft: Path,
    exports: Mapping[View, Path],
    config: ZeroShotConfig,
    taxonomy: Taxonomy,
    examples: ExampleSet,
    settings: ModelSettings,
) -> None:
    """Link the example heads into a draft, and the label vectors if any label has no examples."""
    builder = _Builder(exports, config, taxonomy, settings)
    if examples.covered:
        inputs = (taxonomy.labels, config.examples, config.multi_label, builder.identities)
        key = digest(config.method, msgspec.json.encode(inputs))
        link_files(cached("examples", key, partial(builder.fit, examples)), draft)
    if any(label.id not in examples.covered for label in taxonomy):
        for view, identity in builder.identities.items():
            key = digest(config.method, identity, msgspec.json.encode(taxonomy.labels))
            vectors = cached("labels", key, partial(builder.write_vectors, view))
            link_files(vectors, view_folder(draft, view))


class _Builder:
    def __init__(
        self,
        exports: Mapping[View, Path],
        config: ZeroShotConfig,
        taxonomy: Taxonomy,
        settings: ModelSettings,
    ) -> None:
        # Labels and examples are read whole, whatever the cap on a record's text.
        settings = ModelSettings(device="cpu", threads=settings.threads)
        self.identities = {view: read_spec(folder).identity for view, folder in exports.items()}
        self._encoders = PerView[TextEncoder](lambda view: open_encoder(exports[view], settings))
        self._config = config
        self._taxonomy = taxonomy

    def write_vectors(self, view: View, into: Path) -> None:
        write_vectors(into, self._taxonomy, self._encoders[view])

    def fit(self, examples: ExampleSet, into: Path) -> None:
        # scikit-learn takes a second to import, and most builds find their heads in the cache.
        from tagwell_models.classifiers.zero_shot.fit_examples import TrainingSet, fit_examples

        own = list(taxonomy_examples(self._taxonomy, examples.covered))
        own_texts = [text for text, _ in own]
        texts = [*examples.texts, *own_texts]
        targets = [*examples.labels, *((label,) for _, label in own)]
        routes = list(map(Router(self._config.encoder, self._config.multilingual).route, texts))
        usable = {
            row: (target, route)
            for row, (target, route) in enumerate(zip(targets, routes, strict=True))
            if target is not None and route is not None
        }
        size = len(examples.texts)
        embeddings = {
            view: np.vstack(
                [
                    self._cached_embeddings(view, examples.texts, routes[:size]),
                    self._embeddings(view, own_texts, routes[size:]),
                ]
            )[list(usable)]
            for view in self.identities
        }
        data = TrainingSet(
            labels=examples.covered,
            texts=[texts[row] for row in usable],
            targets=[target for target, _ in usable.values()],
            routes=[route for _, route in usable.values()],
            embeddings=embeddings,
            n_scorable=sum(row < size for row in usable),
        )
        fit_examples(into, data, self._taxonomy, multi_label=self._config.multi_label)

    def _cached_embeddings(
        self, view: View, texts: Sequence[str], routes: Sequence[Route | None]
    ) -> Floats:
        """Embed the starter's texts once, for all tasks that share them and all later edits."""
        config = self._config
        inputs = msgspec.json.encode([texts, routes])
        key = digest(config.method, self.identities[view], view, config.multi_label, inputs)

        def build(into: Path) -> None:
            np.save(into / EMBEDDINGS, self._embeddings(view, texts, routes).astype(np.float16))

        embeddings: Floats = np.load(cached("embeddings", key, build) / EMBEDDINGS)
        return embeddings.astype(np.float32)

    def _embeddings(
        self, view: View, texts: Sequence[str], routes: Sequence[Route | None]
    ) -> Floats:
        """Embed the texts that a view reads. The others get zeros."""
        unread = (None, "foreign") if view == "primary" else (None,)
        rows = [row for row, route in enumerate(routes) if route not in unread]
        # Texts of one length share a forward pass, so like lengths go into one chunk.
        rows.sort(key=lambda row: len(texts[row]))
        encoder = self._encoders[view]
        chunks = encode(encoder, [texts[row] for row in rows], pages=self._config.multi_label)
        vectors = np.vstack([embeddings_of(encoder, chunk) for chunk in chunks])
        embeddings = np.zeros((len(texts), vectors.shape[1]), np.float32)
        embeddings[rows] = vectors
        return embeddings

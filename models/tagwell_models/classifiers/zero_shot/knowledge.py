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
from tagwell_models.classifiers.zero_shot import background
from tagwell_models.classifiers.zero_shot.examples import ExampleSet, taxonomy_examples
from tagwell_models.classifiers.zero_shot.label_vectors import write_vectors
from tagwell_models.classifiers.zero_shot.reader import Reader
from tagwell_models.classifiers.zero_shot.routing import PerView, Route, Router, View, view_folder
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.export.base_models import link_files, read_spec
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.registry import TAXONOMY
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
    # Labels and examples are read whole, whatever the cap on a record's text.
    settings = ModelSettings(device="cpu", threads=settings.threads)
    builder = _Builder(exports, config, settings)
    if examples.covered:
        link_files(builder.heads(taxonomy, examples, multi_label=config.multi_label), draft)
    starter = examples.background if config.background else None
    if starter:
        folder = draft / background.FOLDER
        link_files(builder.heads(starter.topics, starter.examples, multi_label=True), folder)
        (folder / TAXONOMY).write_bytes(msgspec.json.encode(starter.topics.labels))
    if not examples.covers(taxonomy):
        for view in exports:
            vectors = builder.label_vectors(view, taxonomy, starter.topics if starter else None)
            link_files(vectors, view_folder(draft, view))


def _with_translations(taxonomy: Taxonomy) -> Taxonomy:
    """Add each label's translations to its aliases. An English encoder would read them as noise."""
    return Taxonomy(
        msgspec.structs.replace(label, aliases=(*label.aliases, *label.translations.values()))
        for label in taxonomy.labels
    )


class _Builder:
    def __init__(
        self, exports: Mapping[View, Path], config: ZeroShotConfig, settings: ModelSettings
    ) -> None:
        self._identities = {view: read_spec(folder).identity for view, folder in exports.items()}
        self._encoders = PerView[TextEncoder](lambda view: open_encoder(exports[view], settings))
        self._method = config.method
        # The warning is given once, and is meant for the user's records.
        self._router = Router(config.encoder, config.multilingual, warn=False)

    def label_vectors(self, view: View, taxonomy: Taxonomy, topics: Taxonomy | None) -> Path:
        """Return a folder with the labels' vectors, and their bridge to the starter topics."""

        def build(into: Path) -> None:
            labels = taxonomy if view == "primary" else _with_translations(taxonomy)
            write_vectors(into, labels, self._encoders[view])
            if topics:
                background.write_bridge(into, topics, self._encoders[view])

        inputs = (self._identities[view], taxonomy.labels, topics and topics.labels)
        return cached("labels", digest(self._method, msgspec.json.encode(inputs)), build)

    def heads(self, taxonomy: Taxonomy, examples: ExampleSet, *, multi_label: bool) -> Path:
        """Return a folder with the heads that are fitted on the examples."""
        inputs = (self._identities, taxonomy.labels, examples.digest, multi_label)
        key = digest(self._method, msgspec.json.encode(inputs))
        return cached("examples", key, partial(self._fit, taxonomy, examples, multi_label))

    def _fit(self, taxonomy: Taxonomy, examples: ExampleSet, multi_label: bool, into: Path) -> None:
        # scikit-learn takes a second to import, and most builds find their heads in the cache.
        from tagwell_models.classifiers.zero_shot.fit_examples import TrainingSet, fit_examples

        own = list(taxonomy_examples(taxonomy, examples.covered))
        own_texts = [text for text, _ in own]
        starters = examples.read()
        texts = [*starters.texts, *own_texts]
        targets = [*starters.labels, *((label,) for _, label in own)]
        routes = list(map(self._router.route, texts))
        usable = {
            row: (target, route)
            for row, (target, route) in enumerate(zip(targets, routes, strict=True))
            if target is not None and route is not None
        }
        size = len(starters.texts)
        embeddings = {}
        for view in self._identities:
            starter = self._cached_embeddings(view, starters.texts, routes[:size], multi_label)
            added = self._embeddings(view, own_texts, routes[size:], multi_label)
            embeddings[view] = np.vstack([starter, added])[list(usable)]
        data = TrainingSet(
            labels=examples.covered,
            texts=[texts[row] for row in usable],
            targets=[target for target, _ in usable.values()],
            routes=[route for _, route in usable.values()],
            embeddings=embeddings,
            n_scorable=sum(row < size for row in usable),
        )
        fit_examples(into, data, taxonomy, multi_label=multi_label)

    def _cached_embeddings(
        self, view: View, texts: Sequence[str], routes: Sequence[Route | None], pages: bool
    ) -> Floats:
        """Embed the starter's texts once, for all tasks that share them and all later edits."""

        def build(into: Path) -> None:
            embeddings = self._embeddings(view, texts, routes, pages)
            np.save(into / EMBEDDINGS, embeddings.astype(np.float16))

        inputs = (self._identities[view], view, pages, texts, routes)
        folder = cached("embeddings", digest(self._method, msgspec.json.encode(inputs)), build)
        embeddings: Floats = np.load(folder / EMBEDDINGS)
        return embeddings.astype(np.float32)

    def _embeddings(
        self, view: View, texts: Sequence[str], routes: Sequence[Route | None], pages: bool
    ) -> Floats:
        """Embed the texts that a view reads. The others get zeros."""
        unread = (None, "foreign") if view == "primary" else (None,)
        rows = [row for row, route in enumerate(routes) if route not in unread]
        # Texts of one length share a forward pass, so like lengths go into one chunk.
        rows.sort(key=lambda row: len(texts[row]))
        reader = Reader(self._encoders[view], None, cache=False)
        vectors = reader.read([texts[row] for row in rows], pages=pages).embeddings
        embeddings = np.zeros((len(texts), vectors.shape[1]), np.float32)
        embeddings[rows] = vectors
        return embeddings

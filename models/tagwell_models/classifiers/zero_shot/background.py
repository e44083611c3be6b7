"""Lends what the starter topics know of pages to the labels of a user's own taxonomy.

A bare name such as "Earnings" resembles few of its pages. The starter topics recognise those
pages from their examples, and a topic's description does resemble the name. So a page's
similarity to a label is partly that of its likely starter topics.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from tagwell_models.arrays import Floats, NumpyOps
from tagwell_models.classifiers.zero_shot.example_scoring import ExampleScorer
from tagwell_models.classifiers.zero_shot.label_vectors import describe, read_vectors
from tagwell_models.classifiers.zero_shot.reader import Reading
from tagwell_models.classifiers.zero_shot.routing import VIEWS, PerView, Route, View, view_folder
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.registry import read_version_taxonomy
from tagwell_models.taxonomy.tree import Taxonomy

FOLDER = "background"
BRIDGE = "bridge.safetensors"
WEIGHT = 0.2


def write_bridge(folder: Path, topics: Taxonomy, encoder: TextEncoder) -> None:
    """Save the cosine of each label, whose vectors are in `folder`, to each starter topic."""
    described = encoder.embed([describe(topic).lower() for topic in topics], "query")
    cosines = encoder.rescale(read_vectors(folder).centres @ described.T)
    save_file({"cosines": cosines.astype(np.float32)}, folder / BRIDGE)


class Background:
    def __init__(self, folder: Path) -> None:
        topics = read_version_taxonomy(folder / FOLDER)
        self._scorer = ExampleScorer(folder / FOLDER, topics, multi_label=True)
        self._bridges = PerView(
            lambda view: load_file(view_folder(folder, view) / BRIDGE)["cosines"]
        )

    def inform(
        self, texts: Sequence[str], route: Route, readings: Mapping[View, Reading]
    ) -> dict[View, Floats]:
        """Return each view's similarities, moved towards those of the texts' starter topics."""
        shares = self._scorer.main_topics(texts, route, readings)
        informed = {}
        for view in VIEWS[route]:
            own = readings[view].similarities
            borrowed = NumpyOps().similarities(shares, self._bridges[view])
            # A page that no starter topic fits keeps its own similarities.
            informed[view] = own + WEIGHT * (borrowed - shares.sum(axis=1, keepdims=True) * own)
        return informed

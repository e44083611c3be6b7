"""UMAP, for clustering and for the map."""

import warnings

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.neighbours import nearest

NEIGHBOURS = 15
EPOCHS = 200


def reduce(vectors: Floats, dimensions: int, seed: int, spread: float = 0) -> Floats:
    # It warns of optional packages, and of the search index that it is spared from building.
    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        count = int(np.clip(len(vectors) // 5, 3, NEIGHBOURS))
        indices, likeness = nearest(vectors, vectors, count)
        reduced: Floats = UMAP(
            n_components=min(dimensions, len(vectors) - 2),
            n_neighbors=count,
            min_dist=spread,
            n_epochs=EPOCHS,
            # The spectral start differs from run to run when the graph falls into pieces.
            init="pca",
            precomputed_knn=(indices, np.maximum(1 - likeness, 0)),
            random_state=seed,
        ).fit_transform(vectors)
    return reduced

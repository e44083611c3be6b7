"""Finds fine clusters by UMAP and HDBSCAN, and merges those that are closely linked."""

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.communities import (
    max_group_size,
    merge_linked,
    neighbour_graph,
    refine,
)
from tagwell_trainers.discovery.neighbours import (
    OUTLIER,
    Groups,
    place_outliers,
    reduce_dimensions,
    renumber,
)
from tagwell_trainers.discovery.sample import DiscoveryContext, Sample

MIN_CLUSTER_SIZE = 4
MIN_CLUSTER_SIZE_FACTOR = 0.15
"""The minimum cluster size, as a multiple of the square root of the sample's size."""
MIN_EMERGING_SIZE = 5
MIN_EMERGING_SIZE_FACTOR = 0.22
"""These apply when clusters are not merged."""
MAX_CORE_NEIGHBOURS = 5


def cluster(sample: Sample, context: DiscoveryContext) -> Groups:
    """Return the sample's topics, of which there are at least as many as were asked for."""
    settings = context.settings
    points = reduce_dimensions(sample.combined, settings.dimensions, settings.seed)
    scale = len(points) ** 0.5
    if sample.expect_outliers and not sample.n_topics:
        # A new subject is small, and merging would put it with the doubtful cases around it.
        default_size = max(MIN_EMERGING_SIZE, round(MIN_EMERGING_SIZE_FACTOR * scale))
        size = settings.smallest_topic or default_size
        return _leaf_clusters(points, size, neighbours=max(2, size // 4))

    size = settings.smallest_topic or max(MIN_CLUSTER_SIZE, round(MIN_CLUSTER_SIZE_FACTOR * scale))
    leaves = _leaf_clusters(points, size, neighbours=min(size // 2, MAX_CORE_NEIGHBOURS))
    if sample.n_topics and leaves.max() + 1 < sample.n_topics:
        divided: Groups = KMeans(sample.n_topics, random_state=settings.seed).fit_predict(points)
        return divided
    if leaves.max() == OUTLIER:
        return leaves

    min_groups = sample.n_topics or 1
    graph = neighbour_graph(sample.combined)

    def refined(groups: Groups) -> Groups:
        result = refine(graph, groups, size)
        return result if result.max() + 1 >= min_groups else groups

    placed = place_outliers(sample.combined, leaves)
    fine = refined(_divide_broad(points, placed, settings.seed))
    return refined(merge_linked(graph, fine, min_groups, sample.is_known))


def _divide_broad(points: Floats, groups: Groups, seed: int) -> Groups:
    """Divide each group that is too broad by k-means, since its density shows no parts."""
    sizes = np.bincount(groups[groups != OUTLIER])
    divided = groups.copy()
    for group in np.flatnonzero(sizes > max_group_size(len(groups), len(sizes))):
        k_means = KMeans(round(sizes[group] / sizes.mean()), random_state=seed)
        divided[groups == group] = divided.max() + 1 + k_means.fit_predict(points[groups == group])
    return renumber(divided)


def _leaf_clusters(points: Floats, size: int, neighbours: int) -> Groups:
    """Return the finest clusters of `size` or more points. Density is judged by `neighbours`."""
    # scikit-learn counts the point itself, and refuses to look for more points than there are.
    min_samples = min(neighbours + 1, len(points))
    clusterer = HDBSCAN(size, min_samples, cluster_selection_method="leaf", copy=True)
    groups: Groups = clusterer.fit_predict(points)
    return groups

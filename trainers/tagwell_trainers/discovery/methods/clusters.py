"""Clusters by UMAP and then HDBSCAN."""

from sklearn.cluster import HDBSCAN, KMeans

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.metrics import silhouette
from tagwell_trainers.discovery.neighbours import Groups, place_outliers, reduce_dimensions
from tagwell_trainers.discovery.sample import DiscoveryContext, Sample

MIN_CLUSTER_SIZE_FACTORS = (0.15, 0.22, 0.33, 0.5)
"""The minimum cluster sizes to try, as multiples of the square root of the sample's size."""
MIN_CLUSTER_SIZE = 4
MAX_CORE_NEIGHBOURS = 10
SILHOUETTE_TOLERANCE = 0.9
"""Fewer topics are easier to work with, so they win with this share of the best silhouette."""


def cluster(sample: Sample, context: DiscoveryContext) -> Groups:
    """Try several minimum cluster sizes, and return the coarsest result that scores well."""
    settings = context.settings
    points = reduce_dimensions(sample.combined, settings.dimensions, settings.seed)
    if sample.expect_outliers and not sample.n_topics:
        return _leaf_clusters(points, settings.smallest_topic)
    tried = {
        max(MIN_CLUSTER_SIZE, round(factor * len(points) ** 0.5))
        for factor in MIN_CLUSTER_SIZE_FACTORS
    }
    sizes = [settings.smallest_topic] if settings.smallest_topic else sorted(tried, reverse=True)
    candidates = [_clusters(points, size) for size in sizes]
    eligible = [groups for groups in candidates if groups.max() + 1 >= (sample.n_topics or 1)]
    if eligible:
        scores = [
            silhouette(sample.vectors, place_outliers(sample.combined, groups)) or 0
            for groups in eligible
        ]
        min_score = max(scores) - (1 - SILHOUETTE_TOLERANCE) * abs(max(scores))
        return next(
            groups for groups, score in zip(eligible, scores, strict=True) if score >= min_score
        )
    if sample.n_topics:
        divided: Groups = KMeans(sample.n_topics, random_state=settings.seed).fit_predict(points)
        return divided
    return candidates[-1]


def _clusters(points: Floats, size: int) -> Groups:
    neighbours = min(size, MAX_CORE_NEIGHBOURS, len(points) // 8 + 1)
    return _hdbscan(points, size, neighbours, selection="eom")


def _leaf_clusters(points: Floats, size: int | None) -> Groups:
    """Return the finest clusters. A new subject is small, and a broad one would swallow it."""
    size = size or max(
        MIN_CLUSTER_SIZE + 1, round(MIN_CLUSTER_SIZE_FACTORS[1] * len(points) ** 0.5)
    )
    return _hdbscan(points, size, neighbours=max(2, size // 4), selection="leaf")


def _hdbscan(points: Floats, size: int, neighbours: int, selection: str) -> Groups:
    """Find clusters of at least `size` points, judging density by each point's `neighbours`."""
    # scikit-learn counts the point itself, and refuses to look for more points than there are.
    min_samples = min(neighbours + 1, len(points))
    clusterer = HDBSCAN(size, min_samples, cluster_selection_method=selection, copy=True)
    groups: Groups = clusterer.fit_predict(points)
    return groups

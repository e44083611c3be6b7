"""UMAP, then HDBSCAN."""

from sklearn.cluster import HDBSCAN, KMeans

from tagwell_models.arrays import Floats
from tagwell_trainers.discovery.neighbours import Groups, place_outliers
from tagwell_trainers.discovery.reduction import reduce
from tagwell_trainers.discovery.sample import Sample, Tools
from tagwell_trainers.discovery.scores import silhouette

SIZES = (0.15, 0.22, 0.33, 0.5)
"""Of the smallest topic, as multiples of the square root of the sample's size."""
SMALLEST = 4
MAX_CORE = 10
NEARLY = 0.9
"""Of the best silhouette. Fewer topics are easier to work with, so they win a near tie."""


def form(sample: Sample, tools: Tools) -> Groups:
    settings = tools.settings
    points = reduce(sample.joined, settings.dimensions, settings.seed)
    if sample.strays and not sample.wanted:
        return _pockets(points, settings.smallest_topic)
    tried = {max(SMALLEST, round(share * len(points) ** 0.5)) for share in SIZES}
    sizes = [settings.smallest_topic] if settings.smallest_topic else sorted(tried, reverse=True)
    found = [_clusters(points, size) for size in sizes]
    if enough := [groups for groups in found if groups.max() + 1 >= (sample.wanted or 1)]:
        scores = [silhouette(sample.vectors, place_outliers(sample.joined, x)) or 0 for x in enough]
        bar = max(scores) - (1 - NEARLY) * abs(max(scores))
        return next(groups for groups, score in zip(enough, scores, strict=True) if score >= bar)
    if sample.wanted:
        divided: Groups = KMeans(sample.wanted, random_state=settings.seed).fit_predict(points)
        return divided
    return found[-1]


def _clusters(points: Floats, size: int) -> Groups:
    neighbours = min(size, MAX_CORE, len(points) // 8 + 1)
    return _hdbscan(points, size, neighbours, selection="eom")


def _pockets(points: Floats, size: int | None) -> Groups:
    """The finest clusters. A new subject is a small one, and a broad one would swallow it."""
    size = size or max(SMALLEST + 1, round(SIZES[1] * len(points) ** 0.5))
    return _hdbscan(points, size, neighbours=max(2, size // 4), selection="leaf")


def _hdbscan(points: Floats, size: int, neighbours: int, selection: str) -> Groups:
    """Find clusters of at least `size` points, judging density by each point's `neighbours`."""
    # scikit-learn counts the point itself, and refuses to look for more points than there are.
    min_samples = min(neighbours + 1, len(points))
    clusterer = HDBSCAN(size, min_samples, cluster_selection_method=selection, copy=True)
    groups: Groups = clusterer.fit_predict(points)
    return groups

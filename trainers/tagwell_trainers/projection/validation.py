"""Three checks of a projection where the truth is known, each beside look-alike fusion."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_distances

from tagwell_core.errors import TagwellError
from tagwell_trainers.projection.common import Common
from tagwell_trainers.projection.model import Projector
from tagwell_trainers.projection.panel import Flags, Floats
from tagwell_trainers.projection.results import Check, Scores

MAX_USERS = 20_000
COMMON_TARGETS = 5
USERS_IN_A_FUSION = 1000
BINS = 10
Method = Callable[[sparse.csr_array, Flags, Floats, sparse.csr_array], Floats]
Trial = Callable[[Method], Floats]


def project(
    source: sparse.csr_array, members: Flags, weights: Floats, others: sparse.csr_array
) -> Floats:
    return Projector(source, members, weights)(others)


def fuse(
    source: sparse.csr_array, members: Flags, weights: Floats, others: sparse.csr_array
) -> Floats:
    """Pairs users one to one by the Hungarian method, a block at a time, and copies membership."""
    rng, found = np.random.default_rng(0), np.zeros(others.shape[0])
    size = min(USERS_IN_A_FUSION, source.shape[0])
    for block in np.array_split(rng.permutation(len(found)), -(-len(found) // size)):
        donors = rng.choice(source.shape[0], size, replace=False, p=weights / weights.sum())
        rows, columns = linear_sum_assignment(cosine_distances(others[block], source[donors]))
        found[block[rows]] = members[donors[columns]]
    return found


def scores(truth: Flags, chances: Floats, weights: Floats) -> Scores:
    """The calibration error is over ten bins of equal width."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    gaps = np.bincount(bins, weights * (chances - truth))
    auc = roc_auc_score(truth, chances, sample_weight=weights)
    figures = auc, np.abs(gaps).sum() / weights.sum(), abs(gaps.sum()) / (weights @ truth)
    return Scores(*(round(float(x), 4) for x in figures))


def validate(
    common: Common, target: str, members: Flags, ours: Floats, theirs: Floats
) -> Iterator[Check]:
    """`ours` and `theirs` are the panels' weights. A check with too few users is left out."""
    rng = np.random.default_rng(0)
    first, second = (x[:MAX_USERS] for x in np.array_split(rng.permutation(len(ours)), 2))
    rows = rng.permutation(len(theirs))[:MAX_USERS]
    source, destination, theirs = common.source, common.destination[rows], theirs[rows]

    def check(name: str, of: str, truth: Flags, weights: Floats, trial: Trial) -> Iterator[Check]:
        if truth.any() and not truth.all():
            with suppress(TagwellError):
                yield Check(name, of, *(scores(truth, trial(x), weights) for x in (project, fuse)))

    both, shares = np.concatenate([first, second]), source.mean(axis=0)
    by_balance = np.argsort(np.abs(shares - 0.5), kind="stable")
    for column in by_balance[:COMMON_TARGETS]:
        rest = np.arange(len(shares)) != column
        inside, truth = (x[:, [column]].toarray().ravel() > 0 for x in (source[both], destination))

        def withheld(method: Method, rest: Flags = rest, inside: Flags = inside) -> Floats:
            return method(source[both][:, rest], inside, ours[both], destination[:, rest])

        yield from check("common entities", common.names[column], truth, theirs, withheld)

    def within(method: Method) -> Floats:
        return method(source[first], members[first], ours[first], source[second])

    def there_and_back(method: Method) -> Floats:
        there = method(source[first], members[first], ours[first], destination)
        return method(destination, rng.random(len(there)) < there, theirs, source[second])

    yield from check("self-reconstruction", target, members[second], ours[second], within)
    yield from check("there and back", target, members[second], ours[second], there_and_back)

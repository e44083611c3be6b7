"""Validates a projection on three tasks where the truth is known, beside look-alike fusion."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_distances

from tagwell_core.errors import TagwellError
from tagwell_trainers.projection.features import CommonFeatures
from tagwell_trainers.projection.model import Projector
from tagwell_trainers.projection.panel import Flags, Floats
from tagwell_trainers.projection.results import Check, Scores

MAX_USERS = 20_000
N_WITHHELD_FEATURES = 5
FUSION_BLOCK_SIZE = 1000
CALIBRATION_BINS = 10
Method = Callable[[sparse.csr_array, Flags, Floats, sparse.csr_array], Floats]
Trial = Callable[[Method], Floats]


def project(
    source: sparse.csr_array, members: Flags, weights: Floats, others: sparse.csr_array
) -> Floats:
    """Return the probability that each of the `others` is a member, by the projection model."""
    return Projector(source, members, weights)(others)


def fuse(
    source: sparse.csr_array, members: Flags, weights: Floats, others: sparse.csr_array
) -> Floats:
    """Copy membership to the `others` from look-alike users of the source.

    Users are paired one to one by the Hungarian method, a block at a time.
    """
    rng = np.random.default_rng(0)
    membership = np.zeros(others.shape[0])
    size = min(FUSION_BLOCK_SIZE, source.shape[0])
    for block in np.array_split(
        rng.permutation(len(membership)), math.ceil(len(membership) / size)
    ):
        donors = rng.choice(source.shape[0], size, replace=False, p=weights / weights.sum())
        rows, columns = linear_sum_assignment(cosine_distances(others[block], source[donors]))
        membership[block[rows]] = members[donors[columns]]
    return membership


def scores(truth: Flags, probabilities: Floats, weights: Floats) -> Scores:
    """Score probabilities against the truth. The calibration error uses bins of equal width."""
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    gaps = np.bincount(bins, weights * (probabilities - truth))
    auc = roc_auc_score(truth, probabilities, sample_weight=weights)
    calibration_error = np.abs(gaps).sum() / weights.sum()
    size_error = abs(gaps.sum()) / (weights @ truth)
    return Scores(*(round(float(score), 4) for score in (auc, calibration_error, size_error)))


def validate(
    common: CommonFeatures,
    target: str,
    members: Flags,
    source_weights: Floats,
    destination_weights: Floats,
) -> Iterator[Check]:
    """Yield the result of each check. One with too few users is left out."""
    rng = np.random.default_rng(0)
    first, second = (
        half[:MAX_USERS] for half in np.array_split(rng.permutation(len(source_weights)), 2)
    )
    rows = rng.permutation(len(destination_weights))[:MAX_USERS]
    source = common.source
    destination = common.destination[rows]
    destination_weights = destination_weights[rows]

    def check(
        name: str, target_name: str, truth: Flags, weights: Floats, trial: Trial
    ) -> Iterator[Check]:
        if truth.any() and not truth.all():
            with suppress(TagwellError):
                projection = scores(truth, trial(project), weights)
                fusion = scores(truth, trial(fuse), weights)
                yield Check(name, target_name, projection, fusion)

    source_rows = np.concatenate([first, second])
    shares = source.mean(axis=0)
    by_balance = np.argsort(np.abs(shares - 0.5), kind="stable")
    for column in by_balance[:N_WITHHELD_FEATURES]:
        rest = np.arange(len(shares)) != column
        inside = source[source_rows][:, [column]].toarray().ravel() > 0
        truth = destination[:, [column]].toarray().ravel() > 0

        def withheld(method: Method, rest: Flags = rest, inside: Flags = inside) -> Floats:
            return method(
                source[source_rows][:, rest],
                inside,
                source_weights[source_rows],
                destination[:, rest],
            )

        yield from check(
            "common entities", common.names[column], truth, destination_weights, withheld
        )

    def within(method: Method) -> Floats:
        return method(source[first], members[first], source_weights[first], source[second])

    def there_and_back(method: Method) -> Floats:
        there = method(source[first], members[first], source_weights[first], destination)
        return method(
            destination, rng.random(len(there)) < there, destination_weights, source[second]
        )

    yield from check("self-reconstruction", target, members[second], source_weights[second], within)
    yield from check(
        "there and back", target, members[second], source_weights[second], there_and_back
    )

"""Runs one projection, from two panels and a target to its results."""

import numpy as np
from threadpoolctl import threadpool_limits

from tagwell_trainers.projection.features import FindEntities, common_features, coverage
from tagwell_trainers.projection.insights import insights
from tagwell_trainers.projection.model import Projector
from tagwell_trainers.projection.panel import Panel
from tagwell_trainers.projection.results import Projection, Summary
from tagwell_trainers.projection.target import Target
from tagwell_trainers.projection.validation import validate

TOP_AFFINITIES = 20


def run(
    source: Panel, destination: Panel, target: str, find_entities: FindEntities, with_checks: bool
) -> Projection:
    """Project the target from the source panel onto the destination."""
    members = Target(source, target).members
    common = common_features(source, destination, find_entities)
    # The steps are too small to share out, and on a busy machine the threads would only spin.
    with threadpool_limits(1):
        projector = Projector(common.source, members, source.weights)
        by_fold = projector.by_fold(common.destination)
        trials = validate(common, target, members, source.weights, destination.weights)
        checks = list(trials) if with_checks else []
    size, affinities = insights(destination, by_fold, frozenset({*common.used, *source.items}))
    summary = Summary(
        target=target,
        source_users=len(source.users),
        source_share=round(float(np.average(members, weights=source.weights)), 4),
        destination_users=len(destination.users),
        common_features=len(common.names),
        covered=round(coverage(common.destination), 3),
        auc=round(projector.auc, 3),
        size=size,
        top_affinities=affinities[:TOP_AFFINITIES],
        checks=checks,
    )
    return Projection(summary, by_fold.mean(axis=1, dtype=np.float64), affinities)

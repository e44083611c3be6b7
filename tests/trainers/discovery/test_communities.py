"""Granularity, on made-up vectors of subjects that lie in families and shade into one another."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score

from tagwell_models.arrays import l2_normalize
from tagwell_trainers.discovery.communities import merge_linked, neighbour_graph, refine
from tagwell_trainers.discovery.methods.clusters import cluster
from tagwell_trainers.discovery.neighbours import OUTLIER
from tagwell_trainers.discovery.settings import DiscoverySettings

AXES = np.eye(48)


def around(centres, noise, seed=0):
    scatter = np.random.default_rng(seed).normal(0, noise, centres.shape)
    return l2_normalize(centres + scatter).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_a_family_of_close_subjects_does_not_become_one_topic(seed):
    subjects = np.repeat(np.arange(20), 50)
    in_family = (subjects < 9)[:, None]
    centres = np.where(in_family, AXES[20] + 0.4 * AXES[subjects], AXES[subjects])
    vectors = around(centres, 0.14, seed)
    sample = SimpleNamespace(
        combined=vectors,
        vectors=vectors,
        is_known=np.zeros(len(vectors)),
        n_topics=None,
        expect_outliers=False,
    )

    groups = cluster(sample, SimpleNamespace(settings=DiscoverySettings()))

    assert np.bincount(groups + 1).max() < len(groups) / 3
    assert adjusted_mutual_info_score(subjects, groups) > 0.7


def test_fragments_of_a_subject_are_merged_unless_one_is_new_since_the_last_run():
    fragments = np.repeat(np.arange(6), 20)
    graph = neighbour_graph(around(AXES[fragments // 2], 0.1))

    afresh = merge_linked(graph, fragments, 1, is_known=np.zeros(120))
    continued = merge_linked(graph, fragments, 1, is_known=1.0 * (fragments < 5))

    assert afresh[::20].tolist() == [0, 0, 1, 1, 2, 2]
    assert continued[::20].tolist() == [0, 0, 1, 1, 2, 3]


def test_refining_moves_a_misplaced_document_and_leaves_an_outlier_out():
    subjects = np.repeat([0, 1], 20)
    groups = subjects.copy()
    groups[[0, 38, 39]] = [1, 2, OUTLIER]

    refined = refine(neighbour_graph(around(AXES[subjects], 0.1)), groups, min_size=4)

    assert refined.tolist() == [*subjects[:-1], OUTLIER]

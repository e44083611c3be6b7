"""The head of an accepted topic, on made-up embeddings of overlapping subjects."""

import numpy as np
import pytest

from tagwell_models.arrays import l2_normalize
from tagwell_models.classifiers.added_labels.heads import HeadEncoder, HeadScorer
from tagwell_trainers.discovery.topic_heads import UnsoundTopic, fit_head

ENCODER = HeadEncoder("e", 64, None)
SUBJECTS = np.repeat(np.arange(11), [20, *[200] * 10])


def embeddings(subjects, seed):
    noise = np.random.default_rng(seed).normal(0, 0.15, (len(subjects), 64))
    return l2_normalize(np.eye(64)[subjects] + noise).astype(np.float32)


@pytest.mark.parametrize("subject", [0, 1])
def test_a_small_or_a_large_topic_is_given_to_new_texts_of_its_subject_only(subject):
    head = fit_head("topic", embeddings(SUBJECTS, 0), subject == SUBJECTS, ENCODER).head

    with_unseen_subjects = np.repeat(np.arange(20), 100)
    probabilities = HeadScorer([head]).probabilities(embeddings(with_unseen_subjects, 1))
    tagged = probabilities[:, 0] >= head.threshold
    assert tagged[with_unseen_subjects == subject].mean() >= 0.9
    assert tagged[with_unseen_subjects != subject].mean() <= 0.02


@pytest.mark.parametrize(("step", "reason"), [(20, "too little in common"), (1000, "fewer than")])
def test_a_topic_of_unrelated_or_very_few_texts_is_refused(step, reason):
    with pytest.raises(UnsoundTopic, match=reason):
        fit_head("topic", embeddings(SUBJECTS, 0), np.arange(len(SUBJECTS)) % step == 0, ENCODER)

"""The familiarity's weights, on made-up embeddings and probabilities."""

import numpy as np
import pytest

from tagwell_models.arrays import l2_normalize
from tagwell_trainers.data.dataset import Dataset
from tagwell_trainers.data.labels import model_labels
from tagwell_trainers.evaluation.familiarity import fit_familiarity
from tests.trainers import tiny

SURE = [0.997, 0.001, 0.001, 0.001]
TORN = [0.4, 0.3, 0.2, 0.1]
NONE = [0.001] * 4


def familiarities(held_out_confidence, probabilities, multi_label=False):
    """Fit on embeddings that say nothing, and score texts that differ only in probabilities."""
    examples = tiny.examples()
    labels = model_labels(tiny.TAXONOMY, examples)
    data = Dataset.build(examples, [], tiny.TAXONOMY, labels, multi_label)
    vectors = l2_normalize(np.random.default_rng(0).normal(size=(len(data.examples), 32)))
    held_out = data.scorable_rows(range(1, 10))
    is_own = data.targets[held_out].toarray() > 0
    learnt = np.where(is_own, held_out_confidence, (1 - held_out_confidence) / 3)
    found = fit_familiarity(data, vectors, held_out, learnt)
    nearest = found.held_out_cosines.mean(axis=0, keepdims=True)
    return found.weights.score(nearest, np.zeros(2), np.array(probabilities))


def test_a_text_that_the_ensemble_is_sure_of_is_more_familiar():
    sure, torn = familiarities(0.99, [SURE, TORN])

    assert sure > 0.7 > 0.4 > torn


def test_doubt_is_no_sign_of_a_new_label_if_the_ensemble_always_doubts():
    sure, torn = familiarities(0.4, [SURE, TORN])

    assert sure == pytest.approx(torn, abs=0.01)


def test_a_clear_answer_of_no_label_does_not_count_against_a_text():
    none, torn = familiarities(0.99, [NONE, TORN], multi_label=True)

    assert none == torn

"""Made-up records: each label has a direction, and its zero-shot similarity is noisy."""

from dataclasses import replace

import numpy as np
import pytest

from tagwell_models.arrays import l2_normalize
from tagwell_trainers.adaptation import denoising
from tagwell_trainers.adaptation.denoising import fit_adaptation, has_enough_neighbours

RNG = np.random.default_rng(0)
DIRECTIONS = l2_normalize(RNG.standard_normal((5, 64)))
N_LABELS = 4
"""The fifth direction is a subject that the taxonomy lacks."""


def records(subjects):
    embeddings = l2_normalize(DIRECTIONS[subjects] + 0.1 * RNG.standard_normal((len(subjects), 64)))
    signal = 0.1 * (subjects[:, None] == np.arange(N_LABELS))
    similarities = 0.05 + signal + 0.05 * RNG.standard_normal(signal.shape)
    return embeddings.astype(np.float32), similarities.astype(np.float32)


def activation(logits):
    odds = np.exp(logits, dtype=np.float64)
    return odds / (1 + odds.sum(axis=1, keepdims=True))


def probabilities(fitted, embeddings, similarities):
    """Before adapting, every probability is 0. So a stranger's stay so."""
    return fitted.probabilities(embeddings, similarities, np.zeros(similarities.shape), activation)


def adapted(shares):
    embeddings, similarities = records(RNG.choice(5, 600, p=shares))
    return fit_adaptation(["text"] * 600, embeddings, similarities, multi_label=False)


@pytest.mark.parametrize(
    "shares", [(0.25, 0.25, 0.25, 0.25, 0), (0.85, 0.05, 0.05, 0.05, 0), (1, 0, 0, 0, 0)]
)
def test_noise_goes_however_common_each_label_is(shares):
    subjects = RNG.choice(5, 400, p=shares)
    embeddings, similarities = records(subjects)
    found = probabilities(adapted(shares), embeddings, similarities)
    assert (similarities.argmax(axis=1) == subjects).mean() < 0.9
    assert (found.argmax(axis=1) == subjects).mean() > 0.98
    assert found.max(axis=1).mean() > 0.85


def near_labels(n_in_use):
    """Sixty labels in pairs. The first of a pair resembles both's records more than the second."""
    rng = np.random.default_rng(0)
    subjects = rng.integers(n_in_use, size=20 * n_in_use)
    directions = l2_normalize(rng.standard_normal((60, 64)))
    embeddings = l2_normalize(directions[subjects] + 0.1 * rng.standard_normal((len(subjects), 64)))
    labels = np.arange(60)
    similarities = 0.3 * (subjects[:, None] // 2 == labels // 2) * np.where(labels % 2, 1, 1.25)
    similarities += 0.06 * (subjects[:, None] == labels) + 0.02 * rng.normal(
        size=(len(subjects), 60)
    )
    return embeddings.astype(np.float32), similarities.astype(np.float32), subjects


def test_a_name_that_resembles_all_records_of_its_kind_does_not_take_its_neighbours(monkeypatch):
    embeddings, similarities, subjects = near_labels(60)

    def accuracy():
        texts = ["text"] * len(subjects)
        fitted = fit_adaptation(texts, embeddings, similarities, multi_label=False)
        return (probabilities(fitted, embeddings, similarities).argmax(axis=1) == subjects).mean()

    corrected = accuracy()
    monkeypatch.setattr(denoising, "HUB_WEIGHT", 0)
    assert corrected > 0.85 > 0.75 > accuracy()


def test_labels_that_have_no_records_are_not_raised_to_the_level_of_the_others():
    embeddings, similarities, subjects = near_labels(10)

    fitted = fit_adaptation(["text"] * len(subjects), embeddings, similarities, multi_label=False)

    assert abs(fitted.bias[10:]).max() < 0.01


def test_records_are_enough_by_how_many_share_a_label_and_not_by_the_size_of_the_taxonomy():
    def likeliest(labels):
        return np.eye(60)[labels]

    assert not has_enough_neighbours(likeliest(np.arange(300) % 60))
    assert has_enough_neighbours(likeliest(np.arange(900) % 60))
    assert has_enough_neighbours(likeliest([*np.arange(100) % 4, *range(60)]))


def test_records_with_no_label_stay_unanswered():
    found = probabilities(adapted((0.2,) * 5), *records(np.full(100, 4)))
    assert (found.max(axis=1) < 0.7).mean() > 0.95


def test_a_subject_that_no_record_had_is_a_stranger():
    found = probabilities(adapted((0.5, 0.5, 0, 0, 0)), *records(np.full(100, 3)))
    assert found.sum(axis=1).mean() < 0.1


def test_a_short_text_is_no_surer_than_its_neighbours_are_on_average():
    fitted = adapted((1, 0, 0, 0, 0))
    # A third of the records have the label very clearly, and the others have none.
    split = np.zeros_like(fitted.similarities)
    split[::3, 0] = 1
    divided = replace(fitted, similarities=split)
    unlimited = replace(divided, needs_agreement=np.array([False]))
    embeddings, similarities = records(np.zeros(100, int))

    limited = probabilities(divided, embeddings, similarities)

    assert np.median(probabilities(unlimited, embeddings, similarities)[:, 0]) > 0.9
    assert limited.max() < 0.9
    assert (limited.argmax(axis=1) == 0).mean() > 0.9


def test_records_that_repeat_a_few_messages_do_not_answer_for_a_new_message():
    rng = np.random.default_rng(0)
    subjects = np.arange(80) % N_LABELS
    messages, similarities = records(subjects)
    copies = l2_normalize(np.repeat(messages, 6, axis=0) + 0.01 * rng.normal(size=(480, 64)))
    copied = np.repeat(similarities, 6, axis=0)
    fitted = fit_adaptation(["text"] * 480, copies.astype(np.float32), copied, multi_label=False)

    assert probabilities(fitted, messages, similarities).max(axis=1).mean() > 0.7
    assert probabilities(fitted, *records(subjects)).max(axis=1).mean() < 0.5

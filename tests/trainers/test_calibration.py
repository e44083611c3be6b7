"""Calibration and thresholds, on made-up signals whose true probabilities are known."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit, softmax

from tagwell_models.classifiers.trained.cascade import margins
from tagwell_models.classifiers.trained.ensemble import BaseModelRef, Ensemble
from tagwell_models.classifiers.trained.rare_label_fallback import RareLabelFallback
from tagwell_models.interface import ModelRef
from tagwell_trainers.data.examples import Example
from tagwell_trainers.evaluation.calibration import calibrate, select_base_models
from tagwell_trainers.evaluation.cascade import choose_margin
from tagwell_trainers.evaluation.hard_examples import threshold_for_typical_texts
from tagwell_trainers.evaluation.metrics import Evaluation
from tagwell_trainers.evaluation.thresholds import NEVER, choose_thresholds, lowest_threshold
from tests.trainers.tiny import SUBJECTS, TAXONOMY

LABELS = tuple(SUBJECTS)


def world(seed, rows=3000):
    """Logits in which siblings are alike, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    logits = 1.5 * rng.normal(size=(rows, 4)) + 2 * rng.normal(size=(rows, 2)).repeat(2, axis=1)
    return logits, rng.multinomial(1, softmax(logits, axis=1)).astype(np.float32)


def examples(truth):
    return [Example("", (LABELS[i],)) for i in truth.argmax(axis=1)]


def answers(multi_label=False, **collapsed):
    ensemble = Ensemble(
        labels=LABELS, multi_label=multi_label, collapsed=collapsed, parts=(), bias=()
    )
    return partial(RareLabelFallback, ensemble, TAXONOMY, ModelRef("ask", 1, "", "", True))


def test_an_overconfident_signal_is_brought_back_to_the_truth():
    logits, truth = world(0)

    found = calibrate({"loud": 5 * logits[..., None]}, truth, np.ones(4), multi_label=False)

    assert found.weights["loud"][0] == pytest.approx(1 / 5, rel=0.1)


def test_a_label_is_likelier_without_a_rival_only_if_the_labels_compete():
    logits, one_each = world(0)
    independent = (np.random.default_rng(0).random(logits.shape) < expit(logits)).astype(np.float32)

    def first_label(truth):
        """Its probability at the same score, beside weak labels and beside a strong one."""
        found = calibrate({"x": logits[..., None]}, truth, np.ones(4), multi_label=True)
        ensemble = Ensemble(
            labels=LABELS,
            multi_label=True,
            collapsed={},
            parts=(BaseModelRef("x", "words", found.weights["x"]),),
            bias=tuple(found.bias(np.ones(4))),
            rival_weight=found.rival_weight,
        )
        scores = np.array([[0, -3, -3, -3], [0, 3, -3, -3]])
        return ensemble.probabilities({"x": scores[..., None]})[:, 0]

    alone, outranked = first_label(one_each)
    assert alone > 0.6 > 0.2 > outranked
    assert first_label(independent) == pytest.approx([0.5, 0.5], abs=0.05)


def test_parts_that_add_something_are_blended_and_noise_is_dropped():
    (logits, truth), (noise, _) = world(0), world(1)
    features = {"one": logits / 2 + noise, "other": logits / 2 - noise, "noise": world(2)[0]}

    found = select_base_models(
        {k: x[..., None] for k, x in features.items()}, truth, np.ones(4), False, optional=features
    )

    assert list(found.weights) == ["one", "other"]


@pytest.mark.parametrize("target", [0.85, 0.95])
def test_the_target_is_met_on_new_rows_even_if_the_confidences_are_too_high(target):
    (logits, truth), (new_logits, new_truth) = world(0), world(1)

    thresholds = choose_thresholds(
        answers(), softmax(1.5 * logits, axis=1), examples(truth), TAXONOMY, target, False
    )

    predictions = map(answers()(**thresholds).decide, softmax(1.5 * new_logits, axis=1))
    scores = Evaluation(
        list(zip(examples(new_truth), predictions, strict=True)), TAXONOMY, False
    ).scores()
    assert scores["precision"] == pytest.approx(target, abs=0.02)
    assert min(scores["accepted"], scores["parent"], 1 - scores["coverage"]) > 0


def test_easy_rows_do_not_pay_for_multiple_labels_that_are_mostly_wrong():
    probabilities = np.tile([0.99, 0.0, 0.0, 0.0], (1000, 1))
    probabilities[:50, 2] = 0.3
    rows = [Example("", (LABELS[0], LABELS[2]) if n < 15 else LABELS[:1]) for n in range(1000)]

    thresholds = choose_thresholds(answers(True), probabilities, rows, TAXONOMY, 0.9, True)

    assert 0.3 < thresholds["accept"] <= 0.9


def test_a_few_rows_do_not_hand_every_text_to_the_label_that_they_happen_to_favour():
    targets = np.eye(3)[[0] * 14 + [1]]
    no_opinion = {"words": np.zeros((15, 3, 1))}

    fitted = calibrate(no_opinion, targets, np.array([6.0, 1, 1]), multi_label=False)

    assert fitted.frequency_weight == pytest.approx(0.15)


def test_nothing_is_accepted_if_no_threshold_meets_the_target():
    assert lowest_threshold([(0.99, False), (0.9, True), (0.8, False)], 0.9, 0.5) == NEVER


@pytest.mark.parametrize("answers", [[], [(0.95, True), (0.6, True), (0.55, True)]])
def test_a_few_answers_leave_the_threshold_at_the_target(answers):
    assert lowest_threshold(answers, 0.9, 0.5) == 0.9


def test_a_few_rows_leave_the_weights_near_their_usual_values():
    logits, truth = world(0, rows=4)
    misleading = -truth[..., None] + 0.1 * logits[..., None]

    found = calibrate(
        {"prior": 0.1 * misleading, "words": 0.1 * misleading}, truth, np.ones(4), False
    )

    assert found.weights == {
        "prior": pytest.approx([0.5], abs=0.1),
        "words": pytest.approx([1.5], abs=0.3),
    }


def test_the_first_stage_answers_most_texts_and_costs_little_accuracy():
    (logits, truth), (noise, _) = world(0, rows=20_000), world(1, rows=20_000)
    full, first = softmax(logits, axis=1), softmax(logits + 0.3 * noise, axis=1)

    is_sure = margins(first, False) >= choose_margin(first, full, False)

    served = np.where(is_sure[:, None], first, full)
    right = [(x.argmax(axis=1) == truth.argmax(axis=1)).mean() for x in (first, served, full)]
    assert is_sure.mean() > 0.5
    assert right[0] + 0.01 < right[1] > right[2] - 0.005


@pytest.mark.parametrize(
    ("skew", "overconfidence", "is_lowered"), [(5, 0, True), (1, 0, False), (5, 0.2, False)]
)
def test_hard_examples_allow_a_lower_threshold_if_their_confidences_are_true(
    skew, overconfidence, is_lowered
):
    rng = np.random.default_rng(0)
    hard, typical = rng.random(300), rng.beta(skew, 1, 100)
    held_out = list(zip(hard, rng.random(300) < hard - overconfidence, strict=True))

    threshold = threshold_for_typical_texts(typical, held_out, 0.9)

    assert (threshold < 0.85) == is_lowered
    assert threshold == NEVER or typical[typical >= threshold].mean() >= 0.9


def test_easy_rows_do_not_let_a_guess_through():
    assert lowest_threshold([(0.99, True)] * 100 + [(0.3, False)], 0.9, 0.5) >= 0.5


def test_answers_with_the_same_confidence_are_judged_together():
    assert lowest_threshold([(0.8, True)] * 20 + [(0.8, False)] * 20, 0.9, 0.5) > 0.8


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_collapsed_label_is_a_candidate_and_its_parent_is_the_answer(multi_label):
    decide = answers(multi_label, refund="money")(accept=0.8, parent=0.8).decide

    scarce, common = decide(np.array([0.9, 0.1, 0, 0])), decide(np.array([0.1, 0.9, 0, 0]))

    assert (scarce.tag.decision, [x.id for x in scarce.tag.labels]) == ("parent", ["money"])
    assert scarce.candidates[0].id == "refund"
    assert (common.tag.decision, [x.id for x in common.tag.labels]) == ("accepted", ["invoice"])


def test_held_out_rows_that_are_all_easy_do_not_raise_the_threshold_past_the_target():
    assert lowest_threshold([(0.99, True)] * 100, 0.9, 0.5) == 0.9

"""The gate, and the scores and report that it is judged by."""

import pytest

from tagwell_models.results import Candidate, Prediction, ScoredLabel, Tag
from tagwell_trainers.context import CurvePoint
from tagwell_trainers.data.examples import GATE, Example
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.metrics import Confusion, Evaluation
from tagwell_trainers.evaluation.preview import lost_untaught_labels
from tagwell_trainers.evaluation.report import write_report
from tests.trainers import tiny


def row(truth, ranked, decision="accepted", answer=None, text=""):
    """Labels are given as words: `row("food", "parking food")`."""
    given = [] if decision == "abstained" else (answer or ranked.split()[0]).split()
    tag = Tag(decision, True, "ask@1", "", tuple(ScoredLabel(x, x, 0.9) for x in given))
    candidates = tuple(Candidate(x, 0.9 / 10**i) for i, x in enumerate(ranked.split()))
    return Example(text, tuple(truth.split()), (7,)), Prediction(tag, candidates)


def right(count, of=20, silent=0):
    """The first `count` rows have the right candidate, and the first `silent` get no answer."""
    labels = (["food", "refund"] * of)[:of]
    rows = [
        row(x, x if i < count else "parking", "abstained" if i < silent else "accepted")
        for i, x in enumerate(labels)
    ]
    return Evaluation(rows, tiny.TAXONOMY, False)


def passes(new, live, held_out=None, trained=True, targets=(0.9, 0.9)):
    return gate.verdict(new, live, held_out or new, trained, gate.Targets(*targets)).passed


@pytest.mark.parametrize(("new", "passed"), [(16, False), (17, True), (18, True), (19, True)])
def test_a_model_passes_unless_it_is_worse_by_more_than_chance(new, passed):
    assert passes(right(new), right(18)) == passed


def test_an_answer_to_an_off_topic_row_is_wrong_and_silence_is_right():
    def with_off_topic(decision, labelled):
        return Evaluation([*labelled, *[row("", "refund", decision)] * 6], tiny.TAXONOMY, False)

    silent = with_off_topic("abstained", right(20).pairs)
    talkative = with_off_topic("accepted", right(20).pairs)

    assert passes(silent, talkative) and not passes(talkative, silent)
    assert passes(with_off_topic("abstained", []), with_off_topic("accepted", []), trained=False)
    scores = talkative.scores()
    assert (scores["accuracy"], scores["false_accepts"]) == (1, 1)
    assert scores["precision"] == pytest.approx(20 / 26, abs=1e-4)
    assert (silent.confusions(), talkative.confusions()) == ([], [Confusion(None, "refund", 6)])


def test_a_model_that_only_guesses_never_replaces_a_trained_one():
    assert not passes(right(11), right(9))


@pytest.mark.parametrize("trained", [True, False])
def test_an_empty_gate_set_replaces_only_an_untrained_model(trained):
    assert passes(right(0, 0), right(0, 0), right(20), trained) != trained


def test_better_candidates_do_not_make_up_for_answers_that_are_not_given():
    assert not passes(right(20, silent=10), right(19))


@pytest.mark.parametrize("live", [None, right(1, silent=19), right(0, silent=20)])
def test_a_model_that_abstains_on_everything_fails_whatever_its_target(live):
    silent = right(100, 100, silent=100)
    assert not passes(right(20, silent=20), live, silent, trained=False, targets=(0.99, 0.9))


def test_more_right_answers_do_not_make_up_for_missing_the_precision_target():
    assert not passes(right(75, 100), right(100, 100, silent=80), right(20))


def test_a_model_may_answer_less_for_a_higher_target_or_to_meet_one_that_was_missed():
    careful = right(100, 100, silent=60)

    assert not passes(careful, right(95, 100))
    assert passes(careful, right(95, 100), targets=(0.99, 0.9))
    assert passes(careful, right(80, 100))


@pytest.mark.parametrize(("lost", "is_refused"), [(2, False), (5, True)])
def test_live_records_keep_the_labels_that_the_new_data_lacks(lost, is_refused):
    before = [("food",)] * 20 + [("refund",)] * 20
    after = [("food",)] * (20 - lost) + [("invoice",)] * (20 + lost)

    assert bool(lost_untaught_labels(before, after, {"food"})) == is_refused


def test_the_precision_has_an_interval_that_narrows_with_more_rows():
    few, many = right(9, 10).scores(), right(900, 1000).scores()

    assert (few["precision_low"], few["precision_high"]) == pytest.approx((0.596, 0.982), abs=1e-3)
    assert 0.87 < many["precision_low"] < 0.9 < many["precision_high"] < 0.92


def test_the_gate_set_outlives_a_narrower_file_and_takes_its_corrections(tmp_path):
    kept = tmp_path / "gate.json"
    first = gate.gate_set(tiny.examples(), kept, tiny.TAXONOMY, False)
    gate.save_gate_set(kept, first)
    corrected = Example(first[0].text, ("venue",))

    second = gate.gate_set([corrected], kept, tiny.TAXONOMY, False)

    assert {x.fold for x in first} == {GATE}
    assert [x.text for x in second] == [x.text for x in first]
    assert second[0] == corrected


def test_scores_of_single_labels():
    rows = [
        row("food", "food"),
        row("food", "parking food", "parent", "venue"),
        row("food", "refund", "parent", "money"),
        row("refund", "refund", "abstained"),
    ]

    scores = Evaluation(rows, tiny.TAXONOMY, False).scores()

    assert (scores["accuracy"], scores["group_accuracy"], scores["mrr"]) == (0.5, 0.75, 0.625)
    assert (scores["coverage"], scores["precision"]) == (0.75, 0.6667)


def test_scores_of_multiple_labels():
    rows = [row("food refund", "food"), row("food", "food", answer="food parking")]

    evaluation = Evaluation(rows, tiny.TAXONOMY, True)

    assert (evaluation.scores()["micro_f1"], evaluation.scores()["macro_f1"]) == (0.6667, 0.5)
    assert evaluation.confusions() == [Confusion("refund", None, 1), Confusion(None, "parking", 1)]


def test_the_report_shows_a_suspect_row_as_text(tmp_path):
    evaluation = Evaluation(
        [row("food", "refund", text="<script>x</script>")], tiny.TAXONOMY, False
    )
    curves = {"encoder": [CurvePoint(1, 0.5, 2.0), CurvePoint(2, 0.75, 1.0)]}

    write_report(
        tmp_path / "r.html", "T", [], {"new": evaluation.scores()}, evaluation, 0.9, curves
    )

    page = (tmp_path / "r.html").read_text()
    assert "<td>7</td><td>&lt;script&gt;x&lt;/script&gt;</td>" in page
    assert "<td>Food</td><td>Money back</td><td>1</td>" in page
    assert 'points="180.0,100.0 360.0,50.0 "' in page

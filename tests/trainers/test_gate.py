"""The gate, and the scores and report that it is judged by."""

import pytest

from tagwell_models.results import Candidate, Prediction, ScoredLabel, Tag
from tagwell_trainers.context import CurvePoint
from tagwell_trainers.data.examples import GATE, Example
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.metrics import Confusion, Evaluation
from tagwell_trainers.evaluation.report import write_report
from tests.trainers import tiny


def row(truth, ranked, decision="accepted", answer=None, text=""):
    """Labels are given as words: `row("food", "parking food")`."""
    given = [] if decision == "abstained" else (answer or ranked.split()[0]).split()
    tag = Tag(decision, True, "ask@1", "", tuple(ScoredLabel(x, x, 0.9) for x in given))
    candidates = tuple(Candidate(x, 0.9 / 10**i) for i, x in enumerate(ranked.split()))
    return Example(text, tuple(truth.split()), (7,)), Prediction(tag, candidates)


def right(count, of=20):
    labels = (["food", "refund"] * of)[:of]
    rows = [row(x, x if i < count else "parking") for i, x in enumerate(labels)]
    return Evaluation(rows, tiny.TAXONOMY, False)


@pytest.mark.parametrize(("new", "passed"), [(17, False), (18, True), (19, True)])
def test_a_model_passes_only_if_it_is_no_worse(new, passed):
    assert gate.verdict(right(new), right(18), right(18), trained=True).passed == passed


def test_a_model_that_only_guesses_never_replaces_a_trained_one():
    assert not gate.verdict(right(11), right(9), right(11), trained=True).passed


@pytest.mark.parametrize("trained", [True, False])
def test_an_empty_gate_set_replaces_only_an_untrained_model(trained):
    assert gate.verdict(right(0, 0), right(0, 0), right(20), trained).passed != trained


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

from datetime import UTC, datetime, timedelta
from itertools import count

import msgspec
import pytest

from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_streams.events import TrainingExample
from tagwell_trainers.data.examples import Example, data_hash
from tagwell_trainers.refresh_policy import decide, with_corrections
from tagwell_trainers.settings import RefreshSettings

TAXONOMY = Taxonomy([Label("a", "A"), Label("b", "B"), Label("old", "Old", successor="b")])
GIVEN = [Example(f"text {n}", ("ab"[n % 2],)) for n in range(200)]
_seconds = count()


def correction(text, label, key=None):
    at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_seconds))
    return TrainingExample(str(at), at, "task", key, text, label and (label,))


def version(number, examples=None):
    return Manifest(
        name="task",
        version=number,
        kind="trained" if examples else "day-one",
        identity="",
        taxonomy=TAXONOMY.version,
        data_hash=examples and data_hash(examples),
    )


def decision(examples, earlier=GIVEN, others=(), taxonomy=TAXONOMY, **task):
    live = version(1, earlier or None)
    settings = RefreshSettings()
    return decide(Task("", **task), taxonomy, examples, earlier, live, [live, *others], settings)


def more(number):
    return GIVEN + [Example(f"new {n}", ("a",)) for n in range(number)]


def test_the_latest_word_on_a_text_or_a_record_counts():
    first = [
        correction("changed", "a"),
        correction("withdrawn", "a"),
        correction("filed", "b"),
        correction("a page as it was", "a", key="url"),
    ]
    later = [
        correction("Changed!", "b"),
        correction("withdrawn", None),
        correction("filed", None),
        correction("a page as it is", "old", key="url"),
        correction("of a label that is gone", "gone"),
    ]
    learnt = with_corrections([Example("filed", ("a",))], first, TAXONOMY)
    assert Example("filed", ("b",), corrects="text", overrules=("a",)) in learnt

    found = with_corrections(learnt, later + first, TAXONOMY)
    expected = {"Changed!": ("b",), "a page as it is": ("b",), "filed": ("a",)}
    assert {x.text: x.labels for x in found} == expected
    assert with_corrections(found, first + later, TAXONOMY) == found


def test_no_label_is_learnt_from_a_correction_and_comes_back_when_one_is_withdrawn():
    none = msgspec.structs.replace(correction("spam", "a"), labels=())
    assert with_corrections([], [none], TAXONOMY) == [Example("spam", (), corrects="text")]

    filed = [Example("spam", ())]
    corrections = [correction("spam", "a"), correction("spam", None)]
    learnt = with_corrections(filed, corrections[:1], TAXONOMY)
    assert with_corrections(learnt, corrections, TAXONOMY) == filed


def test_corrections_of_records_with_one_text_vote():
    votes = [correction("manager", label, key=str(n)) for n, label in enumerate("aab")]
    [voted] = with_corrections([], votes, TAXONOMY)
    assert (voted.labels, voted.corrects) == (("a",), "record")
    filed = [Example("manager", ("a",))]
    assert with_corrections(filed, votes[2:], TAXONOMY) == filed


@pytest.mark.parametrize(
    ("examples", "earlier", "action"),
    [
        (GIVEN, GIVEN, "nothing"),
        (more(29), GIVEN, "continue"),
        (more(30), GIVEN, "retrain"),
        (GIVEN[70:], GIVEN, "retrain"),
        (GIVEN[:199], [], "nothing"),
        (GIVEN, [], "retrain"),
    ],
)
def test_the_decision_follows_how_much_the_labels_changed(examples, earlier, action):
    assert decision(examples, earlier).action == action


def test_an_edit_of_the_taxonomy_or_the_task_starts_from_the_base_model():
    wider = Taxonomy([*TAXONOMY.labels, Label("c", "C")])
    assert decision(GIVEN, taxonomy=wider).action == "retrain"
    assert decision([], [], taxonomy=wider).action == "rebuild"
    assert decision(GIVEN, precision=0.95).reason == "the task's precision changed"


def test_labels_that_were_tried_are_not_trained_on_again():
    tried = version(2, more(5))
    assert decision(more(5), others=[tried]).tried == tried
    assert decision(more(6), others=[tried]).action == "continue"

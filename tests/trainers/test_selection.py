import numpy as np
import pytest

from tagwell_models.arrays import l2_normalize
from tagwell_models.results import Candidate, Prediction, ScoredLabel, Tag
from tagwell_trainers import selection

SIZES = [40, 10, 10, 1]
GROUPS = np.repeat(range(len(SIZES)), SIZES)


def predicted(*confidences, accepted=False):
    labels = (ScoredLabel("0", "0", confidences[0]),) if accepted else ()
    tag = Tag("accepted" if accepted else "abstained", False, "", "", labels)
    return Prediction(tag, tuple(Candidate(str(n), x) for n, x in enumerate(confidences)))


def chosen_groups(count, doubts=(1, 1, 1, 1), records=(1, 1, 1, 1), labelled=()):
    noise = np.random.default_rng(0).normal(0, 0.02, (len(GROUPS), 16))
    centres = np.eye(16, dtype=np.float32)
    embeddings = l2_normalize(centres[GROUPS] + noise)
    found = selection.semantic_similarities(
        embeddings, [predicted()] * len(GROUPS), centres[list(labelled)]
    )
    weights = selection.importance(np.take(doubts, GROUPS), np.take(records, GROUPS))
    return GROUPS[selection.select(*found, weights, count)].tolist()


def test_each_group_gets_a_label_before_the_largest_gets_two():
    groups = chosen_groups(3)
    assert groups[0] == 0 and set(groups) == {0, 1, 2}


def test_doubt_and_records_both_move_a_text_up():
    assert chosen_groups(1, doubts=(0, 0, 1, 0)) == [2]
    assert chosen_groups(1, records=(1, 1, 1, 500)) == [3]
    assert chosen_groups(1, doubts=(1, 1, 1, 0), records=(1, 1, 1, 500)) == [0]


def test_texts_like_a_labelled_one_wait():
    assert set(chosen_groups(2, labelled=[0])) == {1, 2}


def test_no_text_is_chosen_twice_though_more_are_asked_for():
    similarities = np.ones((3, 3), np.float16)
    assert selection.select(similarities, np.ones(3), np.ones(3), 5) == [0, 1, 2]


@pytest.mark.parametrize(
    ("prediction", "multi_label", "expected"),
    [
        (predicted(), False, 1),
        (predicted(0.5, 0.5), False, 1),
        (predicted(0.95, 0.05, accepted=True), False, 0.1),
        (predicted(0.99, 0.99, 0.01, accepted=True), True, 0.02),
        (predicted(0.99, 0.5, accepted=True), True, 1),
        (predicted(0.01), True, 1),
    ],
)
def test_doubt(prediction, multi_label, expected):
    assert selection.doubt(prediction, multi_label) == pytest.approx(expected)

"""Matching and proposals, on made-up vectors around a few directions."""

import numpy as np
import pytest

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import l2_normalize
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery import proposals
from tagwell_trainers.discovery.neighbours import OUTLIER, place_outliers
from tagwell_trainers.discovery.run_files import DiscoveredTopic, DiscoveryRun, Merge, Split
from tagwell_trainers.discovery.topic_matching import PreviousSample, match

EACH = 20


def around(*directions):
    noise = np.random.default_rng(0).normal(0, 0.05, (EACH * len(directions), 32))
    return l2_normalize(np.eye(32)[np.repeat(directions, EACH)] + noise).astype(np.float32)


def matched(before, now, n_topics=None):
    """Each block of documents had a topic `before`, or was not there, and is `now` in a group."""
    vectors, previous_topics = around(*range(len(now))), np.repeat(before, EACH)
    rows = np.flatnonzero(previous_topics != OUTLIER)
    earlier = PreviousSample(vectors[rows], previous_topics[rows], rows, previous_topics)
    return match(vectors, np.repeat(now, EACH), earlier, n_topics)


def test_an_outlier_is_placed_only_if_it_clearly_belongs():
    vectors, groups = around(0, 1, 2), np.repeat([0, 1, OUTLIER], EACH)
    groups[0] = OUTLIER

    assert place_outliers(vectors, groups).tolist() == np.repeat([0, 1, OUTLIER], EACH).tolist()


def test_splits_and_merges_are_proposed_while_documents_stay():
    found = matched(before=[0, 0, 1, 2, OUTLIER], now=[3, 1, 0, 0, 2])

    assert found.topics[::EACH].tolist() == [0, 0, 1, 2, 3]
    assert [part[0] for part in found.splits.pop(0)] == [EACH, 0]
    assert (found.splits, found.merges) == ({}, {2: 1})


def test_another_number_of_topics_gives_a_merged_group_an_id_of_its_own():
    found = matched(before=[0, 1, 2], now=[0, 0, 1], n_topics=2)

    assert found.topics[::EACH].tolist() == [3, 3, 2]
    assert found.merges == {0: 3, 1: 3}


def topic(name, **fields):
    return DiscoveredTopic(
        id=name, name=name, description="", named_by="llm", documents=5, **fields
    )


RUN = DiscoveryRun(
    task="topics",
    method="clusters",
    vertical=None,
    abstained=False,
    documents=25,
    outliers=0,
    scores={},
    topics=[*map(topic, "abc"), topic("d", status="fading"), topic("e", parent="p"), topic("f")],
    parents=[Label("p", "P")],
    splits=[Split("e", [topic("e1", parent="e"), topic("e2", parent="e")])],
    merges=[Merge("b", "a", 5)],
    tree=[],
    retired=["f"],
)
LIVE = Taxonomy([*(Label(x, x) for x in "abcd"), Label("f", "f", retired=True)])


def test_accepting_everything_keeps_every_id_and_leaves_nothing_open():
    pending = proposals.pending(RUN, LIVE)
    assert [x.id for x in pending] == ["new:e", "back:f", "split:e", "merge:b", "fading:d"]

    new = proposals.apply(RUN, LIVE, pending)

    parents = {"a": None, "c": None, "f": None, "p": None, "e": "p", "e1": "e", "e2": "e"}
    assert {label.id: label.parent for label in new} == parents
    assert (new["b"].id, new["d"].retired) == ("a", True)
    assert proposals.pending(RUN, new) == []
    assert proposals.pending(RUN, edits.retire(new, ["c"])) == []


@pytest.mark.parametrize(
    ("name", "message"),
    [("e", "Write new:e or split:e"), ("split:e", "Accept new:e with"), ("z", "lists them")],
)
def test_a_choice_that_cannot_be_followed_is_explained(name, message):
    with pytest.raises(TagwellError, match=message):
        proposals.apply(RUN, LIVE, proposals.choose(proposals.pending(RUN, LIVE), [name]))

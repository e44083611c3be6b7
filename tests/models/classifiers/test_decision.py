import pytest

from tagwell_models.classifiers.decision import Decider
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.interface import ModelRef
from tagwell_models.taxonomy.tree import Label, Taxonomy

TREE = Taxonomy(
    [
        Label("money", "Money"),
        Label("pay", "Payments", "money", aliases=("P.S.P.", "shared")),
        Label("cards", "Cards", "pay", aliases=("shared", "Money")),
        Label("wires", "Wires & cheques", "pay"),
        Label("bank", "Banks", "money"),
        Label("thrift", "Thrifts", successor="bank"),
        Label("c", "C"),
        Label("cpp", "C++"),
    ]
)
CARD = ModelRef("task", 1, "identity", TREE.version, False)


def decide(scores, multi_label=False):
    decider = Decider(TREE, CARD, accept=0.9, parent=0.9, multi_label=multi_label)
    tag = decider.decide(decider.spread(scores)).tag
    return tag.decision, {label.id: label.confidence for label in tag.labels}


@pytest.mark.parametrize(
    ("scores", "answer"),
    [
        ({"cards": 0.9}, ("accepted", {"cards": 0.9})),
        ({"pay": 0.95}, ("accepted", {"pay": 0.95})),
        ({"cards": 0.5, "wires": 0.45}, ("parent", {"pay": 0.95})),
        ({"pay": 0.5, "wires": 0.45}, ("parent", {"pay": 0.95})),
        ({"cards": 0.5, "bank": 0.45}, ("parent", {"money": 0.95})),
        ({"cards": 0.5, "c": 0.45}, ("abstained", {})),
        ({}, ("abstained", {})),
    ],
)
def test_the_answer_is_the_deepest_label_that_meets_the_target(scores, answer):
    assert decide(scores) == answer


def test_each_of_multiple_labels_stands_by_itself():
    scores = {"cards": 0.92, "c": 0.99, "bank": 0.8}
    assert decide(scores, multi_label=True) == ("accepted", {"c": 0.99, "cards": 0.92})
    assert decide({"cards": 0.6, "wires": 0.6}, multi_label=True) == ("abstained", {})


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (" PAYMENTS. ", ["pay"]),
        ("psp", ["pay"]),
        ("wires and cheques", ["wires"]),
        ("money", ["money"]),
        ("shared", ["cards", "pay"]),
        ("thrifts", ["bank"]),
        ("c++", ["cpp"]),
        ("-", []),
    ],
)
def test_known_values_ignore_case_and_punctuation(text, ids):
    assert KnownValues.of(TREE).find(text) == ids


@pytest.mark.parametrize(
    ("scores", "answer"),
    [
        ({"cards": 0.8, "wires": 0.6}, ("parent", {"pay": 0.92})),
        ({"cards": 0.8, "bank": 0.6}, ("parent", {"money": 0.92})),
        ({"cards": 0.8, "c": 0.6}, ("abstained", {})),
        ({"cards": 0.8, "wires": 0.6, "c": 0.9}, ("accepted", {"c": 0.9})),
    ],
)
def test_a_page_with_no_sure_label_gets_the_parent_of_several_likely_ones(scores, answer):
    options = {"multi_label": True, "prefer_leaves": True, "pool_subtrees": True}
    decider = Decider(TREE, CARD, accept=0.9, parent=0.9, **options)
    tag = decider.decide(decider.spread(scores)).tag
    assert (tag.decision, {label.id: label.confidence for label in tag.labels}) == answer

import numpy as np
import pytest
from scipy import sparse

from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import Example
from tagwell_trainers.discovery.hierarchy import build_tree, merges
from tagwell_trainers.discovery.keywords import TermCounter, distinctiveness
from tagwell_trainers.discovery.lda import fit_verticals
from tagwell_trainers.discovery.metrics import coherence
from tagwell_trainers.discovery.run_files import SampleMember
from tagwell_trainers.discovery.training_examples import examples_for
from tests.subjects import articles


def test_terms_join_inflections_and_leave_out_stop_words_and_addresses():
    texts = [
        "The flights, to ada@example.com",
        "A flight and flights https://example.com/a",
        "",
        "",
    ]

    terms = TermCounter(texts)

    assert (terms.words, terms.counts.toarray().ravel().tolist()) == (["flights"], [1, 2, 0, 0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Mr Vale said last year that the harbour's cranes aren't safe",
            "vale harbour cranes safe",
        ),
        ("Der Zug nach Ulm ist nicht mehr auf dem Gleis, sagte er gestern", "zug ulm gleis"),
        (
            "L'économie du pays ralentit, a déclaré hier la ministre",
            "économie pays ralentit ministre",
        ),
        ("東京の美術館は新しい展示を発表しました。", "東京 美術館 新しい 展示"),
        ("Поезд опоздал, сообщил сегодня машинист", "поезд опоздал машинист"),
    ],
)
def test_terms_are_words_without_stop_words_or_reporting_words_in_any_language(text, words):
    assert set(TermCounter([text]).words) == set(words.split())


def test_a_word_that_all_topics_use_is_no_keyword():
    counts = sparse.csr_array([[1, 1], [3, 1], [1, 0], [1, 0]], dtype="f")

    assert distinctiveness(counts, [np.array([0, 1])]).tolist() == [[0, 1]]


def test_each_large_vertical_has_an_lda_model_and_the_small_ones_share_one():
    texts = [row["text"] for row in articles("solar", "baking", "flights", each=60)]

    models = fit_verticals(
        TermCounter(texts).counts, ["big"] * 120 + ["small"] * 30 + [None] * 30, 0
    )

    assert {model.vertical: len(model.rows) for model in models} == {"big": 120, None: 60}
    assert all(1 < model.perplexity < 200 for model in models)


def test_merging_joins_the_likest_first_and_is_slow_to_join_large_groups():
    counts = np.array([[9, 1, 0], [0, 1, 9], [9, 2, 0], [0, 4, 9]], dtype=np.float32)

    assert list(merges(counts, np.ones(4))) == [(0, 2), (1, 3), (0, 1)]
    assert next(merges(counts, np.array([900, 1, 900, 1]))) == (1, 3)


def test_the_tree_holds_topics_lda_topics_and_the_labels_that_are_near():
    subjects = ("solar", "baking", "flights")
    terms = TermCounter([row["text"] for row in articles(*subjects, each=60)])
    halves = terms.counts.toarray().reshape(9, 20, -1).sum(axis=1)
    labels = [Label("pv", "Solar panels on the grid"), Label("chess", "Chess")]
    models = fit_verticals(terms.counts, [None] * 180, 0)

    tree = build_tree(
        halves, np.full(9, 20), models, labels, terms.count([x.name for x in labels]).toarray()
    )

    assert [tree_branch.topics for tree_branch in tree.branches] == [
        [0, 1, 2],
        [3, 4, 5],
        [6, 7, 8],
    ]
    assert [tree_branch.labels for tree_branch in tree.branches] == [labels[:1], [], []]
    assert sum(len(tree_branch.lda) for tree_branch in tree.branches) == len(models[0].counts)
    assert tree.nearest == dict.fromkeys([0, 1, 2], labels[0])


@pytest.mark.parametrize(("terms", "npmi"), [([0, 1], 1), ([0, 2], -1), ([0, 3], 0)])
def test_coherence_runs_from_never_to_always_together(terms, npmi):
    counts = sparse.csr_array([[1, 2, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 0]], dtype="f")

    assert coherence(counts, terms) == npmi


def test_distilling_keeps_what_people_said_and_what_the_live_model_knows():
    taxonomy = Taxonomy(Label(x, x) for x in ("old", "far", "new"))
    members = [
        SampleMember("one", ("new",)),
        SampleMember("two", ("new", "refused")),
        SampleMember("three", ()),
    ]
    earlier = [Example("one", ("old",)), Example("four", ("far",), by_model=True)]

    examples = examples_for(
        members, [("far",), ("old",), ("new",)], frozenset({"new"}), earlier, taxonomy, True
    )

    assert {x.text: (x.labels, x.by_model) for x in examples} == {
        "one": (("new", "old"), False),
        "two": (("new", "old"), True),
        "three": ((), True),
        "four": (("far",), True),
    }

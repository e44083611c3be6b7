import random

import pytest

from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.dataset import Dataset
from tagwell_trainers.data.examples import GATE, Example, check_enough, data_hash, merge_duplicates
from tagwell_trainers.data.labels import check_meanings, collapse, model_labels
from tests.trainers import tiny


def test_a_fold_depends_on_the_text_alone_and_never_changes():
    spellings = ["V.P., Sales", "vp sales", "VP  SALES!"]

    assert {Example(text, (text,)).fold for text in spellings} == {8}
    assert 0.05 < sum(x.fold == GATE for x in tiny.examples()) / 240 < 0.15


def test_the_two_sides_of_a_bound_are_different_texts():
    assert len({Example(text, ()).key for text in ("<50 staff", "> 50 staff", "50 staff")}) == 3


def test_the_order_of_the_rows_changes_nothing():
    rows = [*tiny.examples(), Example("CEO", ("a",), (300,)), Example("ceo", ("a",), (301,))]
    shuffled = random.Random(1).sample(rows, len(rows))

    assert data_hash(merge_duplicates(rows, False)[0]) == data_hash(
        merge_duplicates(shuffled, False)[0]
    )


def test_conflicting_duplicates_go_by_vote_and_are_named():
    votes = [("CEO", "a"), ("ceo", "a"), ("C.E.O.", "b"), ("CTO", "a"), ("CTO", "b"), ("CFO", "a")]
    rows = [Example(text, (label,), (line,)) for line, (text, label) in enumerate(votes, 2)]

    merged, conflicts = merge_duplicates(rows, multi_label=False)

    assert {x.lines: x.labels for x in merged} == {
        (2, 3, 4): ("a",),
        (5, 6): ("a", "b"),
        (7,): ("a",),
    }
    assert [x.lines for x in conflicts] == [(2, 3, 4), (5, 6)]


def test_too_little_data_names_the_rows():
    with pytest.raises(TagwellError, match=r"(?s)Too little data.*food: lines 7, 8"):
        check_enough(tiny.examples(each=2), multi_label=False)


def test_neither_a_gate_row_nor_the_copy_of_a_held_out_row_is_fitted_to():
    examples = tiny.examples()
    held = next(x for x in examples if x.fold == 1)
    labels = model_labels(tiny.TAXONOMY, examples)

    data = Dataset.build(
        examples, [(held, Example("a copy", held.labels))], tiny.TAXONOMY, labels, False
    )

    assert not {x.text for x in examples if x.fold == GATE} & set(data.texts())
    assert not {held.text, "a copy"} & set(data.texts(data.rows_outside([1])))
    assert "a copy" in data.texts(data.rows_outside([2]))
    assert "a copy" not in data.texts(data.scorable_rows([1]))


def test_a_scarce_label_collapses_to_the_nearest_ancestor_with_enough_and_comes_back():
    taxonomy = Taxonomy(
        [Label("a", "A"), Label("b", "B", "a"), Label("c", "C", "b"), Label("d", "D", "b")]
    )

    def collapsed(labels):
        return collapse(taxonomy, [Example(str(i), (x,)) for i, x in enumerate(labels)], 3)

    assert collapsed("cd") == {"c": "a", "d": "a"}
    assert collapsed("ccd") == {"c": "b", "d": "b"}
    assert collapsed("cccd") == {"d": "b"}


OLD = Taxonomy([Label("1", "Retail banking"), Label("2", "Retail stores")])


@pytest.mark.parametrize("name", ["Retail stores", "Shipping"])
def test_an_id_may_not_go_to_another_label(name):
    with pytest.raises(TagwellError, match=f"'1' was 'Retail banking', and would be '{name}'"):
        check_meanings(Taxonomy([Label("1", name)]), [OLD])


@pytest.mark.parametrize(
    "label",
    [
        Label("1", "Banks"),
        Label("1", "High street finance", aliases=("Retail banking",)),
        Label("1", "Retail banking", successor="3"),
    ],
)
def test_a_label_may_be_reworded_or_merged(label):
    assert check_meanings(Taxonomy([label, Label("3", "Finance")]), [OLD]) is None

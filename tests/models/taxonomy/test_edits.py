import pytest

from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Label, Taxonomy

TREE = Taxonomy(
    [
        Label("energy", "Energy"),
        Label("solar", "Solar", "energy"),
        Label("panels", "Panels", "solar"),
        Label("sport", "Sport"),
    ]
)


def parents(taxonomy):
    return {label.id: label.parent for label in taxonomy}


def test_a_parent_can_be_merged_into_its_own_descendant():
    merged = edits.merge(TREE, ["energy"], "panels")

    assert parents(merged) == {"solar": "panels", "panels": None, "sport": None}
    assert merged["energy"].id == "panels"


def test_retiring_moves_children_up_and_takes_what_was_merged_into_it():
    retired = edits.retire(edits.merge(TREE, ["sport"], "solar"), ["solar"])

    assert parents(retired) == {"energy": None, "panels": "energy"}
    assert retired.current(["sport", "solar", "panels"]) == ("panels",)
    assert retired.find("Sport") is None
    assert edits.revive(retired, "solar").find("Sport").id == "solar"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: edits.rename(TREE, "solar", "sport", None), "has that name already"),
        (lambda: edits.merge(TREE, ["solar"], "Solar"), "into itself"),
        (lambda: edits.retire(TREE, ["soler"]), "Did you mean 'solar'"),
        (lambda: edits.retire(TREE, [label.id for label in TREE]), "no labels in use"),
        (lambda: edits.retire(edits.merge(TREE, ["sport"], "solar"), ["sport"]), "merged into"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(change, message):
    with pytest.raises(TagwellError, match=message):
        change()

from collections import defaultdict
from pathlib import Path

import pytest

import tagwell
from tagwell.readers.taxonomies import read_taxonomy
from tagwell_core.text import fold

FOLDER = Path(tagwell.__file__).parent / "starter" / "taxonomies"
MIN_LEAVES = {
    "topics": 100,
    "sector": 60,
    "job_title": 80,
    "seniority": 8,
    "attendee_type": 10,
    "intent": 15,
}


@pytest.mark.parametrize(("task", "fewest"), MIN_LEAVES.items())
def test_taxonomy_has_enough_leaves(task, fewest):
    taxonomy = read_taxonomy(FOLDER / f"{task}.yaml")
    assert sum(not taxonomy.children(label.id) for label in taxonomy) >= fewest


@pytest.mark.parametrize("task", MIN_LEAVES)
def test_every_label_has_a_description_and_every_leaf_has_aliases(task):
    taxonomy = read_taxonomy(FOLDER / f"{task}.yaml")
    assert [label.id for label in taxonomy if not label.description] == []
    assert [x.id for x in taxonomy if not x.aliases and not taxonomy.children(x.id)] == []


@pytest.mark.parametrize("task", MIN_LEAVES)
def test_no_spelling_belongs_to_two_labels(task):
    owners = defaultdict(set)
    for label in read_taxonomy(FOLDER / f"{task}.yaml"):
        for spelling in (label.id, label.name, *label.aliases):
            owners[fold(spelling)].add(label.id)
    assert {spelling: ids for spelling, ids in owners.items() if len(ids) > 1} == {}

from collections import Counter

import pytest
from msgspec.structs import replace

from tagwell.config.home import Home
from tagwell.config.starter_examples import SOURCES, examples_for
from tagwell.config.taxonomy_files import STARTER
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import export_taxonomy
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Label, Taxonomy


def starter(name):
    return read_taxonomy(STARTER / "taxonomies" / f"{name}.yaml")


def counts(taxonomy):
    """How many examples each label leads. `None` counts those with no label."""
    labels = examples_for(taxonomy, STARTER).read().labels
    return Counter(found[0] if found else None for found in labels if found is not None)


@pytest.mark.parametrize("name", SOURCES)
def test_every_starter_leaf_has_examples_and_every_example_a_known_label(name):
    taxonomy = starter(name)
    found = counts(taxonomy)
    assert examples_for(taxonomy, STARTER).covers(taxonomy)
    assert min(found[x.id] for x in taxonomy if not taxonomy.children(x.id)) >= 5
    header, *rows = (STARTER / "examples" / SOURCES[name].file).read_text().splitlines()
    column = header.split("\t").index(name)
    written = {label for row in rows for label in row.split("\t")[column].split("|")}
    assert written - {"", "-"} <= {label.id for label in taxonomy}


def test_examples_follow_renames_merges_and_retirements():
    before = counts(starter("intent"))
    edited = edits.rename(starter("intent"), "invoice", "Billing", "Anything about a bill.")
    edited = edits.retire(edits.merge(edited, ["refund"], "invoice"), ["press"])
    after = counts(edited)
    assert after["invoice"] == before["invoice"] + before["refund"]
    assert (after["press"], after[None]) == (0, before[None] + before["press"])


def test_the_digest_follows_the_labels_of_the_examples_without_reading_them(monkeypatch):
    monkeypatch.delattr("csv.DictReader")
    intents = starter("intent")
    aliased = replace(intents["press"], aliases=("hack",))
    edited = [
        intents,
        edits.merge(intents, ["refund"], "invoice"),
        edits.retire(intents, ["refund"]),
        Taxonomy(aliased if label.id == "press" else label for label in intents),
    ]
    digests = [examples_for(taxonomy, STARTER).digest for taxonomy in edited]
    assert len(set(digests)) == len(edited)
    assert examples_for(starter("intent"), STARTER).digest == digests[0]


def test_an_id_that_now_means_something_else_gets_no_examples():
    intents = starter("intent")
    other = replace(intents["press"], name="Wine press", description="Hires one.", aliases=())
    kept = (label for label in intents if label.id != "press")
    taxonomy = Taxonomy([*kept, other, Label("tour", "Factory tour")])
    covered = examples_for(taxonomy, STARTER).covered
    assert {label.id for label in taxonomy} - set(covered) == {"press", "tour"}
    assert counts(taxonomy)[None] == counts(intents)[None]


def test_a_parent_that_is_kept_alone_takes_its_children_s_examples():
    topics = starter("topics")
    energy = {"energy", *(label.id for label in topics.children("energy"))}
    before = counts(topics)
    assert counts(Taxonomy(topics.children(None)))["energy"] == sum(before[x] for x in energy)


def test_a_user_s_own_taxonomy_with_the_same_ids_gets_none():
    own = Taxonomy(Label(label.id, label.name) for label in starter("intent"))
    assert examples_for(own, STARTER).covered == ()


@pytest.mark.parametrize("suffix", ["yaml", "json", "csv"])
def test_a_label_s_examples_survive_a_file(tmp_path, suffix):
    taxonomy = Taxonomy([Label("a", "A", examples=("One, two; three.", "=4"))])
    export_taxonomy(tmp_path / f"t.{suffix}", taxonomy)
    assert read_taxonomy(tmp_path / f"t.{suffix}").labels == taxonomy.labels


def test_a_cell_s_examples_are_not_split_at_commas(tmp_path):
    (tmp_path / "t.csv").write_text('id,examples\na,"Hello, I lost it | Where is it?"\n')
    assert read_taxonomy(tmp_path / "t.csv")["a"].examples == ("Hello, I lost it", "Where is it?")


@pytest.mark.parametrize(("edit", "has_kosovo"), [("", True), ("# mine\n", False)])
def test_only_an_unedited_starter_file_is_replaced(home, edit, has_kosovo):
    path = Home.open(home).path / "taxonomies/country.yaml"
    released = path.read_text().replace("- id: XK\n  name: Kosovo\n", "")
    path.write_text(edit + released)
    assert ("XK" in Home.open(home).taxonomy("country")) == has_kosovo

"""`taxonomy`'s edits, under a day-one model and under a trained one."""

import json

import pytest

from tagwell.config.home import Home
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tests.stack import json_lines
from tests.trainers import tiny

pytestmark = pytest.mark.models


ROWS = [{"text": x.text, "label": x.labels[0]} for x in tiny.examples(each=30)]
TASK = ("--task", "intent")


@pytest.fixture(params=["day-one", "trained"])
def model(request, run, home):
    write_taxonomy(Home.open(home).path / "taxonomies/intent.yaml", tiny.TAXONOMY)
    if request.param == "trained":
        run("train", "intent", ROWS)


def best(run, *texts):
    tags = json_lines(run("predict", "intent", [{"text": text} for text in texts]).stdout)
    return [next((x["id"] for x in tag["candidates"]), None) for tag in tags]


def test_edits_are_served_at_once_recorded_and_undone_by_a_rollback(model, run, home):
    lunch = next(row["text"] for row in ROWS if row["label"] == "food")
    texts = "Food", lunch, "Parking", "a parking space in the garage"

    run("taxonomy", "rename", "food", "Meals", *TASK)
    assert json.loads(run("predict", "intent", [{"text": "Food"}]).stdout)["labels"] == [
        {"id": "food", "name": "Meals", "confidence": 1}
    ]
    run("taxonomy", "merge", "Meals", "--into", "refund", *TASK)
    assert best(run, *texts)[0] == "refund"
    run("taxonomy", "retire", "parking", *TASK)
    assert not {"food", "parking"} & set(best(run, *texts))

    changes = [x["change"] for x in json_lines(run("taxonomy", "history", "--json", *TASK).stdout)]
    assert changes == ["renamed from 'Food' to 'Meals'", "merged into refund", "retired"]
    with pytest.raises(TagwellError, match="'parking' is retired"):
        run("train", "intent", ROWS)

    run("models", "rollback", "intent")
    assert best(run, *texts)[2:] == ["parking", "parking"]
    assert not Home.open(home).taxonomy("intent")["parking"].retired


def test_an_import_retires_what_it_lacks_and_may_not_reuse_an_id(model, run, home, tmp_path):
    file = tmp_path / "new.csv"
    file.write_text("id,name\nfood,Food\nwifi,Wireless internet\n")

    run("taxonomy", "import", file, *TASK)

    taxonomy = Home.open(home).taxonomy("intent")
    assert [label.id for label in taxonomy] == ["food", "wifi"]
    assert best(run, "wireless internet") == ["wifi"]
    file.write_text("id,name\nrefund,Swimming pool\n")
    with pytest.raises(TagwellError, match="changes what an id means"):
        run("taxonomy", "import", file, *TASK)


@pytest.mark.parametrize("suffix", ["csv", "json", "yaml"])
def test_an_export_reads_back_the_same_and_holds_no_formula(suffix, run, home, tmp_path):
    labels = [
        Label("a", "=1+1", description='Says "hi", twice', aliases=("x, y", "Zürich")),
        Label("-b", "'@home", parent="a", retired=True),
        Label("c", "C", successor="a"),
    ]
    write_taxonomy(Home.open(home).path / "taxonomies/intent.yaml", Taxonomy(labels))

    run("taxonomy", "export", file := tmp_path / f"out.{suffix}", *TASK)

    assert read_taxonomy(file).labels == tuple(labels)
    assert suffix != "csv" or ",'=1+1," in file.read_text()

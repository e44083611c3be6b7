"""`taxonomy accept` adds a topic to the live model, and leaves its other answers alone."""

import json

import pytest

from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.added_labels.heads import read_heads
from tests.stack import json_lines
from tests.subjects import articles

pytestmark = pytest.mark.models

LABELS = """
- {id: pv, name: Solar power, description: Solar panels and photovoltaic farms.}
- {id: air, name: Airlines, description: Airports and flights.}
"""
CORPUS = articles("solar", "flights", "football") + articles("baking", each=20)
OTHERS = articles("solar", "flights", "football", "malware", each=15, skip=30)
BAKING = articles("baking", skip=20)


@pytest.fixture
def found(run, home, tmp_path):
    """The folder of a run, and the topic of each subject in it."""
    (Home.open(home).path / "taxonomies/topics.yaml").write_text(LABELS)
    out = tmp_path / "out"
    run("discover", CORPUS, "--out", out, "--no-llm", "--topics", 4)
    rows = json_lines((out / "assignments.jsonl").read_text())
    return out, {row["id"].partition("-")[0]: row["topic"] for row in rows}


def labels(run, rows):
    return [tag["labels"] for tag in json_lines(run("predict", "topics", rows).stdout)]


def share_with(run, topic, rows):
    return sum(topic in {x["id"] for x in given} for given in labels(run, rows)) / len(rows)


def test_a_topic_of_20_pages_is_added_and_outlives_rebuilds_until_a_rollback(found, run, home):
    topic = found[1]["baking"]
    before = labels(run, OTHERS)
    assert any(before)

    summary = json.loads(run("taxonomy", "accept", topic).stdout)

    assert list(summary["added"]) == [topic]
    assert share_with(run, topic, BAKING) >= 0.9
    assert labels(run, OTHERS) == before
    assert Home.open(home).registry.live("topics").card.model == summary["model"]

    run("taxonomy", "rename", topic, "Zzyzx", "--description", "Solar panels and airlines.")
    assert {given[0]["name"] for given in labels(run, BAKING) if given} == {"Zzyzx"}
    assert labels(run, OTHERS) == before

    run("taxonomy", "rename", "pv", "Photovoltaics")
    assert share_with(run, topic, BAKING) >= 0.9

    for _ in range(3):
        run("models", "rollback", "topics")
    assert topic not in Home.open(home).taxonomy("topics")
    assert share_with(run, topic, BAKING) == 0


def test_a_topic_outlives_training_and_a_trained_model_takes_another(found, run, home):
    topics = found[1]
    run("taxonomy", "accept", topics["baking"])
    examples = [
        {**row, "labels": [label]}
        for subject, label in (("solar", "pv"), ("flights", "air"))
        for row in articles(subject)
    ]
    run("train", "topics", examples, "--method", "fast")
    not_football = [row for row in OTHERS if not row["id"].startswith("football")]
    before = labels(run, not_football)

    run("taxonomy", "accept", topics["football"])
    run("taxonomy", "rename", topics["baking"], "Bread")

    assert share_with(run, topics["baking"], BAKING) >= 0.9
    assert share_with(run, topics["football"], articles("football", skip=30)) >= 0.9
    assert labels(run, not_football) == before

    examples += [{**row, "labels": [topics["baking"]]} for row in articles("baking")]
    run("train", "topics", examples, "--method", "fast")

    registry = Home.open(home).registry
    heads = read_heads(registry.folder(registry.live("topics")))
    assert [head.label for head in heads] == [topics["football"]]
    assert share_with(run, topics["baking"], articles("baking", skip=30)) >= 0.9


def test_the_discovered_topics_replace_all_that_a_trained_model_knew(found, run):
    out = found[0]
    rows = [{**x, "labels": ["pv" if "solar" in x["id"] else "air"]} for x in CORPUS[:60]]
    run("train", "topics", rows, "--method", "fast")
    run("discover", CORPUS[60:], "--out", out, "--no-llm", "--topics", 2)

    added = json.loads(run("taxonomy", "accept", "--replace").stdout)["added"]

    assert max(share_with(run, topic, BAKING) for topic in added) >= 0.9
    assert share_with(run, "pv", CORPUS[:30]) == 0


def test_junk_in_a_run_of_the_first_release_is_refused_and_the_rest_replaces_the_labels(
    found, run, home
):
    out, topics = found
    (out / "embeddings.safetensors").unlink()
    stored = json.loads((out / "topics.json").read_text())
    junk = next(topic for topic in stored["topics"] if topic["id"] == topics["football"])
    junk["keywords"] = ["said", "year", "club"]
    stored["topics"] = [x for x in stored["topics"] if x["id"] in (junk["id"], topics["baking"])]
    (out / "topics.json").write_text(json.dumps(stored))

    with pytest.raises(TagwellError, match=r"name no subject\. The taxonomy is unchanged"):
        run("taxonomy", "accept", junk["id"], "--from", out)
    summary = json.loads(run("taxonomy", "accept", "--replace", "--from", out).stdout)

    assert list(summary["refused"]) == [f"new:{junk['id']}"]
    assert share_with(run, topics["baking"], BAKING) >= 0.9
    assert {"pv", "air", junk["id"]}.isdisjoint(x.id for x in Home.open(home).taxonomy("topics"))
    run("models", "rollback", "topics")
    assert [label.id for label in Home.open(home).taxonomy("topics")] == ["pv", "air"]

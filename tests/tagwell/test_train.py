"""`train`, `eval` and `models`, with the real sentence encoder.

They run in this process, since loading PyTorch for each command would take most of the time.
"""

import csv
import json
import os
import random
import signal
import subprocess

import pytest
from filelock import FileLock

from tagwell.config.home import Home
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_trainers import plan
from tagwell_trainers.data import example_store
from tagwell_trainers.methods import encoder, registry
from tests.stack import TAGWELL, environment, json_lines, wait_for
from tests.trainers import tiny

pytestmark = pytest.mark.models


FIVE_EACH = {
    "refund": [
        "I want my money back",
        "Please repay the ticket",
        "Can I get a refund?",
        "Reimburse me for the pass",
        "Cancel and return my payment",
    ],
    "parking": [
        "Where can I leave my car?",
        "Is there a garage nearby?",
        "Cost of the car park",
        "Need a space for our van",
        "Do you have valet parking?",
    ],
    "food": [
        "Is lunch included?",
        "Vegan meal please",
        "What is for dinner?",
        "I can't eat gluten",
        "When is breakfast served?",
    ],
}
ROWS = [{"text": x.text, "label": x.labels[0]} for x in tiny.examples(each=30)]


@pytest.fixture
def taxonomy(tmp_path):
    write_taxonomy(tmp_path / "asks.yaml", tiny.TAXONOMY)
    return tmp_path / "asks.yaml"


def predict(run, task, *texts):
    return json_lines(run("predict", task, [{"text": text} for text in texts]).stdout)


def labels(tags):
    return [[label["id"] for label in tag["labels"]] for tag in tags]


def test_five_examples_a_label_make_a_new_task_and_keep_the_users_comments(run, home, tmp_path):
    settings = Home.open(home).settings_file
    settings.write_text(before := settings.read_text() + "    # Ask Maria before changing this.\n")
    with (tmp_path / "asks.csv").open("w", newline="") as file:
        rows = [(text, label) for label, texts in FIVE_EACH.items() for text in texts]
        csv.writer(file).writerows([("text", "label"), *rows])

    run("train", "asks", tmp_path / "asks.csv")

    tags = predict(
        run, "asks", "Will you refund my ticket?", "Where do I park?", "Any vegan food?", "asdf"
    )
    assert labels(tags) == [["refund"], ["parking"], ["food"], []]
    assert (tags[0]["model"], tags[0]["calibrated"]) == ("asks@1", False)
    assert settings.read_text().startswith(before)


def test_a_known_value_returns_its_known_label_and_looks_wrong_in_the_report(run, home):
    odd = {"text": "where is my refund please", "label": "food"}

    run("train", "asks", [*ROWS, odd])

    [tag] = predict(run, "asks", "Where is my REFUND, please?")
    assert (tag["decision"], labels([tag])) == ("accepted", [["food"]])
    assert odd["text"] in (home / "reports/asks-1.html").read_text().partition("look wrong")[2]
    stored = (path.read_bytes() for path in (home / "models").rglob("*.json"))
    assert not any(odd["text"].encode() in data for data in stored)


def test_a_scarce_label_is_answered_as_its_parent_until_it_has_enough(run, taxonomy):
    scarce = [x for x in ROWS if x["label"] != "food"] + ROWS[-2:]

    first = run("train", "asks", scarce, "--taxonomy", taxonomy)
    like_its_two = f"{ROWS[-1]['text']} or so"
    before = predict(run, "asks", like_its_two)
    run("train", "asks", ROWS)

    assert "lines 91, 92: food goes to venue" in first.stderr
    assert (before[0]["decision"], labels(before)) == ("parent", [["venue"]])
    assert labels(predict(run, "asks", like_its_two)) == [["food"]]


def test_a_worse_model_stays_in_the_registry_until_a_person_promotes_it(run):
    run("train", "asks", ROWS)
    scrambled = random.Random(0).sample([x["label"] for x in ROWS], len(ROWS))

    done = run("train", "asks", [x | {"label": y} for x, y in zip(ROWS, scrambled, strict=True)])

    def live():
        return {x["model"]: x["live"] for x in json_lines(run("models", "list", "--json").stdout)}

    assert not json.loads(done.stdout)["promoted"]
    assert live() == {"asks@1": True, "asks@2": False}
    run("models", "promote", "asks", 2)
    assert predict(run, "asks", "lunch")[0]["model"] == "asks@2"
    run("models", "rollback", "asks")
    assert live() == {"asks@1": True, "asks@2": False}
    assert not json.loads(run("models", "show", "asks@2").stdout)["config"]["gate"]["passed"]


def test_the_same_file_gives_the_same_model_and_the_gate_does_not_look_up_its_rows(run):
    noisy = [x | {"label": "food"} if i % 4 == 0 else x for i, x in enumerate(ROWS)]

    first, second = (json.loads(run("train", "asks", noisy).stdout) for _ in range(2))

    assert second["promoted"]
    assert first["scores"] == second["scores"]
    assert first["scores"]["accuracy"] < 1
    one, two = (json.loads(run("models", "show", "asks", v).stdout) for v in (1, 2))
    assert one["identity"] == two["identity"]


def test_a_new_taxonomy_comes_with_its_model_and_goes_with_a_rollback(run, home, taxonomy):
    starter = Home.open(home).taxonomy("intent").version
    rows = [{"message": x["text"], "label": x["label"]} for x in ROWS]

    run("train", "intent", rows, "--taxonomy", taxonomy, "--precision", 0.8)
    trained = Home.open(home)
    assert (trained.taxonomy("intent").version, trained.task("intent").precision) == (
        tiny.TAXONOMY.version,
        0.8,
    )

    run("models", "rollback", "intent")
    assert Home.open(home).taxonomy("intent").version == starter
    assert predict(run, "intent", "Can I get a demo?")[0]["model"] == "intent@1"


def test_a_rollback_keeps_a_taxonomy_that_the_user_has_edited(run, home):
    run("train", "asks", ROWS)
    run("train", "asks", ROWS)
    path = home / "taxonomies/asks.yaml"
    path.write_text(edited := path.read_text() + "- id: wifi\n")

    assert "has edits" in run("models", "rollback", "asks").stderr
    assert path.read_text() == edited


def test_a_rollback_to_a_model_of_a_file_keeps_the_template_of_the_stream(run, home):
    run("train", "asks", ROWS)
    task = "{taxonomy: taxonomies/asks.yaml, stream: registrations, template: '{message}'}"
    (home / "tagwell.yaml").write_text(f"tasks: {{asks: {task}}}")
    run("train", "asks", ROWS)

    run("models", "rollback", "asks")
    assert Home.open(home).task("asks").template == "{message}"


def test_a_new_task_reads_only_fields_that_tagwell_knows(run, home):
    rows = [
        {"name": "Acme", "description": x["text"], "group": x["label"], "label": x["label"]}
        for x in ROWS
    ]

    run("train", "no", rows)

    assert Home.open(home).task("no").template == "{name}\n{description}"


def test_a_topic_at_the_end_of_a_long_page_is_found(run):
    rng, filler = random.Random(0), "The hall opens at nine and the talks run until five. "

    def page(*subjects, length=2):
        asks = ". ".join(rng.choice(tiny.requests(x)) for x in subjects)
        return {"text": f"Note {rng.random():.4f}. {filler * length}{asks}", "labels": subjects}

    chosen = (rng.sample(list(tiny.SUBJECTS), i % 3) for i in range(150))
    run(
        "train",
        "asks",
        [page(*x, length=25 if i % 7 == 0 else 1) for i, x in enumerate(chosen)],
        "--multi-label",
    )

    pages = page("food", "refund", length=60), page(length=60)
    found = labels(predict(run, "asks", *(x["text"] for x in pages)))
    assert [sorted(x) for x in found] == [["food", "refund"], []]


def test_training_countries_keeps_what_the_matcher_knew(run):
    cities = {"DE": "Germany", "FR": "France", "ES": "Spain", "IT": "Italy", "JP": "Japan"}
    forms = ["{} (HQ)", "based in {}", "{} office", "from {}", "{} mostly", "we are in {}"]
    rows = [
        {"country": x.format(name), "label": code} for code, name in cities.items() for x in forms
    ]

    run("train", "country", [*rows, {"country": "at sea", "label": None}])

    [tag] = predict(run, "country", "Brasilien")
    assert (tag["model"], tag["candidates"][0]["id"]) == ("country@2", "BR")


def test_the_default_tries_fine_tuning_once_there_are_enough_examples(
    run, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(plan, "MIN_EXAMPLES_TO_FINE_TUNE", 100)
    monkeypatch.setattr(encoder, "MAX_EXPORT_PARAMETERS", 0)
    base = tiny.build("bert", tmp_path / "bert")
    with Home.open(home).settings_file.open("a") as file:
        file.write(f"models: {{device: cpu}}\ntraining: {{encoder: {{base: {base}}}}}\n")

    done = run("train", "asks", ROWS)

    assert "encoder: epoch" in done.stderr
    assert json.loads(done.stdout)["scores"]["accuracy"] == 1


def test_the_default_tries_a_larger_encoder_unless_it_cannot_be_had(
    run, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(plan, "MIN_EXAMPLES_FOR_LARGER", 100)
    settings = Home.open(home).settings_file
    (tmp_path / "empty").mkdir()
    starter = settings.read_text()

    settings.write_text(f"{starter}training: {{larger: {tmp_path / 'empty'}}}\n")
    assert "No larger encoder: Could not prepare" in run("train", "asks", ROWS).stderr

    settings.write_text(f"{starter}training: {{larger: {tiny.build('bert', tmp_path / 'b')}}}\n")
    assert "larger: trained" in run("train", "others", ROWS).stderr


def test_eval_scores_the_rows_with_one_label(run, taxonomy, tmp_path):
    run("train", "asks", ROWS, "--taxonomy", taxonomy)
    rows = [
        {"text": "i need the lunch now", "label": "Food"},
        {"text": "i need the garage now", "label": "food", "labels": ["food"]},
        {"text": "either", "label": None, "labels": ["food", "parking"]},
    ]

    done = run("eval", "asks", rows, "--json", "--report", tmp_path / "report.html")

    found = json.loads(done.stdout)
    assert (found["rows"], found["accuracy"], found["group_accuracy"]) == (2, 0.5, 1)
    assert found["confusions"] == [{"label": "food", "predicted": "parking", "rows": 1}]
    assert "several labels: line 3" in done.stderr
    assert "Precision against coverage" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*ROWS, {"text": "a", "label": "fod"}], "line 121: The label 'fod'.*Did you mean 'food'"),
        ([{"words": "a", "note": "b", "label": "food"}], "No column holds the text.*--template"),
        ([{"text": "a", "guess": "food", "label": None}], "that column is empty"),
        ([{"text": "a", "class": "b"}], "no row with a `label`"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained_and_changes_nothing(
    rows, message, run, home, taxonomy
):
    with pytest.raises(TagwellError, match=message):
        run("train", "asks", rows, "--taxonomy", taxonomy)

    assert "asks" not in Home.open(home).settings.tasks
    assert not Home.open(home).registry.names()


def test_a_few_rows_and_no_taxonomy_are_too_little(run):
    with pytest.raises(TagwellError, match=r"Too little data(.|\n)*refund: lines 1, 2"):
        run("train", "asks", ROWS[:12])


def test_a_cycle_in_the_taxonomy_names_its_rows(run, tmp_path):
    (tmp_path / "loop.csv").write_text("id,name,parent\na,A,b\nb,B,a\n")

    with pytest.raises(TagwellError, match="lines 2, 3: These labels form a cycle"):
        run("train", "asks", ROWS, "--taxonomy", tmp_path / "loop.csv")


def test_a_missing_extra_answers_with_the_install_command(run, monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda package: None)

    with pytest.raises(TagwellError, match=r'pip install "\.\[train\]"'):
        run("train", "asks", ROWS, "--method", "qlora")


def test_a_task_has_one_trainer_at_a_time_and_its_examples_are_read_under_the_lock(
    run, home, monkeypatch
):
    monkeypatch.setattr(example_store, "load", lambda *_: pytest.fail("Read without the lock."))

    with FileLock(home / "training/asks/.lock"), pytest.raises(TagwellError, match="already"):
        run("train", "asks", ROWS)


def test_a_killed_trainer_leaves_the_live_model_untouched(run, home, tmp_path):
    run("train", "asks", ROWS)
    before = predict(run, "asks", "i need the lunch now")
    (tmp_path / "more.json").write_text(json.dumps(ROWS))
    command = [*TAGWELL, "train", "asks", tmp_path / "more.json", "--method", "encoder"]

    with subprocess.Popen(command, env=environment(home), start_new_session=True) as trainer:
        try:
            wait_for(lambda: list(home.glob("training/asks/*/*.checkpoints")), 300, "training")
        finally:
            os.killpg(trainer.pid, signal.SIGKILL)

    assert predict(run, "asks", "i need the lunch now") == before
    assert json.loads(run("train", "asks", ROWS).stdout)["model"] == "asks@2"


def test_a_template_is_read_even_beside_a_text_column_and_however_it_is_spelled(run, tmp_path):
    with (tmp_path / "asks.csv").open("w", newline="") as file:
        rows = [(x["text"], "the same note", x["label"]) for x in ROWS]
        csv.writer(file).writerows([("SUBJECT", "Text", "Label"), *rows])

    assert (
        "on 120 texts"
        in run("train", "asks", tmp_path / "asks.csv", "--template", "{Subject}").stderr
    )
    assert (
        "120 of the 120 texts were trained on" in run("eval", "asks", tmp_path / "asks.csv").stderr
    )


def test_an_edit_of_the_tasks_own_file_may_not_give_an_id_another_meaning(run, home):
    run("train", "asks", ROWS)
    (home / "taxonomies/asks.yaml").write_text("- {id: refund, name: Job application}")

    with pytest.raises(TagwellError, match="'refund' was 'refund', and would be 'Job application'"):
        run("train", "asks", ROWS)

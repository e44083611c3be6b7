"""Tasks are added, changed and removed with no restart."""

import json

import pytest
import yaml

from tagwell.config.home import Home
from tagwell.reporting import Reporter
from tagwell.services.tasks import follow_files
from tagwell_core.errors import TagwellError
from tests.stack import Stack, wait_for
from tests.trainers import tiny

pytestmark = pytest.mark.models
DIETS = "Code,Name,Parent Code\nP,Plant-based,\nV,Vegan,P\nH,Halal,\n"


@pytest.fixture
def diets(tmp_path):
    (tmp_path / "diets.csv").write_text(DIETS)
    return tmp_path / "diets.csv"


def tasks(home):
    return Home.open(home).settings.tasks


def test_a_task_is_added_without_touching_the_settings_which_override_it(run, home, diets):
    settings = Home.open(home).settings_file
    before = settings.read_text()
    said = run("tasks", "add", "diet", "--taxonomy", diets, "--stream", "registrations").stderr
    assert "from 3 labels, such as 'Plant-based', 'Vegan', 'Halal'." in said
    assert "The field `diet` is kept from now on." in said
    assert settings.read_text() == before
    listed = json.loads(run("tasks", "list", "--json").stdout.splitlines()[-1])
    assert (listed["model"], listed["labels"], listed["template"]) == ("diet@1", 3, "{diet}")

    run("tasks", "add", "diet", "--taxonomy", diets, "--precision", 0.95)
    assert (tasks(home)["diet"].precision, tasks(home)["diet"].stream) == (0.95, "registrations")
    diets.write_text(DIETS + "K,Kosher,\n")
    with pytest.raises(TagwellError, match="taxonomy import"):
        run("tasks", "add", "diet", "--taxonomy", diets)

    listed = before + "  diet: {taxonomy: taxonomies/diet.yaml, precision: 0.8}\n"
    settings.write_text(listed)
    assert (tasks(home)["diet"].precision, tasks(home)["diet"].stream) == (0.8, None)
    run("tasks", "remove", "diet")
    assert "diet" not in tasks(home)
    assert settings.read_text() == listed


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("format: 1\n", 6),
        ("tasks: {intent: {taxonomy: a.yaml}, b: {taxonomy: b.yaml}}\n", 1),
        ("tasks:\n  intent:\n    taxonomy: a.yaml\nhost: 127.0.0.1\n", 0),
    ],
)
def test_a_removed_task_stays_away_and_brings_no_other_back(run, home, written, left):
    Home.open(home).settings_file.write_text(written)
    run("tasks", "remove", "intent")
    assert "intent" not in tasks(home)
    assert len(tasks(home)) == left


def test_a_column_that_is_unclear_can_be_named(run, home, diets):
    diets.write_text("Old Code,New Code,Name\n1,V,Vegan\n2,H,Halal\n")
    run("tasks", "add", "diet", "--taxonomy", diets, "--map", "id=New Code")
    assert [label.id for label in Home.open(home).taxonomy("diet")] == ["V", "H"]


def test_a_task_that_is_refused_leaves_nothing(run, home, diets):
    for options in (["--stream", "views"], ["--template", "diet"]):
        with pytest.raises(TagwellError, match="must"):
            run("tasks", "add", "diet", "--taxonomy", diets, *options)
    assert "diet" not in tasks(home)
    assert not (home / "taxonomies" / "diet.yaml").exists()


def test_a_label_written_into_a_trained_task_s_file_is_usable_but_no_new_meaning(run, home):
    run("train", "asks", [{"text": x.text, "label": x.labels[0]} for x in tiny.examples(each=8)])
    path = home / "taxonomies" / "asks.yaml"
    path.write_text(edited := path.read_text() + "- {id: wifi, name: Wireless internet}\n")
    follow_files(Home.open(home), "asks", Reporter())
    [tag] = map(
        json.loads, run("predict", "asks", [{"text": "wireless internet"}]).stdout.splitlines()
    )
    assert (tag["model"], tag["labels"][0]["id"], path.read_text()) == ("asks@2", "wifi", edited)

    path.write_text(edited.replace("Wireless internet", "Cloakroom"))
    with pytest.raises(TagwellError, match="changes what an id means"):
        follow_files(Home.open(home), "asks", Reporter())


def test_running_roles_follow_a_new_task_an_edit_and_a_removal(home, diets):
    def diet_of(key):
        tag = stack.events("registrations.enriched", key)[-1]["tags"].get("diet")
        return tag and [label["id"] for label in tag["labels"]]

    only = {"country": {"taxonomy": "taxonomies/country.yaml", "matcher": "country"}}
    with Stack(home, tasks=only) as stack:
        stack.serve()
        stack.start("worker")
        stack.send("registrations", {"id": "early", "country": "Peru"})
        stack.settle()
        stack.run("tasks", "add", "diet", "--taxonomy", str(diets), "--stream", "registrations")
        stack.send("registrations", {"id": "a", "diet": "vegan"}, {"id": "b", "diet": "kosher"})
        stack.settle()
        assert diet_of("a") == ["V"]

        path = home / "taxonomies" / "diet.yaml"
        path.write_text(yaml.safe_dump([*yaml.safe_load(path.read_text()), {"id": "Kosher"}]))
        wait_for(lambda: diet_of("b") == ["Kosher"], what="the new label")
        stack.run("tasks", "remove", "diet")
        wait_for(lambda: diet_of("a") is None, what="the tag to go")

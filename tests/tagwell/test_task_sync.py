"""No edit, training, promotion or rollback overwrites a setting that the user has changed."""

import json

import msgspec
import pytest
import yaml

from tagwell.config.home import Home
from tagwell.services import train
from tagwell_trainers.evaluation import gate
from tests.trainers import tiny

pytestmark = pytest.mark.slow


ROWS = [{"text": x.text, "label": x.labels[0]} for x in tiny.examples(each=30)]


@pytest.fixture(autouse=True)
def trained(run):
    run("train", "asks", ROWS)


def edit_task(home, **changes):
    path = home / "tagwell.yaml"
    settings = yaml.safe_load(path.read_text())
    settings["tasks"]["asks"] = msgspec.to_builtins(task(home)) | changes
    path.write_text(yaml.safe_dump(settings))


def task(home):
    return Home.open(home).task("asks")


def test_a_taxonomy_edit_and_its_rollback_keep_the_users_settings(run, home):
    edit_task(home, precision=0.97, template="{subject} {text}", multi_label=True)
    edited = task(home)

    said = run("taxonomy", "rename", "food", "Meals", "--task", "asks").stderr
    assert task(home) == edited
    assert Home.open(home).taxonomy("asks")["food"].name == "Meals"
    assert "The precision of asks stays 0.97, though asks@2 was built with 0.9." in said

    run("models", "rollback", "asks")
    assert task(home) == edited


def test_a_rollback_or_promotion_keeps_a_precision_that_was_trained_with(run, home):
    edit_task(home, precision=0.97)
    assert json.loads(run("train", "asks", ROWS).stdout)["promoted"]

    run("models", "rollback", "asks")
    assert task(home).precision == 0.97

    edit_task(home, precision=0.9)
    run("models", "promote", "asks", 2)
    assert task(home).precision == 0.9


def test_an_edit_during_training_stays_and_the_commands_options_apply(run, home, monkeypatch):
    def edit_and_train(*arguments, fit=train.train):
        edit_task(home, precision=0.97)
        return fit(*arguments)

    monkeypatch.setattr(train, "train", edit_and_train)

    run("train", "asks", ROWS, "--template", "{text} ")

    assert (task(home).precision, task(home).template) == (0.97, "{text} ")


def test_a_rollback_restores_the_precision_that_an_option_replaced(run, home):
    edit_task(home, precision=0.97)
    run("train", "asks", ROWS, "--precision", 0.8)
    run("taxonomy", "rename", "food", "Meals", "--task", "asks")

    for expected in (0.8, 0.97):
        run("models", "rollback", "asks")
        assert task(home).precision == expected


def test_overruling_the_gate_applies_the_precision_that_train_was_given(run, home, monkeypatch):
    monkeypatch.setattr(gate, "verdict", lambda *_: gate.Verdict(False, "it is worse"))
    run("train", "asks", ROWS, "--precision", 0.8)
    assert task(home).precision == 0.9

    run("models", "promote", "asks")
    assert task(home).precision == 0.8


def test_no_command_rewrites_the_settings_and_a_later_edit_wins(run, home):
    edit_task(home, precision=0.97)
    written = (home / "tagwell.yaml").read_bytes()
    run("train", "asks", ROWS, "--precision", 0.8, "--template", "{text} ")
    assert ((home / "tagwell.yaml").read_bytes(), task(home).precision) == (written, 0.8)

    (home / "tagwell.yaml").write_bytes(written.replace(b"0.97", b"0.95"))
    assert (task(home).precision, task(home).template) == (0.95, "{text} ")

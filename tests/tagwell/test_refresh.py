import asyncio
import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import REGISTRY

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.roles import scheduler
from tagwell.services import run_log
from tagwell.services import train as training
from tagwell_core.errors import TagwellError
from tagwell_streams.events import TrainingExample
from tests.stack import json_lines
from tests.subjects import articles

pytestmark = pytest.mark.models


ROWS = [x | {"label": x["id"].partition("-")[0]} for x in articles("solar", "baking", each=60)]
NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)


@pytest.fixture
def trained(run, home):
    run("train", "asks", ROWS[5:], "--method", "fast")
    return Home.open(home)


def correct(home, rows):
    async def append():
        async with open_log(home, None) as log:
            for row in rows:
                fields = "asks", None, row["text"], (row["label"],)
                event = TrainingExample(row["id"], datetime.now(UTC), *fields)
                await log.append([event.to("training-examples", event.id)])

    asyncio.run(append())


def failing(home):
    scheduler.report(home)
    return REGISTRY.get_sample_value("tagwell_run_failing", {"work": "refresh", "task": "asks"})


def test_a_dry_run_and_a_task_that_is_being_trained_change_nothing(run, trained):
    correct(trained, ROWS[:5])
    [said] = json_lines(run("refresh", "asks", "--dry-run").stdout)
    assert (said["decision"], said["reason"]) == ("continue", "the labels of 5 texts changed")
    with training_lock(trained, "asks"):
        assert "being trained already" in run("refresh", "asks").stderr
    assert (trained.registry.versions("asks"), run_log.read(trained)) == ([1], [])


def test_a_run_that_misses_the_gate_is_a_metric_until_a_person_acts(run, trained):
    rng = random.Random(0)
    correct(trained, [x | {"label": rng.choice(["solar", "baking"])} for x in ROWS])
    run("refresh", "asks", status=1)
    run("refresh", "asks", status=1)

    done = [(x.decision, x.outcome, x.model) for x in run_log.read(trained)]
    assert done == [("retrain", "rejected", "asks@2"), ("nothing", "rejected", "asks@2")]
    assert (trained.registry.live("asks").version, failing(trained)) == (1, 1)
    assert "rejected" in run("status").stdout
    run("models", "promote", "asks")
    assert failing(trained) == 0


def test_a_run_fails_rather_than_unlearn_examples_that_are_gone(run, trained):
    correct(trained, ROWS[:20])
    next(trained.training_folder("asks").glob("examples-*")).unlink()
    [ended] = json_lines(run("refresh", "asks", status=1).stdout)
    assert (ended["outcome"], "are gone" in ended["reason"]) == ("failed", True)
    assert (trained.registry.versions("asks"), failing(trained)) == ([1], 1)


def due(home, runs=(), asked=(), hours=0):
    found = scheduler.due(home, runs, dict(asked), NOON, NOON + timedelta(hours=hours))
    return [(x.work, x.trigger) for x in found if x.task == "topics"]


def ran(work, trigger, hours):
    at = NOON + timedelta(hours=hours)
    return run_log.RunRecord(
        at=at, work=work, task="topics", trigger=trigger, reason="", outcome="failed"
    )


def test_missed_times_are_made_up_for_once(home):
    home = Home.open(home)
    assert due(home, hours=14) == []
    assert due(home, hours=16) == [("refresh", "schedule")]
    assert due(home, hours=500) == [("refresh", "schedule"), ("discovery", "schedule")]
    assert due(home, [ran(x, "schedule", 500) for x in ("refresh", "discovery")], hours=501) == []


def test_drift_starts_a_run_and_then_waits_out_the_cooldown(home):
    home, nightly = Home.open(home), ran("refresh", "schedule", 99)
    first, again = ({("discovery", "topics"): NOON + timedelta(hours=x)} for x in (1, 3))
    runs = [nightly, ran("discovery", "drift", 2)]
    assert due(home, [], first, hours=1) == [("discovery", "drift")]
    assert due(home, runs, first, hours=30) == due(home, runs, again, hours=25) == []
    assert due(home, runs, again, hours=26) == [("discovery", "drift")]


def test_a_bad_schedule_is_named(home):
    Home.open(home).settings_file.write_text(json.dumps({"refresh": {"schedule": "nightly"}}))
    with pytest.raises(TagwellError, match="'nightly' is no cron schedule"):
        Home.open(home)


def test_a_line_cut_short_by_a_crash_costs_no_other_run(home):
    home, runs = Home.open(home), [ran("refresh", "command", hours) for hours in (1, 2)]
    run_log.record(home, runs[0])
    with (home.path / "runs.jsonl").open("a") as file:
        file.write('\n{"format": 1, "at')
    run_log.record(home, runs[1])
    assert run_log.read(home) == runs


def test_a_rollback_during_a_run_is_not_undone(run, trained, monkeypatch):
    run("train", "asks", ROWS[4:], "--method", "fast")
    correct(trained, ROWS[:4])
    train = training.train

    def rolled_back(*arguments):
        trained.registry.rollback("asks")
        return train(*arguments)

    monkeypatch.setattr(training, "train", rolled_back)
    assert "made live during the run" in run("refresh", "asks", status=1).stdout
    assert trained.registry.live("asks").version == 1


def test_a_taxonomy_command_calls_for_training_from_the_base_model(run, trained):
    run("taxonomy", "rename", "solar", "Sunshine", "--task", "asks")
    [ended] = json_lines(run("refresh", "asks").stdout)
    assert (ended["decision"], ended["outcome"]) == ("retrain", "promoted")
    assert json_lines(run("refresh", "asks").stdout)[0]["decision"] == "nothing"


def test_only_the_old_versions_that_refreshes_made_are_removed(run, trained):
    with trained.settings_file.open("a") as file:
        file.write("refresh: {kept_versions: 1}\n")
    for row in ROWS[:4]:
        correct(trained, [row])
        run("refresh", "asks")
    assert trained.registry.versions("asks") == [1, 4, 5]
    assert trained.registry.pointer("asks").history == (1, 4, 5)
    assert len(list(trained.training_folder("asks").glob("examples-*"))) == 3

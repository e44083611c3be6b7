"""However a version goes live, the lineage says what that did, and only the CLI prints."""

import pickle

import pytest

from tagwell.config.home import Home
from tagwell.reporting import RecordingReporter
from tagwell.services import promote
from tagwell.services.taxonomy import edit, lineage
from tagwell.services.taxonomy.accept_proposals import ProposalsNotLearnt
from tagwell.services.training_summary import TrainingSummary
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_models.taxonomy import edits
from tests.trainers import tiny

pytestmark = pytest.mark.models


ROWS = [{"text": x.text, "label": x.labels[0]} for x in tiny.examples(each=30)]


def causes(home, task):
    return [(entry.cause, entry.label) for entry in lineage.read(Home.open(home), task)]


def test_training_on_a_changed_taxonomy_records_its_lineage(run, home, tmp_path):
    run("train", "asks", ROWS)
    assert causes(home, "asks") == []
    renamed = edits.rename(Home.open(home).taxonomy("asks"), "food", "Meals", None)
    write_taxonomy(tmp_path / "new.yaml", renamed)

    run("train", "asks", ROWS, "--taxonomy", tmp_path / "new.yaml")

    assert causes(home, "asks") == [("train", "food")]


def test_the_services_record_lineage_and_print_nothing(home, capsys):
    reporter = RecordingReporter()

    renamed = edit.rename_label(Home.open(home), "country", "FR", "Gaul", reporter)
    rolled_back = promote.rollback(Home.open(home), "country", reporter)
    promoted = promote.promote_version(Home.open(home), "country", None, None, reporter)

    assert [x.live.version for x in (renamed, rolled_back, promoted)] == [2, 1, 2]
    assert causes(home, "country") == [("rename", "FR"), ("rollback", "FR"), ("promote", "FR")]
    assert Home.open(home).taxonomy("country")["FR"].name == "Gaul"
    assert reporter.notices[-1] == "country@2 is live."
    assert capsys.readouterr() == ("", "")


def test_a_message_to_the_progress_bars_becomes_a_notice():
    reporter = RecordingReporter()

    with reporter.progress_bars() as progress:
        progress.advance(progress.add_task("Training", total=2))
        progress.console.print("Epoch 1 of 2.")

    assert reporter.notices == ["Epoch 1 of 2."]


def test_a_missed_gate_can_be_raised_in_another_process():
    summary = TrainingSummary(
        model="a@2", promoted=False, parts=[], scores={}, thresholds={}, report="a.html"
    )

    with pytest.raises(ProposalsNotLearnt, match="did not pass the gate") as raised:
        raise pickle.loads(pickle.dumps(ProposalsNotLearnt(summary)))

    assert raised.value.summary == summary

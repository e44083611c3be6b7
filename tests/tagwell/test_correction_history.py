"""The history of corrections, as it follows `training-examples`."""

from contextlib import closing
from datetime import timedelta

from tagwell.services.corrections import CorrectionHistory
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Output
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.stages.tagging.corrections import EXAMPLES
from tests.streams.fakes import NOW


def example(minute, text, labels, key=None):
    at = NOW + timedelta(minutes=minute)
    event = TrainingExample(str(minute), at, "job_title", key, text, labels)
    return event.to(EXAMPLES, event.id)


async def test_the_latest_correction_is_in_force_and_an_erased_one_is_gone(tmp_path):
    history = CorrectionHistory()
    with closing(Database(tmp_path / "streams.db")) as log:
        newest = example(3, "NINJA", ("sales",))
        await log.append([newest, example(1, "Ninja", ("marketing",)), newest])
        await log.append([example(2, "Ninja", (), key="r1"), example(4, "Ninja", None, key="r1")])
        await history.catch_up(log)
        assert [x.id for x in history.of_task("job_title")] == ["4", "3", "2", "1"]
        assert history.in_force("job_title", None, " ninja").labels == ("sales",)
        assert [x.id for x in history.all_in_force("job_title")] == ["3"]

        await log.append([Output(EXAMPLES, key, None) for key in (b"1", b"3")])
        await history.catch_up(log)
        assert [x.id for x in history.of_task("job_title")] == ["4", "2"]
        assert history.in_force("job_title", None, "Ninja") is None

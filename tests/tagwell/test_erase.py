import gzip

import msgspec
import pytest

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.services.erase import current_examples, forget_people
from tagwell_core.text import text_key
from tagwell_models.model_config import TrainedConfig
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_streams.events import TrainingExample
from tagwell_streams.log import Output
from tagwell_streams.stages import erasure
from tagwell_streams.stages.tagging.corrections import EXAMPLES
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import Example
from tests.streams.fakes import NOW

MESSAGE = "This is Ada Quill, please ring me"


@pytest.fixture(autouse=True)
def worker(monkeypatch):
    async def erase_as_a_worker_would(log, _wait):
        erased = erasure.Erased("record", {"intent": text_key(MESSAGE)})
        await log.append([Output(erasure.ERASED, b"record", msgspec.json.encode(erased))])

    monkeypatch.setattr("tagwell.services.erase._wait_for_workers", erase_as_a_worker_would)


async def test_forget_reaches_the_examples_of_a_removed_task(home):
    opened = Home.open(home)
    config = TrainedConfig(
        task=Task("", "registrations", "{message}"),
        method="fast",
        parts=(),
        held_out_folds=(),
        examples=2,
        collapsed=0,
        languages=None,
        max_tokens=8,
        training={},
    )
    manifest = Manifest(name="asks", kind="trained", identity="", taxonomy="", config=config)
    with opened.registry.draft() as draft:
        opened.registry.promote("asks", opened.registry.publish(draft, manifest, None).version)
    (folder := opened.training_folder("asks")).mkdir(parents=True)
    example_store.save(folder, [Example(MESSAGE, ("a",)), Example("Send the agenda", ("b",))])

    counts = await forget_people(opened, None, ["ada@acme.example"], wait=1)
    [kept] = [gzip.decompress(path.read_bytes()) for path in folder.glob("examples-*")]
    assert (counts.examples, b"Quill" in kept, b"agenda" in kept) == (1, False, True)


async def test_forget_reaches_the_corrections_of_a_removed_task_that_was_never_trained(home):
    opened = Home.open(home)
    texts = {"1": MESSAGE, "2": "Send the agenda"}
    examples = [TrainingExample(key, NOW, "asks", None, x, ("a",)) for key, x in texts.items()]
    async with open_log(opened, None) as log:
        await log.append([example.to(EXAMPLES, example.id) for example in examples])
    await forget_people(opened, None, ["ada@acme.example"], wait=1)
    async with open_log(opened, None) as log:
        assert [x.text for x in await current_examples(log, "asks")] == ["Send the agenda"]

import asyncio
import json
import random
from itertools import count
from types import SimpleNamespace

import msgspec
import pytest

from tagwell_models.interface import RecognisedText
from tagwell_models.results import EntityResult, ScoredLabel
from tagwell_models.tasks import Task
from tagwell_streams.messages import Correction, CorrectRecord, Update
from tagwell_streams.stages.base import MAX_BATCH_BYTES
from tagwell_streams.stages.tagging import stage, sweep_throttle
from tagwell_streams.stages.tagging.stage import TaggingStage
from tests.streams.fakes import Partition, WordModels, next_order


class Versions(WordModels):
    """From version 2 "ships" are "boats". A text's first word may be its confidence."""

    def __init__(self):
        super().__init__()
        self.versions = {}

    async def live(self, name):
        card = await super().live(name)
        return msgspec.structs.replace(card, version=self.versions.get(name, 1))

    async def infer(self, card, texts):
        await asyncio.sleep(0.001)
        return await super().infer(card, texts)

    def _answer(self, card, text):
        if card.version > 1 and card.name != "entities":
            text = text.replace("ships", "boats").replace("fragile", "boom")
        found = super()._answer(card, text)
        if isinstance(found, EntityResult):
            return EntityResult(found.entities, f"spans of {text}")
        if text.startswith("0."):
            labels = (ScoredLabel(found.tag.labels[0].id, "", float(text.split()[0])),)
            return msgspec.structs.replace(
                found, tag=msgspec.structs.replace(found.tag, labels=labels)
            )
        return found


@pytest.fixture
def models():
    return Versions()


@pytest.fixture
def tasks():
    return {
        "sector": Task("", "companies", "{description}"),
        "size": Task("", "companies", "{name}"),
    }


@pytest.fixture
def partition(models, tasks):
    return Partition(TaggingStage("companies", tasks, models))


def update(key, description):
    return Update(key, next_order(), description and {"name": key, "description": description})


async def swept(partition):
    """The enriched events and all the outputs, from a tick until the sweep has ended."""
    events, outputs = await partition.run(), list(partition.outputs)
    while partition.queued:
        events += await partition.run_queued()
        outputs += partition.outputs
    return events, lambda stream: [json.loads(x.value) for x in outputs if x.stream == stream]


async def test_a_sweep_asks_only_the_changed_model_and_reports_real_differences(partition, models):
    await partition.run(update("a", "Acme ships"), update("b", "Bolt trains"))
    models.versions["sector"], models.asked = 2, []
    events, published = await swept(partition)

    assert {event["key"]: event["tags"]["sector"]["model"] for event in events} == {
        "a": "sector@2",
        "b": "sector@2",
    }
    assert {name for name, _ in models.asked} == {"sector"}
    changes = [(x["key"], x["change"], x["label"]["id"]) for x in published("events.topics")]
    assert changes == [("a", "lost", "ships"), ("a", "gained", "boats")]
    assert published("events.entities") == published("internal.drift") == []
    assert [x["stale"] for x in published("internal.sweeps")] == [2, 0]
    assert (await swept(partition))[0] == []


async def test_the_least_confident_records_go_first(partition, models):
    await partition.run(*map(update, "abc", ["0.99 ships", "0.6 ships", "0.9 ships"]))
    models.versions["sector"] = 2
    assert [event["key"] for event in (await swept(partition))[0]] == ["b", "c", "a"]


async def test_a_new_catalogue_is_given_what_ner_found_and_changes_nothing_else(partition, models):
    await partition.run(update("a", "Acme ships"))
    models.versions["entities"], models.asked = 2, []
    events, _ = await swept(partition)
    [(name, text)] = models.asked
    assert isinstance(text, RecognisedText)
    assert (name, text.recognition, events) == ("entities", "spans of Acme ships", [])


async def test_a_new_template_is_swept_too(partition, tasks):
    await partition.run(update("a", "Acme ships"))
    tasks["sector"] = Task("", "companies", "{description} {name}")
    [event], _ = await swept(partition)
    assert event["tags"]["sector"]["labels"][0]["id"] == "a"


async def test_a_new_model_gets_its_own_template_from_a_worker_with_the_old(partition, models):
    await partition.run(update("a", "Acme ships"))
    models.versions["sector"] = 2
    models.template = "{description} {name}"
    models.asked = []
    await swept(partition)
    assert {text for _, text in models.asked} == {"Acme ships a"}


async def test_a_correction_outlasts_a_sweep_and_a_failing_record_abstains(partition, models):
    correction = Correction(next_order(), (ScoredLabel("mine", "Mine", 1.0),))
    await partition.run(update("a", "ships"), update("b", "fragile"))
    await partition.run(CorrectRecord("a", "sector", correction))
    models.versions["sector"] = 2
    tags = {event["key"]: event["tags"]["sector"] for event in (await swept(partition))[0]}
    assert (tags["a"]["decision"], tags["a"]["labels"][0]["id"]) == ("corrected", "mine")
    assert (tags["b"]["decision"], tags["b"]["model"]) == ("abstained", "sector@2")


async def test_a_sweep_yields_to_any_partitions_live_records_but_is_not_starved(
    partition, models, monkeypatch
):
    await partition.run(*(update(f"{n:03}", "ships") for n in range(200)))
    other = Partition(partition.stage)
    models.versions["sector"] = 2
    monkeypatch.setattr(sweep_throttle, "MAX_PAUSE_SECONDS", float("inf"))
    while not await partition.run():
        assert partition.queued

    idle, _ = await asyncio.gather(partition.run_queued(), other.run(update("x", "trains")))
    assert idle == []
    assert [event["key"] for event in await partition.run(update("y", "trains"))] == ["y"]
    monkeypatch.setattr(sweep_throttle, "MAX_PAUSE_SECONDS", 0)
    assert 1 < len(await partition.run(update("z", "trains"))) < 100


@pytest.mark.parametrize("seed", range(10))
async def test_no_record_stays_stale_through_updates_deletes_rollbacks_and_restarts(
    seed, partition, models, tasks
):
    rng, latest, present = random.Random(seed), {}, {}
    for _ in range(150):
        if rng.random() < 0.08:
            models.versions["sector"] = rng.choice([1, 2, 3])
        if rng.random() < 0.1:
            partition.stage, partition.queued = TaggingStage("companies", tasks, models), []
        rows = [(f"k{rng.randrange(300)}", rng.choice(["ships", "0.5 cars", None])) for _ in "1234"]
        batch, partition.queued = [update(*row) for row in rows] + partition.queued, []
        present |= dict(rows)
        latest |= {event["key"]: event for event in await partition.run(*batch) if event}
    latest |= {event["key"]: event for event in (await swept(partition))[0]}

    live = (await models.live("sector")).model
    assert {latest[key]["tags"]["sector"]["model"] for key in present if present[key]} == {live}
    standing = json.loads(partition.store[b"standing"])
    assert (standing["records"], standing["stale"]) == (sum(map(bool, present.values())), 0)


def test_a_batch_grows_once_the_server_is_known_to_have_a_gpu(partition, models):
    assert partition.stage.batch_bytes == 48 * 1024
    models.on_gpu = True
    assert partition.stage.batch_bytes == 512 * 1024


@pytest.fixture
def instant_slices(monkeypatch):
    """Make every slice take 0.1 ms by the stage's clock, so that only its limits bound it."""
    clock = count(step=0.0001)
    monkeypatch.setattr(stage, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(sweep_throttle, "QUIET_SECONDS", float("inf"))


async def slice_sizes(partition):
    sizes = [len(await partition.run())]
    while partition.queued:
        sizes.append(len(await partition.run_queued()))
    return sizes


@pytest.mark.usefixtures("instant_slices")
@pytest.mark.parametrize(("on_gpu", "largest"), [(False, 64), (True, 1000)])
async def test_a_sweep_takes_larger_slices_on_a_gpu(partition, models, on_gpu, largest):
    await partition.run(*(update(f"{n:04}", "0.5 ships") for n in range(2100)))
    models.on_gpu = on_gpu
    models.versions["sector"] = 2
    sizes = await slice_sizes(partition)
    assert (max(sizes), sum(sizes)) == (largest, 2100)


@pytest.mark.usefixtures("instant_slices")
async def test_a_slice_on_a_gpu_is_bounded_in_bytes_too(partition, models):
    await partition.run(*(update(f"{n:02}", "x" * 200_000 + " ships") for n in range(30)))
    models.on_gpu = True
    models.versions["sector"] = 2
    sizes = await slice_sizes(partition)
    assert sum(sizes) == 30
    assert 1 < max(sizes) < MAX_BATCH_BYTES / 200_000


@pytest.mark.usefixtures("instant_slices")
async def test_a_slice_beside_live_records_stays_small_on_a_gpu(partition, models, monkeypatch):
    await partition.run(*(update(f"{n:04}", "0.5 ships") for n in range(1000)))
    models.on_gpu = True
    models.versions["sector"] = 2
    monkeypatch.setattr(sweep_throttle, "MAX_PAUSE_SECONDS", 0)
    sizes = [len(await partition.run(update(f"live{n}", "trains"))) for n in range(12)]
    assert max(sizes) == 1 + 64


def test_slices_on_a_cpu_are_large_only_after_a_spell_with_no_live_record(monkeypatch):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(sweep_throttle, "time", clock)
    throttle = sweep_throttle.SweepThrottle()

    def limits_after(seconds):
        clock.now += seconds
        return throttle.next_slice(batch_had_live=False, on_gpu=False).limits

    for _ in range(2):
        assert limits_after(4) == sweep_throttle.SMALL_SLICE
        assert limits_after(2) == sweep_throttle.LARGE_SLICE
        with throttle.live():
            assert limits_after(2) == sweep_throttle.SMALL_SLICE


@pytest.mark.parametrize(("on_gpu", "records"), [(False, 20), (True, 250)])
def test_a_slice_settles_at_what_fits_into_its_time(on_gpu, records):
    throttle = sweep_throttle.SweepThrottle()
    for _ in range(60):
        plan = throttle.next_slice(batch_had_live=False, on_gpu=on_gpu)
        throttle.record(plan, plan.records, seconds=plan.records / 1000)
    assert plan.records == records

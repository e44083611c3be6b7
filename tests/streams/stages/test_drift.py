import json
from datetime import timedelta
from itertools import count

import jsonschema
import numpy as np
import pytest
from scipy.stats import fisher_exact

from tagwell_models.results import ScoredLabel
from tagwell_models.tasks import Task
from tagwell_streams import messages
from tagwell_streams.messages import (
    Correction,
    CorrectRecord,
    Observation,
    Observations,
    Series,
    Update,
)
from tagwell_streams.settings import DriftSettings
from tagwell_streams.stages.drift.significance_tests import Thresholds, has_risen, mean_shift
from tagwell_streams.stages.drift.stage import DriftStage
from tagwell_streams.stages.tagging.stage import TaggingStage
from tests.stack import ROOT
from tests.streams.fakes import NOW, Partition, WordModels, next_order

SCHEMA = json.loads((ROOT / "docs/schemas/events.drift.json").read_text())


class Fleet:
    def __init__(self):
        self.partition, self.now = Partition(DriftStage(DriftSettings())), NOW
        self.rng, self.numbers = np.random.default_rng(0), count(1)

    def page(self, kind="usual", model="topics@1", shift=0, encoder=b"base", **changes):
        sketch = self.rng.normal(0, 20, 32) + shift * 20 / 32**0.5
        usual = {
            "labels": (str(self.rng.integers(4)),),
            "confidence": self.rng.uniform(0.9, 1),
            "length": int(self.rng.integers(1000, 5000)),
            "likeness": int(self.rng.integers(2**32)),
            "sketch": encoder + sketch.astype(np.int8).tobytes(),
        }
        return Observation(f"{kind}/{next(self.numbers)}", model, **usual | changes)

    def pages(self, number, every=1, **changes):
        return [self.page() if n % every else self.page(**changes) for n in range(number)]

    async def send(self, seen, site="a.example", corrections=False, times=1):
        series = Series("topics", site, corrections)
        message = Observations("drift", "p", next(self.numbers), ((series, seen),))
        await self.partition.run(*[message] * times, now=self.now)
        events = self.partition.published("events.drift")
        for event in events:
            jsonschema.validate(event, SCHEMA)
        return events


@pytest.fixture
async def fleet():
    fleet = Fleet()
    assert await fleet.send(fleet.pages(600)) == []
    return fleet


def signals(event):
    return [signal["name"] for signal in event["signals"]]


async def test_a_wall_is_named_once_a_day_and_its_end_is_no_news(fleet):
    wall = {"kind": "wall", "likeness": 7, "length": 200, "labels": ("privacy",), "shift": 5}
    [event] = await fleet.send(fleet.pages(45) + fleet.pages(155, **wall))
    assert (event["cause"], event["site"]) == ("broken_template", "a.example")
    assert signals(event) == ["alike", "short"]
    assert {key.split("/")[0] for key in event["examples"]} == {"wall"}

    fleet.now += timedelta(hours=25)
    assert len(await fleet.send(fleet.pages(50, **wall))) == 1
    assert await fleet.send(fleet.pages(600)) == []


async def test_a_new_subject_shows_in_the_embeddings_alone_and_becomes_normal(fleet):
    [event] = await fleet.send(fleet.pages(400, every=4, kind="new", shift=6))
    assert (event["cause"], signals(event)) == ("new_subject", ["embedding"])
    assert {key.split("/")[0] for key in event["examples"]} == {"new"}
    fleet.now += timedelta(days=2)
    assert await fleet.send(fleet.pages(800, every=4, kind="new", shift=6)) == []


@pytest.mark.parametrize(
    ("change", "signal"),
    [
        ({"labels": ("0",)}, "label:0"),
        ({"labels": ()}, "abstained"),
        ({"confidence": 0.5}, "doubtful"),
    ],
)
async def test_a_change_of_the_answers_is_a_new_subject(fleet, change, signal):
    [event] = await fleet.send(fleet.pages(200, every=2, **change))
    assert (event["cause"], signals(event)[0]) == ("new_subject", signal)


async def test_a_change_that_is_certain_but_small_is_no_alert(fleet):
    assert await fleet.send(fleet.pages(400, every=10, labels=("rare",))) == []


async def test_a_promotion_is_no_drift_unless_the_model_abstains_far_more(fleet):
    tuned = {"model": "topics@2", "encoder": b"tune", "labels": ("x",), "shift": 6}
    assert await fleet.send(fleet.pages(400, **tuned)) == []
    [event] = await fleet.send(fleet.pages(100, model="topics@3", labels=()))
    assert (event["cause"], event["model"]) == ("model_worse", "topics@3")


async def test_nightly_promotions_do_not_hide_a_new_subject(fleet):
    nights = (fleet.pages(20, model=f"topics@{n}", shift=2) for n in range(2, 12))
    [event] = await fleet.send([page for night in nights for page in night])
    assert signals(event) == ["embedding"]


async def test_more_mistakes_among_the_corrections_mean_a_worse_model(fleet):
    def checked(number, every):
        return [fleet.page(wrong=n % every == 0) for n in range(number)]

    assert await fleet.send(checked(200, every=10), corrections=True) == []
    [event] = await fleet.send(checked(80, every=2), corrections=True)
    assert (event["cause"], signals(event)) == ("model_worse", ["wrong"])


async def test_sites_that_are_too_small_to_judge_are_pooled():
    fleet, events = Fleet(), []
    for day in range(8):
        fleet.now += timedelta(days=1)
        for site in range(50):
            page = fleet.page(labels=()) if day > 5 and site % 2 else fleet.page()
            events += [(day, x["site"]) for x in await fleet.send([page], f"{site}.example")]
    assert events == [(6, None)]


async def test_neither_a_repeat_nor_a_page_that_is_updated_often_counts_twice(fleet):
    assert await fleet.send(fleet.pages(3, labels=()), times=40) == []
    ends = json.loads(fleet.partition.store[b'series/["topics","a.example",false]'])
    assert ends["filled"] == 3
    blog = Observation("live-blog", "topics@1", length=10, likeness=1)
    assert await fleet.send([blog] * 200) == []


async def test_tagging_observes_new_texts_and_corrected_answers_and_nothing_else():
    partition = Partition(TaggingStage("pages", {"topics": Task("", "pages")}, WordModels()))

    async def observed(message):
        await partition.run(message)
        sent = [messages.decode(x.value) for x in partition.outputs if x.stream == "internal.drift"]
        return [(series, seen) for x in sent for series, seen in x.series]

    url = "https://a.example/1"
    [(series, [seen])] = await observed(Update(url, next_order(), {"text": "on ships"}))
    assert (series, seen.labels, seen.length) == (Series("topics", "a.example"), ("ships",), 8)
    assert await observed(Update(url, next_order(), {"text": "on ships", "vertical": "x"})) == []
    correction = Correction(next_order(), (ScoredLabel("trains", "", 1),))
    [(series, [seen])] = await observed(CorrectRecord(url, "topics", correction))
    assert (series.corrections, seen.wrong) == (True, True)


def test_the_test_of_shares_is_fishers():
    chance = fisher_exact([[20, 30], [40, 260]], alternative="greater").pvalue
    assert has_risen(40, 300, 20, 50, Thresholds(1.001 * chance, 0, 0))
    assert not has_risen(40, 300, 20, 50, Thresholds(0.999 * chance, 0, 0))


def test_the_test_of_embeddings_keeps_to_its_level():
    fleet = Fleet()
    draws = ([x.sketch[4:] for x in fleet.pages(150)] for _ in range(300))
    assert 10 < sum(bool(mean_shift(x[:100], x[100:], Thresholds(0.1, 0, 0))) for x in draws) < 45


async def test_a_forgotten_registration_leaves_full_and_filling_blocks():
    fleet = Fleet()
    seen = fleet.pages(60)
    await fleet.send(seen)
    gone = seen[0].key, seen[-1].key

    await fleet.partition.run(Observations("drift", "p", next(fleet.numbers), (), gone))

    stored = b"".join(fleet.partition.store.values()).decode()
    assert {x.key for x in seen if json.dumps(x.key) not in stored} == set(gone)
    assert await fleet.send(fleet.pages(200)) == []

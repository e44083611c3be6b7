import base64
import json
import random

import pytest

from tagwell_core.text import text_digest
from tagwell_models.results import ScoredLabel
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_streams.intake.inputs import FETCHED
from tagwell_streams.messages import Correction, CorrectRecord, CorrectText, Refresh, Update
from tagwell_streams.stages.tagging.correction_sweep import RECORDS_PER_STEP
from tagwell_streams.stages.tagging.stage import TaggingStage
from tests.streams.fakes import Partition, WordModels, next_order

TASKS = {"sector": Task("", "companies", "{description}")}


@pytest.fixture
def models():
    return WordModels()


@pytest.fixture
def partition(models):
    return Partition(TaggingStage("companies", TASKS, models))


def update(key, description=None, **fields):
    return Update(key, next_order(), {"id": key, "description": description, **fields})


def correction(label):
    return Correction(next_order(), label and (ScoredLabel(label, label, 1.0),))


def sector(event):
    return [label["id"] for label in event["tags"]["sector"]["labels"]]


async def test_a_new_model_version_is_inferred_again(partition, models):
    await partition.run(update("k", "ships"))
    models.version = 2
    [event] = await partition.run(update("k", "ships"))
    assert (event["inferred"], event["tags"]["sector"]["model"]) == (True, "sector@2")
    assert partition.published("events.topics") == []


async def test_a_change_of_spacing_moves_mentions_without_inference(partition, models):
    await partition.run(update("k", "🚢 sold to Acme Corp today"))
    models.asked.clear()
    text = "  🚢  sold to\tAcme \u00a0Corp today "
    [event] = await partition.run(update("k", text))

    [mention] = event["entities"][0]["mentions"]
    assert text[mention["start"] : mention["end"]] == "Acme \u00a0Corp"
    assert (event["inferred"], models.asked) == (False, [])


async def test_one_text_is_asked_once_in_a_batch(partition, models):
    await partition.run(update("a", "ships"), update("b", "ships"))
    assert sorted(models.asked) == [("entities", "ships"), ("sector", "ships")]


async def test_an_empty_text_abstains_without_a_model(partition, models):
    [event] = await partition.run(update("k", " "))
    assert event["tags"]["sector"]["decision"] == "abstained"
    assert (event["inferred"], models.asked) == (False, [])


async def test_an_unchanged_update_still_shuts_out_an_older_one(partition):
    first, older, newer = update("k", "ships"), update("k", "trains"), update("k", "ships")
    await partition.run(first, newer)
    assert await partition.run(older) == []


async def test_a_record_that_fails_a_model_is_a_dead_letter_alone(partition):
    events = await partition.run(update("bad", "boom"), update("good", "ships"))
    [letter] = partition.published("dead-letters")
    assert [event["key"] for event in events] == ["good"]
    assert "sector@1 failed on it: it blew up" in letter["cause"]
    assert json.loads(base64.b64decode(letter["value"]))["id"] == "bad"


async def test_a_views_content_that_fails_a_model_leaves_nothing_to_replay_over_the_page(models):
    partition = Partition(TaggingStage("pages", {"topics": Task("", "pages")}, models))
    assert await partition.run(Update("url", next_order(), {"text": "boom"}, filler=True)) == []
    assert partition.published("dead-letters") == []


async def test_a_fetched_page_that_fails_a_model_is_a_dead_letter_that_replays_as_fetched(models):
    partition = Partition(TaggingStage("pages", {"topics": Task("", "pages")}, models))
    await partition.run(Update("url", next_order(), {"text": "boom"}, filler=True, fetched=True))
    [letter] = partition.published("dead-letters")
    assert base64.b64decode(letter["key"]) == FETCHED + b"url"


async def test_a_correction_follows_its_label_into_a_merge(models, partition, monkeypatch):
    await partition.run(update("k", "ships"), CorrectRecord("k", "sector", correction("a")))

    async def merged(card):
        return Taxonomy([Label("a", "Alpha", successor="b"), Label("b", "Beta")])

    monkeypatch.setattr(models, "taxonomy", merged)
    models.version = 2
    [event] = await partition.run(update("k", "ships"))
    assert event["tags"]["sector"]["labels"] == [{"id": "b", "name": "Beta", "confidence": 1}]


async def test_a_correction_may_come_before_its_record(partition):
    assert await partition.run(CorrectRecord("k", "sector", correction("a"))) == []
    [event] = await partition.run(update("k", "ships"))
    [example] = partition.published("training-examples")
    assert (sector(event), event["rev"]) == (["a"], 1)
    assert (example["text"], example["labels"]) == ("ships", ["a"])


async def test_a_correction_wins_even_where_the_record_lacks_the_field(partition):
    await partition.run(update("k"))
    [corrected] = await partition.run(CorrectRecord("k", "sector", correction("a")))
    [updated] = await partition.run(update("k", staff=3))
    assert sector(corrected) == sector(updated) == ["a"]


async def test_a_sweep_is_bounded_and_goes_round_again_for_a_later_correction(partition, models):
    keys = [f"{n:04}" for n in range(2 * RECORDS_PER_STEP + 10)]
    await partition.run(*(update(key, "ships") for key in keys))
    models.asked.clear()

    await partition.run(CorrectText(text_digest("Ships"), "sector", correction("a")))
    await partition.run_queued()
    assert sum(isinstance(m, Refresh) for m in partition.queued) == RECORDS_PER_STEP
    latest = {event["key"]: event for event in await partition.run_queued()}
    await partition.run(CorrectText(text_digest("ships"), "sector", correction("b")))
    while partition.queued:
        latest |= {event["key"]: event for event in await partition.run_queued()}

    assert {key: sector(event) for key, event in latest.items()} == {key: ["b"] for key in keys}
    assert models.asked == []


@pytest.mark.parametrize("seed", range(20))
async def test_repeats_disorder_and_batching_do_not_change_the_result(seed):
    rng = random.Random(seed)
    clean = [
        rng.choice(
            [
                update(key := rng.choice("xyz"), rng.choice(["Acme ships", "Bolt trains"])),
                Update(key, next_order(), None),
                CorrectRecord(key, "sector", correction(rng.choice(["a", None]))),
                CorrectText(
                    text_digest("Acme ships"), "sector", correction(rng.choice(["b", None]))
                ),
            ]
        )
        for _ in range(30)
    ]

    async def result(delivered):
        partition, held = Partition(TaggingStage("companies", TASKS, WordModels())), set()
        while delivered or partition.queued:
            size = rng.randint(1, 8)
            batch, partition.queued = delivered[:size] + partition.queued, []
            delivered = delivered[size:]
            await partition.run(*batch)
            for event in partition.published("events.topics"):
                change = held.add if event["change"] == "gained" else held.remove
                change((event["key"], event["label"]["id"]))
        return held

    messy = clean + rng.choices(clean, k=15)
    rng.shuffle(messy)
    assert await result(messy) == await result(clean)


async def test_a_producers_page_wins_over_a_fetched_one_however_old_it_is():
    partition = Partition(TaggingStage("pages", {"topics": Task("", "pages")}, WordModels()))
    older = next_order()

    def fetched(text):
        return Update("url", next_order(), {"text": text}, filler=True, fetched=True)

    updates = (
        fetched("one"),
        fetched("two"),
        Update("url", older, {"text": "theirs"}),
        fetched("three"),
    )
    assert [x["record"]["text"] for x in await partition.run(*updates)] == ["one", "two", "theirs"]

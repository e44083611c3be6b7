"""`tagwell adapt`, with the real encoder."""

import asyncio
import json
import random

import pytest
import yaml

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell_models.backends.unpadded import UnpaddedRunner
from tagwell_models.predictors import load_predictor
from tagwell_streams.log import Output
from tests.stack import json_lines, run_tagwell
from tests.subjects import articles

pytestmark = pytest.mark.models

NAMES = {"solar": "Energy", "football": "Sport", "baking": "Food", "malware": "Computers"}


def write_task(home, **options):
    home.mkdir(exist_ok=True)
    labels = [{"id": subject, "name": name} for subject, name in NAMES.items()]
    (home / "own.yaml").write_text(yaml.safe_dump(labels))
    path = home / "tagwell.yaml"
    settings = yaml.safe_load(path.read_text()) if path.exists() else {}
    settings["tasks"] = {"own": {"taxonomy": "own.yaml", **options}}
    path.write_text(yaml.safe_dump(settings))


def as_lines(rows):
    return "\n".join(map(json.dumps, rows))


def long_articles(count, seed):
    rng = random.Random(seed)
    sentences = {subject: [row["text"] for row in articles(subject, each=60)] for subject in NAMES}
    subjects = rng.choices(list(NAMES), k=count)
    return [{"id": x, "text": " ".join(rng.sample(sentences[x], 8))} for x in subjects]


def right_and_wrong(home, rows):
    tags = json_lines(run_tagwell(home, "predict", "own", "-", input=as_lines(rows)).stdout)
    pairs = zip(tags, rows, strict=True)
    found = [row["id"].startswith(x["id"]) for tag, row in pairs for x in tag["labels"]]
    return found.count(True), found.count(False)


def test_adapting_answers_more_and_lasts_until_the_taxonomy_changes(home, tagwell):
    write_task(home)
    unseen = articles(*NAMES, each=15, skip=45)
    right_before, _ = right_and_wrong(home, unseen)
    records = as_lines(articles(*NAMES, each=45))
    [run] = json_lines(tagwell("adapt", "own", "-", input=records).stdout)
    assert (run["outcome"], run["model"], run["scores"]["records"]) == ("promoted", "own@2", 180)
    right, wrong = right_and_wrong(home, unseen)
    assert right_before < 30 and right >= 48 and wrong == 0
    assert right_and_wrong(home, [{"id": "none", "text": "The choir sang a requiem."}]) == (0, 0)
    assert Home.open(home).registry.live("own").version == 2

    with (home / "own.yaml").open("a") as file:
        file.write("- {id: flights, name: Airlines}\n")
    assert right_and_wrong(home, articles("flights", each=10))[0] > 0


def test_too_few_texts_change_nothing(home, tagwell):
    write_task(home)
    done = tagwell("adapt", "own", "-", input=as_lines(articles("solar")), check=False)
    assert done.returncode and "needs 118 different texts" in done.stderr
    assert Home.open(home).registry.versions("own") == [1]


def test_a_student_answers_familiar_texts_and_leaves_others_to_the_encoder(
    home, tagwell, monkeypatch
):
    write_task(home)
    tagwell("adapt", "own", "-", input=as_lines(long_articles(500, seed=0)))
    opened = Home.open(home)
    model = load_predictor(opened.registry, opened.registry.live("own"), opened.settings.models)
    encoded = []
    run = UnpaddedRunner.run
    monkeypatch.setattr(UnpaddedRunner, "run", lambda *both: encoded.append(1) or run(*both))

    rows = long_articles(20, seed=1)
    found = model.predict([row["text"] for row in rows])
    assert [result.candidates[0].id for result in found] == [row["id"] for row in rows]
    sure = [
        row["text"]
        for row, result in zip(rows, found, strict=True)
        if result.candidates[0].confidence > 0.93
    ]
    assert len(sure) >= 5
    encoded.clear()
    load_predictor(opened.registry, opened.registry.live("own"), opened.settings.models).predict(
        sure
    )
    assert not encoded
    model.predict(["Wind turbines and tidal barrages now supply most of the island's needs."])
    assert encoded


def test_a_refresh_adapts_unasked_from_500_records_and_undoes_no_rollback(home, tagwell):
    write_task(home, stream="companies", template="{description}")
    texts = list(dict.fromkeys(row["text"][:110] for row in long_articles(1200, seed=2)))

    def refresh_with(count):
        """Put tagged companies on the embedded stream, as a worker would have, and refresh."""
        rows = [
            {"id": str(n), "name": "Acme", "description": text}
            for n, text in enumerate(texts[:count])
        ]
        events = json_lines(tagwell("enrich", "companies", "-", input=as_lines(rows)).stdout)
        outputs = [
            Output("companies.enriched", x["key"].encode(), json.dumps(x).encode()) for x in events
        ]

        async def append():
            async with open_log(Home.open(home), None) as log:
                await log.append(outputs)

        asyncio.run(append())
        [run] = json_lines(tagwell("refresh", "own").stdout)
        return run["decision"], run["outcome"]

    assert refresh_with(499) == ("nothing", "unchanged")
    assert refresh_with(500) == ("adapt", "promoted")
    tagwell("models", "rollback", "own")
    assert refresh_with(1000) == ("nothing", "unchanged")


def test_a_trained_task_is_adapted_through_its_prior_and_its_own_gate(home, tagwell):
    write_task(home)
    labelled = [row | {"label": row["id"].partition("-")[0]} for row in articles(*NAMES, each=15)]
    tagwell("train", "own", "-", "--method", "fast", input=as_lines(labelled))
    records = as_lines(articles(*NAMES, each=45))
    [run] = json_lines(tagwell("adapt", "own", "-", input=records).stdout)
    assert "gate rows" in run["reason"]
    assert Home.open(home).registry.live("own").trained
    right, wrong = right_and_wrong(home, articles(*NAMES, each=15, skip=45))
    assert right >= 48 and wrong == 0

import asyncio
import csv
import io
import json

import pytest

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.services import suggest
from tagwell_core.errors import TagwellError
from tagwell_streams.events import TrainingExample
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import GATE
from tests.streams.fakes import NOW
from tests.subjects import articles

pytestmark = pytest.mark.models

SUBJECTS = ("solar", "football", "baking")
SETTINGS = """tasks:
  subject: {taxonomy: subjects.yaml}
  pages: {taxonomy: subjects.yaml, stream: pages, template: "{title}\\n{text}", multi_label: true}
"""


@pytest.fixture(autouse=True)
def tasks(home):
    home.mkdir()
    (home / "tagwell.yaml").write_text(SETTINGS)
    labels = [{"id": subject, "name": subject.title()} for subject in SUBJECTS]
    (home / "subjects.yaml").write_text(json.dumps(labels))


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout_bytes.decode("utf-8-sig"))))


def subject_of(row):
    return row["id"].partition("-")[0]


def test_a_few_rows_cover_every_subject_though_one_dominates(run):
    rows = [*articles("solar", each=60), *articles("football", "baking", "malware", each=8)]
    chosen = table(run("suggest", "subject", rows, "-n", 5))
    assert len(chosen) == 5
    assert set(map(subject_of, chosen)) == {*SUBJECTS, "malware"}
    assert list(chosen[0]) == ["id", "text", "label", "tagwell_candidates", "tagwell_records"]


def test_junk_repeats_and_labelled_or_known_texts_are_left_out(run):
    texts = ["n/a", "asdfgh", "", "FOOTBALL", "Rye bread", "rye  bread!", "A late goal"]
    rows = [*({"text": text} for text in texts), {"text": "a late goal", "label": "football"}]
    done = run("suggest", "subject", rows, "--json")
    [row] = map(json.loads, done.stdout.splitlines())
    assert (row["text"], row["label"], row["tagwell_records"]) == ("Rye bread", "", 2)
    assert row["tagwell_candidates"].startswith("Baking (")
    assert "Only 1 " in done.stderr


def test_the_filled_file_trains_and_the_next_round_is_new(run, home, tmp_path):
    rows = [row | {"text": f"={row['text']}"} for row in articles(*SUBJECTS, each=25)]
    first = table(run("suggest", "subject", rows, "-n", 30))
    assert all(row["text"].startswith("'=") for row in first)
    with (tmp_path / "filled.csv").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, first[0])
        writer.writeheader()
        writer.writerows(row | {"label": subject_of(row)} for row in first)
    run("train", "subject", tmp_path / "filled.csv", "--add", "--method", "fast")

    opened = Home.open(home)
    live = opened.registry.live("subject")
    learnt = example_store.load(opened.training_folder("subject"), live, opened.taxonomy("subject"))
    assert {example.text for example in learnt} == {row["text"][1:] for row in first}
    assert sum(example.fold == GATE for example in learnt) == 3
    second = table(run("suggest", "subject", rows, "-n", 30))
    assert len({row["id"] for row in first + second}) == 60

    run("models", "promote", "subject", 1)
    done = run("suggest", "subject", rows, "-n", 45)
    assert len({row["id"] for row in first + table(done)}) == 75
    assert "30 texts were labelled for subject@2" in done.stderr


def test_the_candidates_of_an_unfilled_file_are_not_taken_for_labels(run, tmp_path):
    unfilled = tmp_path / "unfilled.csv"
    unfilled.write_bytes(run("suggest", "subject", articles(*SUBJECTS, each=5)).stdout_bytes)
    with pytest.raises(TagwellError, match="no row with a `label`"):
        run("train", "subject", unfilled)


def test_a_text_that_was_corrected_on_the_stream_is_left_out(run, home):
    example = TrainingExample("1", NOW, "pages", "https://a.example/", "Rye bread", ("baking",))

    async def publish():
        async with open_log(Home.open(home), None) as log:
            await log.append([example.to("training-examples", example.id)])

    asyncio.run(publish())
    chosen = table(run("suggest", "pages", [{"text": "Rye bread"}, {"text": "A late goal"}]))
    assert [row["text"] for row in chosen] == ["A late goal"]


def test_a_page_is_given_as_its_text_in_a_cell_that_a_spreadsheet_can_hold(run):
    story = "The striker scored twice, and the keeper saved a penalty late in the match. " * 3
    rows = [
        {
            "url": "https://a.example/",
            "html": f"<title>Cup</title><article><p>{story}</p></article>",
        },
        {"url": "https://b.example/", "title": "Bread", "text": "Flour and yeast. " * 5000},
    ]
    page, long = sorted(table(run("suggest", "pages", rows)), key=lambda row: row["url"])
    assert (page["title"], page["text"], page["labels"]) == ("Cup", story.strip(), "")
    assert "html" not in page
    assert 30_000 < len(long["text"]) <= 32_767


def test_texts_in_other_languages_are_compared_by_their_meaning(run):
    texts = {
        "football": [
            "Der Stürmer schoss im Fußballspiel zwei Tore.",
            "ストライカーがサッカーの試合で2得点を挙げた。",
            "Нападающий забил два гола в футбольном матче.",
        ],
        "baking": [
            "Das Brot wird im heißen Ofen gebacken.",
            "パンは熱いオーブンで焼かれます。",
            "Хлеб выпекают в горячей духовке.",
        ],
    }
    rows = [{"id": subject, "text": text} for subject in texts for text in texts[subject]]
    assert {row["id"] for row in table(run("suggest", "subject", rows, "-n", 2))} == set(texts)


def test_a_large_file_is_sampled_and_keeps_its_frequent_values(run, monkeypatch):
    monkeypatch.setattr(suggest, "MAX_POOL_SIZE", 100)
    rows = [{"text": f"Order {n} of solar panels"} for n in range(20_000)]
    rows += [{"text": "Someone to walk my dog"}] * 5000
    done = run("suggest", "subject", rows, "-n", 3)
    assert "Someone to walk my dog" in [row["text"] for row in table(done)]


def test_a_bad_row_is_reported_and_the_rest_are_used(run, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"text": "A late goal"}\n{"text": \n')
    done = run("suggest", "subject", tmp_path / "bad.jsonl", status=1)
    assert "line 2" in done.stderr
    assert [row["text"] for row in table(done)] == ["A late goal"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [({"body": "A goal"}, "`text`"), ({"text": "A goal", "label": "football"}, "labelled already")],
)
def test_a_file_with_nothing_to_label_is_an_error(run, row, cause):
    with pytest.raises(TagwellError, match=cause):
        run("suggest", "subject", [row])

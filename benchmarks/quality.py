"""Scores Tagwell with no labels, through its commands and with its default settings."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks import tagging
from benchmarks.datasets import Row, load
from benchmarks.entities import linking_f1, other_languages, recognition_f1
from benchmarks.main_text import shingle_f1
from benchmarks.tagging import PAGE_TEMPLATE, Figures, add_task, given, inputs, through
from tagwell.config.home import Home
from tests.stack import run_tagwell


def forms(data: Path, home: Path) -> Iterator[Figures]:
    for task in ("job_title", "seniority", "attendee_type", "intent"):
        rows = [row for row in load(data, "forms/test") if row["task"] == task]
        tags = through(home, "predict", task, inputs(rows, "text"))
        for group in ("English", "other languages"):
            own = [n for n, x in enumerate(rows) if (x["language"] == "en") == (group == "English")]
            shares = tagging.answered_and_precision(
                [tags[n] for n in own], [rows[n]["labels"] for n in own], _parents(home, task)
            )
            yield Figures(f"forms: {task}, {group}", *shares)


def starter_topics(data: Path, home: Path, name: str = "starter_topics") -> Iterator[Figures]:
    pages = {row["id"]: row for row in load(data, "bbc/test")}
    rows = load(data, "starter_topics/test")
    texts = inputs([pages[row["id"]] for row in rows], "title", "text")
    tags = through(home, "predict", "topics", texts)
    truths = [[*row["labels"], *row["main"]] for row in rows]
    shares = tagging.answered_and_precision(tags, truths, _parents(home, "topics"))
    pairs = zip(tags, rows, strict=True)
    has_main = [bool(set(given(tag)) & set(row["main"])) for tag, row in pairs if row["main"]]
    yield Figures(name, *shares, "pages with a main topic", mean(has_main))


def reuters(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "reuters", template=PAGE_TEMPLATE, multi_label=True)
    rows = load(data, "reuters/test")
    tags = through(home, "predict", "reuters", inputs(rows, "title", "text"))
    yield from tagging.multi_label("reuters", tags, rows, parents)


def topics_intl(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "topics_intl")
    rows = [row for row in load(data, "topics_intl/test") if row["language"] != "en"]
    tags = through(home, "predict", "topics_intl", inputs(rows, "text"))
    yield tagging.single_label("topics_intl, not English", tags, rows, parents)


def occupations_intl(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "occupations_intl")
    rows = [row for row in load(data, "occupations_intl/test") if row["language"] != "en"]
    tags = through(home, "predict", "occupations_intl", inputs(rows, "text"))
    figures = tagging.single_label("occupations_intl, not English", tags, rows, parents)
    ranks = tagging.reciprocal_ranks(tags, [row["label"] for row in rows])
    yield figures._replace(metric="MRR@10", score=mean(ranks))


def conversations(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "conversations")
    rows = load(data, "conversations/test")
    tags = through(home, "predict", "conversations", inputs(rows, "turns"))
    yield tagging.single_label("conversations", tags, rows, parents)


def titles(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "titles")
    rows = [row for row in load(data, "titles/test") if row["label"]]
    tags = through(home, "predict", "titles", inputs(rows, "text"))
    yield tagging.single_label("titles", tags, rows, parents)


def countries(data: Path, home: Path) -> Iterator[Figures]:
    rows = load(data, "countries/test")
    tags = through(home, "predict", "country", inputs(rows, "text"))
    labelled = [(tag, row) for tag, row in zip(tags, rows, strict=True) if row["label"]]
    shares = tagging.answered_and_precision(
        [tag for tag, _ in labelled], [[row["label"]] for _, row in labelled], {}
    )
    yield Figures("countries, labelled rows", *shares, "accuracy", shares[0] * shares[1])
    truths = [[row["label"]] if row["label"] else [] for row in rows]
    yield Figures("countries, all rows", *tagging.answered_and_precision(tags, truths, {}))


def html(data: Path, home: Path) -> Iterator[Figures]:
    rows = load(data, "html/test")
    events = through(home, "enrich", "pages", inputs(rows, "url", "html"))
    found = [event["record"]["text"] for event in events]
    score = shingle_f1([row["text"] for row in rows], found)
    yield Figures("html", metric="F1 of the main text", score=score)


def ner(data: Path, home: Path) -> Iterator[Figures]:
    rows = load(data, "ner/test")
    yield Figures("ner", metric="entity F1", score=recognition_f1(rows, _entities(home, rows)))
    for name, score in other_languages(data, partial(_entities, home)):
        yield Figures(name, metric="entity F1", score=score)


def linking(data: Path, home: Path) -> Iterator[Figures]:
    run_tagwell(home, "catalog", "import", data / "entities/catalog.jsonl.gz")
    rows = load(data, "entities/test")
    yield Figures("entities", metric="linking F1", score=linking_f1(rows, _entities(home, rows)))


def _entities(home: Path, rows: list[Row]) -> list[list[Row]]:
    pages = [{"url": f"https://data.example/{n}", "text": r["text"]} for n, r in enumerate(rows)]
    return [event["entities"] for event in through(home, "enrich", "pages", pages)]


def _parents(home: Path, task: str) -> dict[str, str | None]:
    return {label.id: label.parent for label in Home.open(home).taxonomy(task)}


MEASURES = (
    forms,
    starter_topics,
    reuters,
    topics_intl,
    occupations_intl,
    conversations,
    titles,
    countries,
    html,
    ner,
    linking,
)


if __name__ == "__main__":
    tagging.run_measures(__doc__, MEASURES)

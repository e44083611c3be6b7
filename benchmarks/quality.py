"""Scores Tagwell with no training, through its commands and with its default settings."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.datasets import Row, as_lines, data_folder, load
from benchmarks.entities import linking_f1, recognition_f1
from benchmarks.main_text import shingle_f1
from tests.stack import json_lines, run_tagwell

Figure = tuple[str, float, float | None]
"""What was measured, the score, and its target."""


def through(home: Path, command: str, name: str, rows: list[Row]) -> list[Row]:
    return json_lines(run_tagwell(home, command, name, "-", input=as_lines(rows)).stdout)


def entities_of(home: Path, rows: list[Row]) -> list[list[Row]]:
    pages = [{"url": f"https://data.example/{n}", "text": r["text"]} for n, r in enumerate(rows)]
    return [event["entities"] for event in through(home, "enrich", "pages", pages)]


def main_text(data: Path, home: Path) -> Iterator[Figure]:
    rows = load(data, "html/test")
    events = through(home, "enrich", "pages", [{"url": r["url"], "html": r["html"]} for r in rows])
    found = [event["record"]["text"] for event in events]
    yield "html: main text F1", shingle_f1([row["text"] for row in rows], found), 0.96


def recognition(data: Path, home: Path) -> Iterator[Figure]:
    rows = load(data, "ner/test")
    yield "ner: entity F1", recognition_f1(rows, entities_of(home, rows)), 0.59


def linking(data: Path, home: Path) -> Iterator[Figure]:
    run_tagwell(home, "catalog", "import", data / "entities/catalog.jsonl.gz")
    rows = load(data, "entities/test")
    yield "entities: linking F1", linking_f1(rows, entities_of(home, rows)), 0.70


def countries(data: Path, home: Path) -> Iterator[Figure]:
    rows = load(data, "countries/test")
    tags = through(home, "predict", "country", [{"text": row["text"]} for row in rows])
    answers = [
        (r["label"], t["labels"][0]["id"]) for r, t in zip(rows, tags, strict=True) if t["labels"]
    ]
    right = sum(label == answer for label, answer in answers)
    yield "countries: share right", right / sum(bool(row["label"]) for row in rows), 0.65
    yield "countries: precision", right / sum(bool(label) for label, _ in answers), 0.95
    yield "countries: precision, with rows that have no country", right / len(answers), None


def titles(data: Path, home: Path) -> Iterator[Figure]:
    task = {"taxonomy": str(data / "titles/taxonomy.json")}
    home.mkdir()
    (home / "tagwell.yaml").write_text(yaml.safe_dump({"tasks": {"occupation": task}}))
    rows = [row for row in load(data, "titles/test") if row["label"]]
    tags = through(home, "predict", "occupation", [{"text": row["text"]} for row in rows])
    pairs = list(zip(rows, tags, strict=True))
    top = sum(tag["candidates"][0]["id"] == row["label"] for row, tag in pairs if tag["candidates"])
    given = [t["labels"][0]["id"] in (r["label"], r["group"]) for r, t in pairs if t["labels"]]
    yield "titles: top candidate right", top / len(rows), 0.33
    yield "titles: share answered, by label or parent", len(given) / len(rows), None
    yield "titles: precision of those answers", sum(given) / len(given), None


def main() -> None:
    data, missed = data_folder(__doc__), False
    for measure in (main_text, recognition, linking, countries, titles):
        with tempfile.TemporaryDirectory() as folder:
            for name, score, target in measure(data, Path(folder) / "home"):
                aim = "" if target is None else f"  target {target:.2f}"
                print(f"{name:55}{score:.3f}{aim}", flush=True)
                missed |= score < (target or 0)
    sys.exit(missed)


if __name__ == "__main__":
    main()

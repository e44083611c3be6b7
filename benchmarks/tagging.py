"""Runs a task through Tagwell's commands, and scores its tags against a data set's labels."""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.datasets import Row, as_lines
from tests.stack import json_lines, run_tagwell

PAGE_TEMPLATE = "{title}\n{text}"


class Figures(NamedTuple):
    """One line of a benchmark's table."""

    data: str
    answered: float | None = None
    precision: float | None = None
    metric: str = ""
    score: float | None = None

    def __str__(self) -> str:
        answered, precision, score = (
            "" if figure is None else f"{figure:.3f}"
            for figure in (self.answered, self.precision, self.score)
        )
        return f"{self.data:42}{answered:>9}{precision:>11}{score:>8}  {self.metric}".rstrip()


HEADER = f"{'data':42}{'answered':>9}{'precision':>11}{'score':>8}"


def through(home: Path, command: str, name: str, rows: list[Row]) -> list[Row]:
    return json_lines(run_tagwell(home, command, name, "-", input=as_lines(rows)).stdout)


def add_task(home: Path, data: Path, name: str, **options: object) -> dict[str, str | None]:
    """Make a data set's taxonomy the home's only task. Return each label's parent."""
    path = data / name / "taxonomy.json"
    home.mkdir(exist_ok=True)
    tasks = {name: {"taxonomy": str(path), **options}}
    (home / "tagwell.yaml").write_text(yaml.safe_dump({"tasks": tasks}))
    return {label["id"]: label["parent"] for label in json.loads(path.read_text())}


def inputs(rows: Sequence[Row], *fields: str) -> list[Row]:
    """Return the rows with only these fields, so that no label reaches Tagwell."""
    return [{field: row[field] for field in fields} for row in rows]


def given(tag: Row) -> list[str]:
    return [label["id"] for label in tag["labels"]]


def answered_and_precision(
    tags: Sequence[Row], truths: Sequence[Sequence[str]], parents: dict[str, str | None]
) -> tuple[float, float]:
    """Return the share answered of the rows that have a label, and the share of right answers.

    A label above a right one is right too.
    """
    pairs = list(zip(tags, truths, strict=True))
    answered = [bool(tag["labels"]) for tag, truth in pairs if truth]
    right = [x in set(_with_ancestors(truth, parents)) for tag, truth in pairs for x in given(tag)]
    return sum(answered) / len(answered), sum(right) / max(1, len(right))


def reciprocal_ranks(tags: Sequence[Row], labels: Sequence[str]) -> list[float]:
    """Return one over each label's place among the candidates, or 0 if it is not there."""
    ranks = []
    for tag, label in zip(tags, labels, strict=True):
        ids = [candidate["id"] for candidate in tag["candidates"]]
        ranks.append(1 / (ids.index(label) + 1) if label in ids else 0)
    return ranks


def single_label(
    name: str, tags: Sequence[Row], rows: Sequence[Row], parents: dict[str, str | None]
) -> Figures:
    labels = [row["label"] for row in rows]
    shares = answered_and_precision(tags, [[label] for label in labels], parents)
    top = reciprocal_ranks(tags, labels).count(1) / len(rows)
    return Figures(name, *shares, "top candidate right", top)


def multi_label(
    name: str, tags: Sequence[Row], rows: Sequence[Row], parents: dict[str, str | None]
) -> Iterator[Figures]:
    """Score the accepted labels alone, and then with the answers that are only a parent."""
    truths = [row["labels"] for row in rows]
    accepted = [tag if tag["decision"] == "accepted" else {"labels": []} for tag in tags]
    found = {(n, label) for n, tag in enumerate(accepted) for label in given(tag)}
    truth = {(n, label) for n, labels in enumerate(truths) for label in labels}
    f1 = 2 * len(found & truth) / (len(found) + len(truth))
    yield Figures(name, *answered_and_precision(accepted, truths, {}), "micro-F1", f1)
    yield Figures(f"{name}, with parents", *answered_and_precision(tags, truths, parents))


def _with_ancestors(labels: Sequence[str], parents: dict[str, str | None]) -> Iterator[str]:
    for label in labels:
        node: str | None = label
        while node:
            yield node
            node = parents.get(node)


def run_measures(
    description: str | None, measures: Sequence[Callable[[Path, Path], Iterator[Figures]]]
) -> None:
    """Run the measures that the command line names, or all, each in a new home."""
    by_name = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", choices=list(by_name), default=list(by_name))
    options = parser.parse_args()
    print(HEADER)
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            for figures in by_name[name](options.data.resolve(), Path(folder) / "home"):
                print(figures, flush=True)

"""Scores tasks before and after `tagwell adapt` on the train split's texts, with no labels."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import tagging
from benchmarks.datasets import Row, as_lines, load
from benchmarks.quality import starter_topics
from benchmarks.tagging import PAGE_TEMPLATE, Figures, add_task, inputs, through
from tests.stack import run_tagwell

PAGE_FIELDS = ("title", "text")


def bbc(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "bbc", template=PAGE_TEMPLATE)
    yield from _before_and_after(data, home, "bbc", PAGE_FIELDS, parents)


def banking77(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "banking77")
    yield from _before_and_after(data, home, "banking77", ("text",), parents)


def topics_intl(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "topics_intl")
    yield from _before_and_after(data, home, "topics_intl", ("text",), parents)


def reuters(data: Path, home: Path) -> Iterator[Figures]:
    parents = add_task(home, data, "reuters", template=PAGE_TEMPLATE, multi_label=True)
    rows = load(data, "reuters/test")
    adapt(home, "reuters", inputs(load(data, "reuters/train"), *PAGE_FIELDS))
    tags = through(home, "predict", "reuters", inputs(rows, *PAGE_FIELDS))
    yield from tagging.multi_label("reuters, adapted", tags, rows, parents)


def starter(data: Path, home: Path) -> Iterator[Figures]:
    adapt(home, "topics", inputs(load(data, "bbc/train"), *PAGE_FIELDS))
    yield from starter_topics(data, home, "starter_topics, adapted on bbc")


def adapt(home: Path, task: str, rows: list[Row]) -> None:
    """Adapt a task, and print the outcome with its time and the peak memory so far."""
    started = time.monotonic()
    done = run_tagwell(home, "adapt", task, "-", input=as_lines(rows))
    outcome = json.loads(done.stdout)["reason"]
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    seconds = time.monotonic() - started
    print(
        f"{task}: {len(rows):,} rows, {seconds:.0f} s, {megabytes} MB: {outcome}", file=sys.stderr
    )


def _before_and_after(
    data: Path, home: Path, name: str, fields: tuple[str, ...], parents: dict[str, str | None]
) -> Iterator[Figures]:
    rows = load(data, f"{name}/test")
    texts = inputs(rows, *fields)
    yield tagging.single_label(name, through(home, "predict", name, texts), rows, parents)
    adapt(home, name, inputs(load(data, f"{name}/train"), *fields))
    tags = through(home, "predict", name, texts)
    yield tagging.single_label(f"{name}, adapted", tags, rows, parents)


if __name__ == "__main__":
    tagging.run_measures(__doc__, (bbc, banking77, topics_intl, reuters, starter))

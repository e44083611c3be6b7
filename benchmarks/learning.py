"""Measures what labels add to a zero-shot model, with `--method fast` and a precision of 0.9.

    python -m benchmarks.learning --data FOLDER curves unknown

curves   trains one task on 30, 100, 300, 1,000 and all rows in turn, scores whichever version is
         live after each, and draws docs/learning-curves.svg
unknown  counts what a model of `banking77` accepts of other subjects, and of intents left out of it
"""

import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
import yaml

from benchmarks import measuring
from benchmarks.curve_chart import draw_curves
from benchmarks.datasets import Row, as_lines, load
from tagwell.config.home import Home
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.reporting import Reporter
from tagwell.services.evaluate import evaluate_file
from tagwell.services.train import TrainOptions, train_file
from tagwell_models.classifiers.trained.familiarity import FamiliarityScorer

TEMPLATES = {
    "banking77": "{text}",
    "bbc": "{title}\n{text}",
    "companies": "{name}\n{one_liner}\n{tags}\n{description}",
}
SIZES = (0, 30, 100, 300, 1000)
PICTURE = Path(__file__).parents[1] / "docs/learning-curves.svg"
LEFT_OUT_INTENTS = 15
OFF_TOPIC = {"bbc": "title", "titles": "text", "companies": "one_liner", "reuters": "title"}
OFF_TOPIC_ROWS = 150
OPTIONS = TrainOptions(
    method="fast",
    taxonomy=None,
    multi_label=False,
    add=False,
    template=None,
    precision=None,
    minutes=None,
    kafka=None,
)


class Trial:
    """A home folder with one task, which has a data set's taxonomy and no labels yet."""

    def __init__(self, folder: str, data: Path, name: str, without: Sequence[str] = ()) -> None:
        self._path = Path(folder)
        self._name = name
        labels = [x for x in read_taxonomy(data / name / "taxonomy.json") if x.id not in without]
        (self._path / "labels.json").write_bytes(msgspec.json.encode(labels))
        task = {"taxonomy": "labels.json", "template": TEMPLATES[name]}
        (self._path / "tagwell.yaml").write_text(yaml.safe_dump({"tasks": {name: task}}))

    def train(self, rows: list[Row]) -> None:
        train_file(Home.open(self._path), self._name, self._write(rows), OPTIONS, Reporter())

    def score(self, rows: list[Row]) -> dict[str, float]:
        home = Home.open(self._path)
        return evaluate_file(home, self._name, self._write(rows), None, None, Reporter()).scores

    def _write(self, rows: list[Row]) -> str:
        (self._path / "rows.jsonl").write_text(as_lines(rows))
        return str(self._path / "rows.jsonl")


def labelled(data: Path, split: str) -> list[Row]:
    return [row for row in load(data, split) if row["label"]]


def curves(data: Path) -> Iterator[Row]:
    points: dict[str, list[Row]] = {name: [] for name in TEMPLATES}
    for name in TEMPLATES:
        train = labelled(data, f"{name}/train")
        random.Random(0).shuffle(train)
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(folder, data, name)
            for size in (*SIZES, len(train)):
                if size:
                    trial.train(train[:size])
                scores = trial.score(labelled(data, f"{name}/test"))
                points[name].append({"data": name, "labels": size, **scores})
                yield points[name][-1]
    PICTURE.write_text(draw_curves(points))


def unknown(data: Path) -> Iterator[Row]:
    train = labelled(data, "banking77/train")
    test = labelled(data, "banking77/test")
    left_out = random.Random(0).sample(sorted({row["label"] for row in train}), LEFT_OUT_INTENTS)
    own = [row for row in test if row["label"] not in left_out]
    off_topic = [
        row[field]
        for name, field in OFF_TOPIC.items()
        for row in random.Random(0).sample(load(data, f"{name}/test"), OFF_TOPIC_ROWS)
    ]
    strangers = {
        "left-out intents": [row["text"] for row in test if row["label"] in left_out],
        "off-topic texts": list(filter(None, off_topic)),
    }
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(folder, data, "banking77", without=left_out)
        trial.train([row for row in train if row["label"] not in left_out])
        yield {"texts": "its own intents", **trial.score(own)}
        with patch.object(FamiliarityScorer, "score", lambda _, rows, *__: np.ones(len(rows))):
            yield {"texts": "its own intents, all taken as familiar", **trial.score(own)}
        for kind, texts in strangers.items():
            # `eval` needs some label. Only the share that is accepted counts here.
            scores = trial.score([{"text": text, "label": own[0]["label"]} for text in texts])
            yield {"texts": kind, "rows": scores["rows"], "accepted": scores["accepted"]}


if __name__ == "__main__":
    measuring.main(__doc__, curves, unknown)

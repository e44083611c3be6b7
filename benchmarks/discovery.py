"""Runs `tagwell discover` on the train splits, whose labels it never sees, and scores the topics.

    python -m benchmarks.discovery --data FOLDER compare --sets bbc banking77
    python -m benchmarks.discovery --data FOLDER stable emerging scale

Prints a line of JSON for each measurement. `compare` needs BERTopic: pip install ".[bench]"
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score

from benchmarks.datasets import Row, as_lines, load
from benchmarks.processes import Run, measured, tagwell
from tagwell_trainers.discovery.methods.registry import METHODS

VARIANTS = [*METHODS, "no-lda", "known-number", "bertopic"]
LEFT_OUT = 10


def write(path: Path, rows: list[Row], fields: tuple[str, ...] = ("title", "text")) -> Path:
    path.write_text(as_lines([{k: row[k] for k in fields if k in row} for row in rows]))
    return path


def discover(home: Path, rows: list[Row], out: str, *options: object) -> tuple[Run, list[str]]:
    """Names change no figure here, so only the method that needs the LLM is given it."""
    llm = [] if "labels" in options else ["--no-llm"]
    file = write(home / "rows.jsonl", rows)
    run = tagwell(home, "discover", file, "--out", home / out, *llm, *options)
    with (home / out / "assignments.jsonl").open() as lines:
        return run, [json.loads(line)["topic"] or "" for line in lines]


def compare(options: argparse.Namespace, name: str, home: Path) -> Iterator[Row]:
    rows = load(options.data, f"{name}/train")
    truth = [row["label"] for row in rows]
    for variant in options.methods:
        settings = {"lda_weight": 0} if variant == "no-lda" else {}
        (home / "tagwell.yaml").write_text(yaml.safe_dump({"discovery": settings}))
        if variant == "bertopic":
            file = write(home / "rows.jsonl", rows)
            run = measured([sys.executable, "-m", "benchmarks.bertopic_peer", file])
            topics, scores = run.lines[0], {}
        else:
            flags = {"no-lda": [], "known-number": ["--topics", len(set(truth))]}
            run, topics = discover(home, rows, "run", *flags.get(variant, ["--method", variant]))
            scores = run.lines[0]["scores"]
        yield {
            "method": variant,
            "ami": round(adjusted_mutual_info_score(truth, topics), 3),
            "topics": len(set(topics) - {""}),
            "outliers": round(topics.count("") / len(topics), 3),
            **scores,
            **cost(run),
        }


def stable(options: argparse.Namespace, name: str, home: Path) -> Iterator[Row]:
    """Also distils the first run, and scores that on the rows which only the second run had."""
    rows = shuffled(load(options.data, f"{name}/train"))
    old = rows[: round(len(rows) / 1.1)]
    _, before = discover(home, old, "first")
    run, after = discover(home, rows, "second", "--previous", home / "first")
    second = json.loads((home / "second/topics.json").read_text())
    kept = [was == now for was, now in zip(before, after, strict=False) if was]

    accepted = tagwell(home, "taxonomy", "accept", "--from", home / "first")
    unseen = write(home / "unseen.jsonl", rows[len(old) :])
    found = tagwell(home, "predict", "topics", unseen).lines
    confidences = [{x["id"]: x["confidence"] for x in line["candidates"]} for line in found]
    truth = after[len(old) :]
    areas = [
        roc_auc_score([x == topic for x in truth], [row.get(topic, 0) for row in confidences])
        for topic in set(truth) & set(before) - {""}
    ]
    yield {
        "kept": round(sum(kept) / len(kept), 4),
        "ami": round(adjusted_mutual_info_score([row["label"] for row in rows], after), 3),
        **Counter(topic["status"] + "_topics" for topic in second["topics"]),
        "splits": len(second["splits"]),
        "merges": len(second["merges"]),
        "distilled_auc": round(sum(areas) / len(areas), 3),
        "distil_seconds": round(accepted.seconds),
        **cost(run),
    }


def emerging(options: argparse.Namespace, name: str, home: Path) -> Iterator[Row]:
    """Trains without some labels, and looks for them in the test split, where all are present."""
    train, test = (load(options.data, f"{name}/{split}") for split in ("train", "test"))
    for seed in range(options.draws):
        hidden = set(random.Random(seed).sample(sorted({x["label"] for x in train}), LEFT_OUT))
        seen = [row for row in train if row["label"] not in hidden]
        task, file = f"draw{seed}", write(home / "train.jsonl", seen, ("text", "label"))
        tagwell(home, "train", task, file, "--method", "fast")
        run, topics = discover(home, test, "run", "--task", task, "--abstained")
        found = set()
        for topic in set(topics) - {""}:
            labels = Counter(x["label"] for x, y in zip(test, topics, strict=True) if y == topic)
            found |= {x for x in hidden if labels[x] > labels.total() / 2}
        summary = run.lines[0]
        yield {"found": len(found), "proposals": summary["topics"], "unsure": summary["documents"]}


def scale(options: argparse.Namespace, name: str, home: Path) -> Iterator[Row]:
    """Past the set's size, a row is a text of the set with some words of another."""
    rows, rng = shuffled(load(options.data, f"{name}/train")), random.Random(0)
    for size in options.sizes:
        pairs = (rng.sample(rows, 2) for _ in range(size - len(rows)))
        more = [{"text": f"{a['text']} {b['text'][-30:]}"} for a, b in pairs]
        yield {"documents": size, **cost(discover(home, rows[:size] + more, "run")[0])}


def shuffled(rows: list[Row]) -> list[Row]:
    return random.Random(0).sample(rows, len(rows))


def cost(run: Run) -> Row:
    figures = {"seconds": run.seconds, "cpu_seconds": run.cpu_seconds, "gb": run.peak_gb}
    return {name: round(figure, 1) for name, figure in figures.items()}


def main() -> None:
    measures = {x.__name__: x for x in (compare, stable, emerging, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--sets", nargs="+", default=["banking77"])
    parser.add_argument("--methods", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--draws", type=int, default=3, help="of the labels to leave out")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000, 250_000])
    options = parser.parse_args()
    for measure in options.measures:
        for name in options.sets:
            with tempfile.TemporaryDirectory() as home:
                for line in measures[measure](options, name, Path(home)):
                    print(json.dumps({"measure": measure, "data": name, **line}), flush=True)


if __name__ == "__main__":
    main()

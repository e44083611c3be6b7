"""Compares labels that `tagwell suggest` chose with random ones, and with SetFit on twice as many.

    python -m benchmarks.suggestions --data FOLDER banking77 --labels 300

The train split is the unlabelled file, and its labels stand in for a person's. Each run goes
through the commands, starts from the zero-shot model, and prints a line of JSON with its scores on
the test split.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.datasets import Row, as_lines, load
from benchmarks.processes import measured, tagwell
from benchmarks.setfit_peer import ITERATIONS

TEMPLATES = {
    "banking77": "{text}",
    "topics_intl": "{text}",
    "bbc": "{title}\n{text}",
    "companies": "{name}\n{one_liner}\n{tags}\n{description}",
}
RUNS = ("suggested", "random", "setfit")


def labelled_rows(options: argparse.Namespace, split: str) -> list[Row]:
    return [row for row in load(options.data, f"{options.name}/{split}") if row["label"]]


def write_rows(path: Path, rows: list[Row]) -> Path:
    path.write_text(as_lines(rows))
    return path


def create_task(options: argparse.Namespace, home: Path) -> None:
    taxonomy = options.data.resolve() / options.name / "taxonomy.json"
    (home / "labels.json").write_bytes(taxonomy.read_bytes())
    task = {"taxonomy": "labels.json", "template": TEMPLATES[options.name]}
    (home / "tagwell.yaml").write_text(yaml.safe_dump({"tasks": {options.name: task}}))


def train(options: argparse.Namespace, home: Path, rows: list[Row]) -> None:
    file = write_rows(home / "labelled.jsonl", rows)
    tagwell(home, "train", options.name, file, "--add", "--method", options.method)


def score(options: argparse.Namespace, home: Path) -> Row:
    """Score the live model. Its accuracy is that of the likeliest label."""
    rows = labelled_rows(options, "test")
    tags = tagwell(home, "predict", options.name, write_rows(home / "test.jsonl", rows)).lines
    pairs = [(row["label"], tag) for row, tag in zip(rows, tags, strict=True)]
    right = sum(tag["candidates"][0]["id"] == label for label, tag in pairs if tag["candidates"])
    accepted = [
        tag["labels"][0]["id"] == label for label, tag in pairs if tag["decision"] == "accepted"
    ]
    return {
        "model": tags[0]["model"],
        "accuracy": round(right / len(rows), 4),
        "accepted": round(len(accepted) / len(rows), 4),
        "precision": round(sum(accepted) / len(accepted), 4) if accepted else None,
    }


def run_suggested(options: argparse.Namespace, home: Path) -> Row:
    rows = labelled_rows(options, "train")
    hidden = [row | {"row": number, "label": None} for number, row in enumerate(rows)]
    file = write_rows(home / "unlabelled.jsonl", hidden)
    create_task(options, home)
    if options.adapt:
        tagwell(home, "adapt", options.name, file)
    count = options.labels // options.rounds
    labelled: list[Row] = []
    for _ in range(options.rounds):
        run = tagwell(home, "suggest", options.name, file, "-n", count, "--json")
        labelled += [row | {"label": rows[int(row["row"])]["label"]} for row in run.lines]
        train(options, home, labelled)
    return {
        "labels": len(labelled),
        **score(options, home),
        "suggest_cpu_seconds": round(run.cpu_seconds),
        "suggest_gb": round(run.peak_gb, 1),
    }


def random_rows(options: argparse.Namespace, count: int) -> list[Row]:
    return random.Random(options.seed).sample(labelled_rows(options, "train"), count)


def run_random(options: argparse.Namespace, home: Path) -> Row:
    create_task(options, home)
    train(options, home, random_rows(options, options.labels))
    return {"labels": options.labels, **score(options, home)}


def run_setfit(options: argparse.Namespace, home: Path) -> Row:
    def write(name: str, rows: list[Row]) -> Path:
        template = TEMPLATES[options.name]
        return write_rows(home / name, [row | {"text": template.format(**row)} for row in rows])

    files = [
        write("train.jsonl", random_rows(options, 2 * options.labels)),
        write("test.jsonl", labelled_rows(options, "test")),
    ]
    command = [sys.executable, "-m", "benchmarks.setfit_peer", *files]
    run = measured([*command, "--iterations", options.setfit_iterations])
    return {"labels": 2 * options.labels, **run.lines[0], "cpu_seconds": round(run.cpu_seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("name", choices=TEMPLATES)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--labels", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=1, help="of suggesting and training")
    parser.add_argument("--adapt", action="store_true", help="adapt before suggesting")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seed", type=int, default=0, help="of the random rows")
    parser.add_argument("--setfit-iterations", type=int, default=ITERATIONS)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    options = parser.parse_args()
    runners = {"suggested": run_suggested, "random": run_random, "setfit": run_setfit}
    for name in options.runs:
        with tempfile.TemporaryDirectory() as home:
            line = {"data": options.name, "run": name, **runners[name](options, Path(home))}
            print(as_lines([line]), end="", flush=True)


if __name__ == "__main__":
    main()

"""Runs `tagwell discover` on the train splits, whose labels it never sees, and scores the topics.

    python -m benchmarks.discovery --data FOLDER compare --sets bbc banking77 mixture
    python -m benchmarks.discovery --data FOLDER stable accept emerging scale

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
from statistics import fmean

import yaml
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.datasets import Row, as_lines, load
from benchmarks.processes import Run, measured, tagwell
from tagwell_trainers.discovery.methods.registry import METHODS

VARIANTS = [*METHODS, "no-lda", "known-number", "bertopic"]
LEFT_OUT = 10
MIXTURE_SIZE = 6000
PAGES_CHECKED = 300


def corpus(folder: Path, name: str) -> list[Row]:
    """Return a train split, or the mixture: 28 subjects of unequal size, many of them related."""
    if name != "mixture":
        return load(folder, f"{name}/train")
    rows = load(folder, "bbc/train")
    wires = [x for x in load(folder, "reuters/train") if len(x["labels"]) == 1 and x["text"]]
    for label, _ in Counter(x["labels"][0] for x in wires).most_common(10):
        rows += [{**x, "label": label} for x in wires if x["labels"] == [label]][:300]
    questions = load(folder, "banking77/train")
    intents = sorted({x["label"] for x in questions})[::16]
    rows += [x for x in questions if x["label"] in intents]
    labelled = [x for x in shuffled(load(folder, "companies/train")) if x["group"]]
    companies = labelled[: MIXTURE_SIZE - len(rows)]
    return rows + [
        {"title": x["one_liner"], "text": x["description"], "label": x["group"]} for x in companies
    ]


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
    rows = corpus(options.data, name)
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
            "largest": largest_share(topics),
            "outliers": round(topics.count("") / len(topics), 3),
            **scores,
            **cost(run),
        }


def stable(options: argparse.Namespace, name: str, home: Path) -> Iterator[Row]:
    """Continues from a run on 9% fewer rows. `compare` gives the AMI of a fresh run."""
    rows = shuffled(corpus(options.data, name))
    _, before = discover(home, rows[: round(len(rows) / 1.1)], "first")
    run, after = discover(home, rows, "second", "--previous", home / "first")
    second = json.loads((home / "second/topics.json").read_text())
    kept = [was == now for was, now in zip(before, after, strict=False) if was]
    yield {
        "kept": round(sum(kept) / len(kept), 4),
        "ami": round(adjusted_mutual_info_score([row["label"] for row in rows], after), 3),
        "largest": largest_share(after),
        **Counter(topic["status"] + "_topics" for topic in second["topics"]),
        "splits": len(second["splits"]),
        "merges": len(second["merges"]),
        **cost(run),
    }


def accept(options: argparse.Namespace, name: str, home: Path) -> Iterator[Row]:
    """Adds the largest new topic to the starter topics, and then all the others."""
    rows = shuffled(corpus(options.data, name))
    _, topics = discover(home, rows, "run")
    proposals = tagwell(home, "taxonomy", "proposals", "--json").lines
    topic = max(proposals, key=lambda proposal: proposal["records"])["topic"]
    pages = write(home / "pages.jsonl", rows[:PAGES_CHECKED])

    def predict() -> list[set[str]]:
        tags = tagwell(home, "predict", "topics", pages).lines
        return [{label["id"] for label in tag["labels"]} for tag in tags]

    before = predict()
    one = tagwell(home, "taxonomy", "accept", topic)
    checked = list(zip(topics, before, predict(), strict=False))
    rest = tagwell(home, "taxonomy", "accept")
    scores = [*one.lines[0]["added"].values(), *rest.lines[0]["added"].values()]
    yield {
        "get_it": round(fmean(topic in now for own, _, now in checked if own == topic), 3),
        "unchanged": round(fmean(was == now for own, was, now in checked if own != topic), 3),
        "one": cost(one),
        "rest": cost(rest),
        "added": len(scores),
        "refused": rest.lines[0]["refused"],
        "min_recall": min(x["recall"] for x in scores),
        "max_false_positive_rate": max(x["false_positive_rate"] for x in scores),
        "mean_held_out_f1": round(fmean(x["held_out_f1"] for x in scores), 3),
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
    rows, rng = shuffled(corpus(options.data, name)), random.Random(0)
    for size in options.sizes:
        pairs = (rng.sample(rows, 2) for _ in range(size - len(rows)))
        more = [{"text": f"{a['text']} {b['text'][-30:]}"} for a, b in pairs]
        yield {"documents": size, **cost(discover(home, rows[:size] + more, "run")[0])}


def largest_share(topics: list[str]) -> float:
    return round(max(Counter(topics).values()) / len(topics), 3)


def shuffled(rows: list[Row]) -> list[Row]:
    return random.Random(0).sample(rows, len(rows))


def cost(run: Run) -> Row:
    figures = {"seconds": run.seconds, "cpu_seconds": run.cpu_seconds, "gb": run.peak_gb}
    return {name: round(figure, 1) for name, figure in figures.items()}


def main() -> None:
    measures = {x.__name__: x for x in (compare, stable, accept, emerging, scale)}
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

"""Projection beside naive Bayes and look-alike fusion, and its memory with a million users.

    python -m benchmarks.projection --data FOLDER quality memory

`quality` splits a panel's users in two and shares half of its items. The targets are the ten
commonest of the other items. Seed 0 was used to choose the model, so it is left out.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from sklearn.naive_bayes import BernoulliNB

from benchmarks.datasets import Row, as_lines, load
from benchmarks.measuring import main
from benchmarks.processes import tagwell
from tagwell_trainers.projection.features import common_features
from tagwell_trainers.projection.panel import Panel
from tagwell_trainers.projection.validation import fuse, project, scores

SETS = ("audience", "audience_survey")
SEEDS, TARGETS, MILLION = (1, 2, 3), 10, 1_000_000


def naive_bayes(source, members, _, others):
    return BernoulliNB().fit(source, members).predict_proba(others)[:, 1]


def panel(rows: list[Row], items: set[str]) -> Panel:
    return Panel.of((x["user"], items.intersection(x["items"]), 1) for x in rows)


def quality(data: Path, seeds: tuple[int, ...] = SEEDS) -> Iterator[Row]:
    for name in SETS:
        rows = load(data, f"{name}/panel")
        items = sorted({item for row in rows for item in row["items"]})
        found = {method: [] for method in (project, naive_bayes, fuse)}
        for rng in map(np.random.default_rng, seeds):
            halves = [[rows[n] for n in x] for x in np.array_split(rng.permutation(len(rows)), 2)]
            shared = set(rng.permutation(items)[: len(items) // 2].tolist())
            common = common_features(*(panel(x, shared) for x in halves), None)
            source, truth = (panel(x, set(items) - shared) for x in halves)
            counts = dict(zip(source.items, source.counts(), strict=True))
            for target in sorted(counts, key=lambda x: (-counts[x], x))[:TARGETS]:
                known = common.source, source.having(target), source.weights
                for method, figures in found.items():
                    probabilities = method(*known, common.destination)
                    result = scores(truth.having(target), probabilities, truth.weights)
                    figures.append(msgspec.structs.astuple(result))
        for method, figures in found.items():
            means = zip(("auc", "calibration", "size"), np.mean(figures, axis=0), strict=True)
            yield {"data": name, "method": method.__name__, **{k: round(x, 4) for k, x in means}}


def memory(data: Path) -> Iterator[Row]:
    """Each destination user has the items of a survey respondent, less a random tenth."""
    rows, rng = load(data, "audience_survey/panel"), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        source, destination = Path(folder) / "source.jsonl", Path(folder) / "destination.jsonl"
        source.write_text(as_lines(rows))
        with destination.open("w") as file:
            for user in range(MILLION):
                own = rows[user % len(rows)]["items"]
                kept = (x for x, y in zip(own, rng.random(len(own)), strict=True) if y > 0.1)
                items = [x for x in kept if x != "music:rock"]
                file.write(json.dumps({"user": f"user-{user}", "items": items}) + "\n")
        run = tagwell(Path(folder), "project", source, destination, "--target", "music:rock")
    yield {"users": len(run.lines), "gb": round(run.peak_gb, 2), "seconds": round(run.seconds)}


if __name__ == "__main__":
    main(__doc__, quality, memory)

"""Ratios with their spread, and the home folder whose models every measure uses."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.datasets import Row, as_lines, load
from benchmarks.processes import tagwell
from benchmarks.tagging import inputs
from tagwell.config.home import Home
from tagwell.services.bootstrap_models import ensure_model
from tagwell_models.interface import ENTITIES

ROUNDS = 3
HOME = Path(".bench").resolve()
"""Kept between runs, since distilling takes five minutes."""


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> Row:
    """Of figures that were measured in turn, a pair in each round."""
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return {
        "ratio": round(statistics.median(ratios), 2),
        "spread": [round(min(ratios), 2), round(max(ratios), 2)],
        "figures": [round(statistics.median(x), 2) for x in (ours, theirs)],
    }


def distilled_home(data: Path) -> Home:
    """Return a home whose students of topics and entities have read the train split of `bbc`."""
    home = Home.open(HOME)
    texts = HOME / "texts.jsonl"
    texts.write_text(as_lines(inputs(load(data, "bbc/train"), "title", "text")))
    for name in ("topics", ENTITIES):
        ensure_model(home, name)
    if not home.registry.live("topics").config.adapted:
        tagwell(HOME, "adapt", "topics", texts)
    if not home.registry.live(ENTITIES).config.student:
        [run] = tagwell(HOME, "train", ENTITIES, texts).lines
        assert run["outcome"] == "promoted", run["reason"]
    return home

"""Ratios with their spread, and the home folder whose models every measure uses."""

import random
import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.datasets import Row, as_lines, load
from benchmarks.processes import tagwell
from tagwell.config.home import Home
from tagwell.services.bootstrap_models import ensure_model
from tagwell_models.interface import ENTITIES

ROUNDS = 3
HOME = Path(".bench").resolve()
"""Kept between runs, since distilling takes ten minutes."""


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> Row:
    """Of figures that were measured in turn, a pair in each round."""
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return {
        "ratio": round(statistics.median(ratios), 2),
        "spread": [round(min(ratios), 2), round(max(ratios), 2)],
        "figures": [round(statistics.median(x), 2) for x in (ours, theirs)],
    }


def distilled_home(data: Path) -> Home:
    """Its entity student has read train splits of news and companies, and nothing of `ner`."""
    home = Home.open(HOME)
    if not (live := home.registry.live(ENTITIES)) or not live.config.student:
        rng = random.Random(0)
        pages = load(data, "bbc/train") + rng.sample(load(data, "reuters/train"), 600)
        rows = [{"title": x["title"], "text": x["text"]} for x in pages]
        firms = rng.sample(load(data, "companies/train"), 1100)
        rows += [{"description": x["description"]} for x in firms]
        (HOME / "texts.jsonl").write_text(as_lines(rows))
        [run] = tagwell(HOME, "train", ENTITIES, HOME / "texts.jsonl").lines
        assert run["outcome"] == "promoted", run["reason"]
    ensure_model(home, ENTITIES)
    return home

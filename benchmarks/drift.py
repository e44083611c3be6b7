"""How soon drift is caught, and how often steady sites raise an alert, beside Evidently.

    python -m benchmarks.drift --data FOLDER subject wall steady dated
    python -m benchmarks.drift --data FOLDER kafka

`kafka` sends whole pages through a real broker and worker. The others tag each page once with the
starter `topics` model, and then run the drift stage alone, on a clock of their own.
Prints a line of JSON for each. Evidently comes with: pip install ".[bench]"
"""

import argparse
import asyncio
import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
from more_itertools import chunked
from msgspec.structs import replace

from benchmarks.datasets import Row, load
from benchmarks.evidently_peer import flags
from tagwell.config.home import Home
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell_streams.messages import Observation, Observations, Series
from tagwell_streams.settings import DriftSettings
from tagwell_streams.stages.drift.history import BLOCK_SIZE
from tagwell_streams.stages.drift.stage import DriftStage
from tagwell_streams.stages.tagging.drift_samples import observe
from tests.stack import Broker, Stack
from tests.streams.fakes import NOW, Partition

BEFORE, AFTER, REPLACED, TRIALS = 600, 1000, 0.2, 20
SITES, DAYS, BUSIEST = 800, 30, 2000
REUTERS = 2000
PEER_WINDOWS = 150
WALL = (
    "Your privacy matters to us. We and our {} partners keep cookies on your device to measure "
    "visits and to choose the adverts that you see. Choose Accept to agree, or Settings to decide "
    "for each purpose. You can change your mind at any time from the link at the foot of a page."
)


class Pages:
    def __init__(self, data: Path, home: Home) -> None:
        self._home = home
        self.bbc = load(data, "bbc/train") + load(data, "bbc/test")
        self.reuters = load(data, "reuters/train")[:REUTERS]
        self.walls = [x | {"text": WALL.format(n)} for n, x in enumerate(self.bbc[:200])]
        self.seen: Callable[[str], list[Observation]] = cache(self._observe)

    def _observe(self, name: str) -> list[Observation]:
        texts = [self._home.task("topics").render(row) or "" for row in getattr(self, name)]

        async def tag():
            models = OnDemandModels(self._home)
            return await models.infer(await models.live("topics"), texts)

        pairs = enumerate(zip(texts, asyncio.run(tag()), strict=True))
        return [observe(f"{name}/{n}", text, found, page=True) for n, (text, found) in pairs]


class Judge:
    def __init__(self) -> None:
        self._partition, self._numbers = Partition(DriftStage(DriftSettings())), count(1)

    def __call__(self, sites: dict[str, list[Observation]], hours: float = 0) -> list[Row]:
        series = tuple((Series("topics", site), seen) for site, seen in sites.items())
        message = Observations("drift", "partition", next(self._numbers), series)
        asyncio.run(self._partition.run(message, now=NOW + timedelta(hours=hours)))
        return self._partition.published("events.drift")


def mixed(usual: list, other: list, seed: int) -> tuple[list, list]:
    rng = random.Random(seed)
    usual, other = (iter(rng.sample(rows, len(rows))) for rows in (usual, other))
    before = [next(usual) for _ in range(BEFORE)]
    return before, [next(other if rng.random() < REPLACED else usual) for _ in range(AFTER)]


def first_alert(send: Callable[[list], list[Row]], before: list, after: list) -> Row:
    false = len(send(before))
    for n, some in enumerate(chunked(after, BLOCK_SIZE // 2), 1):
        if events := send(some):
            return {"after": n * BLOCK_SIZE // 2, "cause": events[0]["cause"], "false": false}
    return {"after": None, "cause": None, "false": false}


def summary(trials: list[tuple[list, list]], others: dict[str, list]) -> Row:
    found, peer = [], []
    for before, after in trials:
        (judge := Judge())(others)
        found.append(first_alert(lambda x, judge=judge: judge({"site": x}), before, after))
        windows = enumerate(chunked(after, BLOCK_SIZE), 1)
        peer.append(next((n * BLOCK_SIZE for n, x in windows if flags(before, x)), None))
    return {
        "after": sorted(x["after"] for x in found if x["after"]),
        "of": len(trials),
        "causes": sorted({x["cause"] for x in found} - {None}),
        "false": sum(x["false"] for x in found),
        "evidently_after": sorted(filter(None, peer)),
    }


def subject(pages: Pages) -> Row:
    return summary([mixed(pages.seen("bbc"), pages.seen("reuters"), x) for x in range(TRIALS)], {})


def wall(pages: Pages) -> Row:
    rng, bbc = random.Random(0), pages.seen("bbc")
    trials = [
        (rng.sample(bbc, rng.randrange(100, 600)), pages.seen("walls")) for _ in range(TRIALS)
    ]
    return summary(trials, {f"other{n}": rng.sample(bbc, 100) for n in range(30)})


def steady(pages: Pages) -> Row:
    """A site's size follows Zipf's law, and it draws real pages by a mix of sections of its own."""
    rng, keys = np.random.default_rng(0), count()
    seen = pages.seen("bbc") + pages.seen("reuters")
    sections = [x["label"] for x in pages.bbc] + ["reuters"] * len(pages.reuters)
    _, section, sizes = np.unique(sections, return_inverse=True, return_counts=True)
    mixes = (rng.dirichlet([0.5] * len(sizes), SITES) / sizes)[:, section]
    judge, events, drawn = Judge(), [], defaultdict(list)

    def draw(site: int) -> Iterator[Observation]:
        number = rng.poisson(BUSIEST / (site + 1) / 24)
        for row in rng.choice(len(seen), number, p=mixes[site]) if number else ():
            drawn[site].append(row)
            # Each stands for a different page, so it is no copy of another.
            yield replace(seen[row], key=str(key := next(keys)), likeness=key)

    for hour in range(24 * DAYS):
        events += judge({str(x): some for x in range(SITES) if (some := list(draw(x)))}, hour)
    windows = [
        (x, end) for x in drawn for end in range(2 * BLOCK_SIZE, len(drawn[x]) + 1, BLOCK_SIZE)
    ]
    flagged = 0
    for site, end in random.Random(0).sample(windows, PEER_WINDOWS):
        rows = [seen[row] for row in drawn[site][max(0, end - BLOCK_SIZE - BEFORE) : end]]
        flagged += flags(rows[:-BLOCK_SIZE], rows[-BLOCK_SIZE:])
    return {
        "pages": next(keys),
        "windows": len(windows),
        "alerts": [(x["site"], x["cause"], x["signals"]) for x in events],
        "alerts_a_week": round(len(events) * 7 / DAYS, 2),
        "evidently_flagged": f"{flagged} of {PEER_WINDOWS}",
        "evidently_a_week": round(flagged / PEER_WINDOWS * len(windows) * 7 / DAYS),
    }


def dated(pages: Pages) -> Row:
    """Real news in the order in which it appeared, which is never quite steady."""
    events = Judge()({"site": pages.seen("reuters")})
    return {"pages": REUTERS, "alerts": [(x["cause"], x["signals"]) for x in events]}


def kafka(pages: Pages) -> Row:
    keys, told = count(), set()
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Stack(Path(folder) / "home", broker) as stack,
    ):

        def send(rows: list[Row]) -> list[Row]:
            fields = ({"title": x["title"], "text": x["text"] or x["title"]} for x in rows)
            stack.send("pages", *(x | {"url": f"https://a.example/{next(keys)}"} for x in fields))
            stack.settle(3600)
            events = [x for x in stack.events("events.drift") if x["id"] not in told]
            told.update(x["id"] for x in events)
            return events

        stack.serve(), stack.start("worker")
        new_subject = first_alert(send, *mixed(pages.bbc, pages.reuters, 0))
        return {"subject": new_subject, "wall": first_alert(send, [], pages.walls)}


def main() -> None:
    measures = {x.__name__: x for x in (subject, wall, steady, dated, kafka)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        pages = Pages(options.data, Home.open(Path(home)))
        for name in options.measures:
            print(json.dumps({"measure": name, **measures[name](pages)}), flush=True)


if __name__ == "__main__":
    main()

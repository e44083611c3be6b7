"""Compares the CPU time that a page view takes in the embedded worker with another checkout's.

    python -m benchmarks.view_cost OTHER_CHECKOUT

The two take turns, each in a process of its own. No model runs, since the pages are tagged already.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, cast

from crawlerdetect import CrawlerDetect

from tagwell_models.results import ScoredLabel, Tag
from tagwell_streams.events import ViewedPage
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Output
from tagwell_streams.messages import PageChange
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.worker import run_embedded
from tagwell_streams.settings import AudienceSettings, DriftSettings, StreamSettings
from tagwell_streams.stages.pipeline import stages
from tagwell_streams.topics import STAGE_INPUTS

PAGES = 300
VIEWS = 6_000
ACTIVE_VISITORS = 500
VIEWS_A_VISITOR = 5
ROUNDS = 5
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36"
TRAFFIC = ("anonymous", "a tenth logged in", "all with consent")


def views(traffic: str) -> Iterator[dict[str, Any]]:
    """The n-th page is read 1/n as often as the first. Visitors come, read a few and go."""
    rng = random.Random(0)
    pages = rng.choices(range(PAGES), [1 / n for n in range(1, PAGES + 1)], k=VIEWS)
    visitors = list(range(ACTIVE_VISITORS))
    for number, page in enumerate(pages):
        seat = rng.randrange(ACTIVE_VISITORS)
        visitor = visitors[seat]
        view = {"id": number, "url": _url(page), "visitor": f"v{visitor}", "user_agent": AGENT}
        if traffic == "a tenth logged in" and visitor % 10 == 0:
            view["user_id"] = f"u{visitor}"
        if traffic == "all with consent":
            view["consent"] = {"analytics": True, "marketing": True}
        yield view
        if rng.random() < 1 / VIEWS_A_VISITOR:
            visitors[seat] = ACTIVE_VISITORS + number


async def cpu_seconds(path: Path, traffic: str) -> float:
    """Return the CPU time in which intake and the stages finish all the views."""
    no_models = cast("Any", SimpleNamespace(on_gpu=False))
    intake = Intake({}, StreamSettings(), no_models)
    pipeline = stages({}, StreamSettings(), DriftSettings(), AudienceSettings(), no_models)
    with closing(Database(path)) as log:
        await log.append([_tagged_page(number) for number in range(PAGES)])
        await log.append(
            [Output("page-views", None, json.dumps(x).encode()) for x in views(traffic)]
        )
        started = time.process_time()
        async with asyncio.TaskGroup() as group:
            worker = group.create_task(run_embedded(path, intake, pipeline))
            for stream in ("page-views", *STAGE_INPUTS, *STAGE_INPUTS):
                await log.handled(stream)
            seconds = time.process_time() - started
            worker.cancel()
        assert (await log.backlog("page-views.enriched")).written == VIEWS
    return seconds


def _url(number: int) -> str:
    return f"https://site-{number % 20}.example/news/2026/the-story-with-the-number-{number}"


def _tagged_page(number: int) -> Output:
    labels = tuple(ScoredLabel(f"topic-{number % n}", "A topic", 0.9) for n in (7, 11))
    tags = {"topics": Tag("accepted", False, "topics@1", "taxonomy", labels)}
    page = ViewedPage(_url(number), 1, "A story", None, tags, ())
    return PageChange(_url(number), 1, page).to("page-views")


def _measure(checkout: Path) -> dict[str, float]:
    """Run this file on a checkout's packages."""
    packages = os.pathsep.join(str(checkout / name) for name in ("core", "models", "streams"))
    environment = os.environ | {"PYTHONPATH": packages}
    output = subprocess.check_output([sys.executable, "-P", __file__], env=environment)
    return dict(json.loads(output))


def main() -> None:
    if len(sys.argv) == 1:
        # The first call compiles a large pattern.
        CrawlerDetect().is_crawler(AGENT)
        with TemporaryDirectory() as folder:
            seconds = {x: asyncio.run(cpu_seconds(Path(folder, f"{x}.db"), x)) for x in TRAFFIC}
        print(json.dumps(seconds))
        return
    here = Path(__file__).parents[1]
    rounds = [(_measure(here), _measure(Path(sys.argv[1]))) for _ in range(ROUNDS)]
    for traffic in TRAFFIC:
        row = {
            "traffic": traffic,
            "microseconds a view": round(median(x[traffic] for x, _ in rounds) / VIEWS * 1e6),
            "views a CPU second, to the other's": sorted(
                round(other[traffic] / ours[traffic], 2) for ours, other in rounds
            ),
        }
        print(json.dumps(row))


if __name__ == "__main__":
    main()

"""A worker's peak memory when the parked views of one unknown page are all released at once."""

import argparse
import json
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.datasets import Row
from tagwell_streams.events import Entity, ViewedPage
from tagwell_streams.log import Log
from tagwell_streams.messages import PageChange
from tests.stack import Broker, Stack, stopped, wait_for

URL = "https://news.example/story"
ENTITIES = 40
"""Every view repeats them."""
TIMEOUT_SECONDS = 120


def flood(folder: Path, broker: Broker | None, views: int, release: str) -> Row:
    wait = TIMEOUT_SECONDS if release == "timeout" else 3600
    with Stack(folder, broker, streams={"page_wait_seconds": wait}) as stack:
        rows = ({"id": n, "url": URL, "visitor": f"visitor-{n // 5}"} for n in range(views))
        stack.send("page-views", *rows)
        worker = stack.start("worker")
        stack.settle(600)
        assert not stack.events("page-views.enriched"), "some views left before all were parked"
        if release == "page":
            stack.on_log(lambda log: log.append([_page().to("page-views")]))
        else:
            # After such a pause, every view is due in the same batch.
            with stopped(worker):
                time.sleep(wait)
        wait_for(lambda: stack.on_log(_published), 600)
        stack.settle(600)
        peak = Path(f"/proc/{worker.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        keys = stack.on_log(partial(_count_keys, with_page=release == "page"))
        return {
            "runtime": "kafka" if broker else "embedded",
            "release": release,
            "events": keys.total(),
            "distinct": len(keys),
            "worker_peak_mb": round(int(peak) * 1024 / 1e6),
        }


def _page() -> PageChange:
    entities = tuple(
        Entity(f"name:company-{n}", f"Company number {n}", "ORG", False) for n in range(ENTITIES)
    )
    return PageChange(URL, 1, ViewedPage(URL, 1, "A story that everyone reads", None, {}, entities))


async def _published(log: Log) -> int:
    return (await log.backlog("page-views.enriched")).written


async def _count_keys(log: Log, with_page: bool) -> Counter[str]:
    keys: Counter[str] = Counter()
    async for message in log.read("page-views.enriched"):
        event = json.loads(message.value or b"")
        assert bool(event["page"]) == with_page
        keys[event["key"]] += 1
    return keys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=100_000)
    parser.add_argument("--kafka", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Broker(folder / "kafka")) if options.kafka else None
        for release in ("page", "timeout"):
            print(json.dumps(flood(folder / release, broker, options.views, release)), flush=True)


if __name__ == "__main__":
    main()

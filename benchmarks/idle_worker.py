"""The CPU time of a worker on Kafka that has nothing to do."""

import argparse
import json
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import psutil

from benchmarks.datasets import Row
from tagwell_core.store.s3 import S3Store
from tagwell_streams.settings import KafkaSettings
from tests.seaweed import BUCKET, seaweed
from tests.stack import Broker, Stack

SESSION_SECONDS = KafkaSettings().session_timeout_seconds
SETTLING_SECONDS = 30
"""A worker slows its requests only once its streams have been quiet for a while."""
PAGE = {"url": "https://news.example/story", "text": "Card payments grew in Lagos last year."}


def measure(stack: Stack, minutes: float) -> Row:
    """Start a worker, give it something to do, and then measure it at rest."""
    stack.serve()
    worker = psutil.Process(stack.start("worker").pid)
    stack.send("pages", PAGE)
    stack.send("page-views", {"url": PAGE["url"], "visitor": "ada"})
    stack.settle(600)
    time.sleep(SETTLING_SECONDS)
    before = _cpu_seconds(worker)
    time.sleep(60 * minutes)
    used = _cpu_seconds(worker) - before
    return {"cpu_seconds_a_minute": round(used / minutes, 2), "load": round(os.getloadavg()[0], 1)}


def _cpu_seconds(process: psutil.Process) -> float:
    times = [each.cpu_times() for each in (process, *process.children(recursive=True))]
    return float(sum(each.user + each.system for each in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--s3", action="store_true", help="keep the store on SeaweedFS")
    options = parser.parse_args()
    with ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        broker = exits.enter_context(Broker(folder / "kafka"))
        if options.s3:
            exits.enter_context(patch.dict(os.environ, exits.enter_context(seaweed(folder / "s3"))))
        defaults = {"partitions": None, "session_timeout_seconds": SESSION_SECONDS}
        store = f"s3://{BUCKET}/idle" if options.s3 else None
        stack = exits.enter_context(Stack(folder / "home", broker, store=store, kafka=defaults))
        if isinstance(stack.home.store, S3Store):
            exits.callback(stack.home.store.close)
        print(json.dumps(measure(stack, options.minutes)))


if __name__ == "__main__":
    main()

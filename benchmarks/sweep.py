"""The latency of live registrations on a real broker, before and during a sweep of 50,000."""

import asyncio
import json
import random
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.datasets import Row, data_folder, load
from tagwell_streams.log import Log, Output
from tests.stack import Broker, Stack

RECORDS = 50_000
LIVE_A_SECOND = 15
IDLE_SECONDS = 90
TASK = {
    "stream": "registrations",
    "template": "{job_title}",
    "taxonomy": "taxonomies/job_title.yaml",
}
_numbers = count()


async def measure(log: Log, titles: list[str], done: Callable[[int, float], bool]) -> Row:
    """Sends titles at random moments, until `done(records swept, seconds)`."""
    sent: dict[bytes, float] = {}
    delays: list[float] = []
    swept: set[bytes | None] = set()

    async def read() -> None:
        async for message in log.read("registrations.enriched", last=0, follow=True):
            if message.key in sent:
                delays.append(time.monotonic() - sent.pop(message.key))
            elif message.key.startswith(b"old"):
                swept.add(message.key)

    async with asyncio.TaskGroup() as group:
        reading, rng = group.create_task(read()), random.Random(0)
        await asyncio.sleep(1)
        began = time.monotonic()
        while not done(len(swept), time.monotonic() - began):
            key = f"live{next(_numbers)}"
            value = json.dumps({"id": key, "job_title": rng.choice(titles)}).encode()
            sent[key.encode()] = time.monotonic()
            group.create_task(log.append([Output("registrations", None, value)]))
            await asyncio.sleep(rng.expovariate(LIVE_A_SECOND))
        while sent:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        reading.cancel()
    median, p99 = np.percentile(delays, [50, 99]) * 1000
    seconds = round(time.monotonic() - began)
    return {"live": len(delays), "p50_ms": round(median), "p99_ms": round(p99), "seconds": seconds}


def main() -> None:
    data = data_folder(__doc__)
    sets = "titles/train", "vacancies/train", "vacancies/test"
    stored = [row["text"] for name in sets for row in load(data, name)][:RECORDS]
    live = [row["text"] for row in load(data, "titles/test")]
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Stack(
            Path(folder) / "home", broker, kafka={"partitions": None}, tasks={"job_title": TASK}
        ) as stack,
    ):
        # Makes version 2 now, so that building it is not part of the measurement.
        stack.run("taxonomy", "rename", "marketing", "Marketing team", "--task", "job_title")
        stack.serve(), stack.start("worker")
        stack.send(
            "registrations", *({"id": f"old{n}", "job_title": x} for n, x in enumerate(stored))
        )
        stack.settle(3600)
        idle = stack.on_log(lambda log: measure(log, live, lambda _, past: past > IDLE_SECONDS))

        def rolled_back(swept: int, _: float) -> bool:
            if stack.home.registry.live("job_title").version == 2:
                stack.home.registry.rollback("job_title")
            return swept == len(stored)

        sweeping = stack.on_log(lambda log: measure(log, live, rolled_back))
    ratio = round(sweeping["p99_ms"] / idle["p99_ms"], 2)
    print(json.dumps({"idle": idle, "sweeping": sweeping, "p99_ratio": ratio}))


if __name__ == "__main__":
    main()

"""Rates and latency through a real broker. The broker and the sender share the cores."""

import asyncio
import random
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import msgspec
import numpy as np
from more_itertools import chunked, divide

from benchmarks.datasets import Row, load
from benchmarks.speed import traffic
from benchmarks.speed.figures import ROUNDS, ratio
from benchmarks.speed.traffic import encoded, rate, running
from tagwell.config.connections import remote_models
from tagwell.config.home import Home
from tagwell_models.interface import ENTITIES
from tagwell_streams.log import Log, Output
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tests.stack import Stack

COMPANIES = 600
RESENT = 10
VIEWS = 30_000
NEW_PAGES = 1500
LATENCY_SECONDS = 10
SENDS_A_SECOND = 100


def companies(data: Path) -> Iterator[Row]:
    fields = "id", "name", "description", "tags"
    rows = [{x: row[x] for x in fields} for row in load(data, "companies/train")]
    direct, changed, unchanged = [], [], []
    with running(data) as stack:
        stack.on_log(partial(rate, stream="companies", outputs=encoded("companies", rows[-50:])))
        for both in chunked(rows[: 2 * ROUNDS * COMPANIES], 2 * COMPANIES):
            # The server remembers what it has read, so each side gets companies of its own.
            some = both[::2]
            direct.append(asyncio.run(_fed_directly(stack.home, both[1::2])))
            for rates, times in ((changed, 1), (unchanged, RESENT)):
                outputs = encoded("companies", some) * times
                rates.append(stack.on_log(partial(rate, stream="companies", outputs=outputs)))
    yield {"of": "changed companies a second, to the server alone", **ratio(changed, direct)}
    yield {"of": "unchanged companies a second, to changed ones", **ratio(unchanged, changed)}


async def _fed_directly(home: Home, rows: Sequence[Row]) -> float:
    async with remote_models(home) as models:
        sector, entities = await models.live("sector"), await models.live(ENTITIES)
        began = time.monotonic()
        for some in chunked(rows, 400):
            await asyncio.gather(
                models.infer(sector, [home.task("sector").render(x) for x in some]),
                models.infer(entities, [x["description"] for x in some if x["description"]]),
            )
        return len(rows) / (time.monotonic() - began)


def views(data: Path) -> Iterator[Row]:
    ours, bare, idle, busy, made = [], [], [], [], traffic.views()
    with running(data) as stack:
        pages = encoded("pages", traffic.known_pages(data))
        stack.on_log(partial(rate, stream="pages", outputs=pages))
        for number in range(ROUNDS):
            outputs = encoded("page-views", list(islice(made, VIEWS)))
            ours.append(stack.on_log(partial(rate, stream="page-views", outputs=outputs)))
            bare.append(_bare_round(stack, number, outputs))
        yield {"of": "views a second, to a bare Faust agent", **ratio(ours, bare)}

        load_ = float(np.median(ours)) / 2
        articles = [row for row in load(data, "reuters/train") if row["text"]]
        for some in islice(chunked(articles, NEW_PAGES), ROUNDS):
            idle.append(stack.on_log(partial(_p99, views=made, a_second=load_)))
            busy.append(_p99_while_busy(stack, made, load_, some))
    yield {"of": "p99 ms of a view, with the server busy to idle", **ratio(busy, idle)}


def _bare_round(stack: Stack, number: int, outputs: Sequence[Output]) -> float:
    """A fresh agent on topics of its own: one that has passed on a backlog gets slower."""
    prefix = f"bare-{number}."
    measure = partial(_bare_rate, prefix=prefix)
    stack.on_log(partial(measure, outputs=[]))
    peer = [sys.executable, "-m", "benchmarks.speed.faust_peer", stack.broker.address]
    process = stack.start(prefix, str(stack.path / prefix), program=peer)
    stack.on_log(partial(measure, outputs=outputs[:500]))
    found = stack.on_log(partial(measure, outputs=outputs))
    process.kill()
    return found


async def _bare_rate(log: KafkaLog, prefix: str, outputs: Sequence[Output]) -> float:
    settings = msgspec.structs.replace(log.cluster.settings, prefix=prefix)
    async with KafkaLog.open(replace(log.cluster, settings=settings)) as bare:
        began = time.monotonic()
        for some in chunked(outputs, 10_000):
            await bare.append(some)
        sent = sum((await bare.end_offsets("page-views")).values())
        while sum((await bare.end_offsets("page-views.enriched")).values()) < sent:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        return len(outputs) / (time.monotonic() - began)


def _p99_while_busy(
    stack: Stack, views: Iterator[Row], a_second: float, articles: Sequence[Row]
) -> float:
    """The articles must be new to the server, which answers at once for text that it has read."""
    rows = [
        {"url": f"https://wire.example/{x['id']}", "title": x["title"], "text": x["text"]}
        for x in articles
    ]
    for some in divide(10, rows):
        stack.on_log(lambda log, some=some: log.append(encoded("pages", list(some))))
    found = stack.on_log(partial(_p99, views=views, a_second=a_second))
    waiting = [stack.on_log(lambda log, x=x: log.backlog(x)) for x in traffic.PATHS["pages"][:2]]
    assert any(x.waiting for x in waiting), "the pages ran out, so the server was not saturated"
    stack.settle(600)
    return found


async def _p99(log: Log, views: Iterator[Row], a_second: float) -> float:
    """From a view's send until a consumer has its enriched event. The load is open-loop."""
    sent: dict[bytes, float] = {}
    delays: list[float] = []

    async def read() -> None:
        async for message in log.read("page-views.enriched", last=0, follow=True):
            if began := sent.pop(message.value.split(b'"key":"', 1)[1][:32], None):
                delays.append(time.monotonic() - began)

    each = round(a_second / SENDS_A_SECOND)
    rows = list(chunked(islice(views, each * SENDS_A_SECOND * LATENCY_SECONDS), each))
    async with asyncio.TaskGroup() as group:
        reading = group.create_task(read())
        await asyncio.sleep(1)
        for due, some in zip(count(time.monotonic(), 1 / SENDS_A_SECOND), rows):
            await asyncio.sleep(due - time.monotonic())
            sent[random.choice(some)["id"].encode()] = due
            group.create_task(log.append(encoded("page-views", some)))
        while sent:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        reading.cancel()
    return float(np.percentile(delays, 99)) * 1000

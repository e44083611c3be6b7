"""The collector beside a bare producer on a real broker, and the console's views at two sizes.

    python -m benchmarks.front_doors --data FOLDER collector views

Neither reads the data folder: the events, pages and profiles are made up.
"""

import asyncio
import json
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import aiohttp
import msgspec
import numpy as np
import psutil
from aiokafka import AIOKafkaProducer
from more_itertools import chunked
from msgspec.structs import replace

from benchmarks.datasets import Row
from benchmarks.measuring import main
from tagwell.audience.embeddings import put_vector
from tagwell.audience.indexer import CONTACTS
from tagwell.audience.segments import save_segment
from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up, store_folder
from tagwell_core.text import text_digest
from tagwell_streams.events import MentionedEntity, PersonDetails
from tests.audiences import Filled, company, page, profile, read, registration
from tests.browser import AGENT, loaded, open_browser, tab, url_of
from tests.stack import Broker, Stack, free_port, listens, wait_for

EVENTS, BATCH, SENDERS, ROUNDS = 100_000, 100, 8, 3
PAGES, PROFILES, REPEATS = 250_000, 1_000_000, 5
SIZES = {"tenth": 0.1, "whole": 1}
AUDIENCE = {"contact_fields": ["email"]}
JOB_TITLES = ("Head of Marketing", "Marketing Manager", "Engineer", "CFO")
VIEWS = {
    **{name: name for name in ("live", "topics", "review", "audiences", "health")},
    "search": "search?q=marketing",
    "search for a name": "search?q=firm12",
    "page": "record/pages/https%3A%2F%2Fsite1.example%2F1",
    "form value": f"value/job_title/{text_digest('CFO')}",
    "person": "person/0",
    "account": "account/c0",
    "topic": "topic/payments",
    "entity": "entity/visa",
    "segment": "segment/leads",
}


def collector(_: Path) -> Iterator[Row]:
    """The producer is idempotent, as the collector's is, and is given ready-made rows."""
    url, at = "https://news.example/2026/a-story", "2026-03-01T09:30:00Z"
    call = {"type": "page", "messageId": "m" * 36, "anonymousId": "v" * 36, "timestamp": at}
    call |= {"properties": {"url": url}, "context": {"userAgent": AGENT}}
    body = json.dumps({"writeKey": "key", "batch": [call] * BATCH}).encode()
    row = {"id": "m" * 36, "visitor": "v" * 36, "at": at, "url": url, "user_agent": AGENT}
    value = json.dumps(row).encode()

    async def bare() -> float:
        async with AIOKafkaProducer(
            bootstrap_servers=broker.address, enable_idempotence=True
        ) as producer:
            began = time.monotonic()
            for _ in range(EVENTS):
                await producer.send(f"{stack.prefix}page-views", value)
            await producer.flush()
            return EVENTS / (time.monotonic() - began)

    async def ours() -> float:
        async def send() -> None:
            for _ in range(EVENTS // BATCH // SENDERS):
                async with session.post("/v1/batch", data=body) as response:
                    assert (await response.json())["accepted"] == BATCH

        async with aiohttp.ClientSession(f"http://127.0.0.1:{stack.ports['collector']}") as session:
            began = time.monotonic()
            await asyncio.gather(*(send() for _ in range(SENDERS)))
            return EVENTS / (time.monotonic() - began)

    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Stack(Path(folder) / "home", broker, kafka={"partitions": None}) as stack,
    ):
        stack.start("collector", TAGWELL_WRITE_KEY="key")
        wait_for(lambda: listens(stack.ports["collector"]))
        _, *rates = [(asyncio.run(ours()), asyncio.run(bare())) for _ in range(1 + ROUNDS)]
    yield {"a_second": np.round(rates).tolist(), "ratios": [round(a / b, 2) for a, b in rates]}


def views(_: Path) -> Iterator[Row]:
    """From opening the address in Chromium until every card is filled. The median of five."""
    with tempfile.TemporaryDirectory() as folder:
        for name, share in SIZES.items():
            fill_home(Path(folder) / name, int(PAGES * share), int(PROFILES * share))
        yield from time_views(Path(folder))


def time_views(folder: Path) -> Iterator[Row]:
    """The two consoles take turns, so that other work on the machine slows both alike."""
    with ExitStack() as running:
        small = running.enter_context(Stack(folder / "tenth"))
        small.serve()
        ports = {"console": free_port(), "model_server": small.ports["model_server"]}
        large = running.enter_context(Stack(folder / "whole", ports=ports))
        large.ports = ports
        shutil.copytree(small.path / "models", large.path / "models", dirs_exist_ok=True)
        consoles = {}
        pids = {}
        for name, stack in zip(SIZES, (small, large), strict=True):
            with stack.home.settings_file.open("a") as settings:
                settings.write(f"audience: {json.dumps(AUDIENCE)}\n")
            pids[name] = stack.start("console").pid
            consoles[name] = url_of(stack)
        opened = running.enter_context(tab(running.enter_context(open_browser())))
        opened.set_default_timeout(600_000)

        def milliseconds(size: str, address: str) -> tuple[int, int]:
            """Return the wall time, and the CPU time of the browser, the console and the server."""
            opened.goto("about:blank")
            before = _cpu_seconds_by_child()
            began = time.monotonic()
            loaded(opened, f"{consoles[size]}/#{address}")
            taken = time.monotonic() - began
            after = _cpu_seconds_by_child()
            others = {pid for name, pid in pids.items() if name != size}
            used = sum(after[pid] - before.get(pid, 0) for pid in after.keys() - others)
            assert not opened.locator(".problem").all_inner_texts()
            return round(1000 * taken), round(1000 * used)

        first = {
            view: {size: milliseconds(size, address)[1] for size in SIZES}
            for view, address in VIEWS.items()
        }
        for view, address in VIEWS.items():
            rounds = [[milliseconds(size, address) for size in SIZES] for _ in range(REPEATS)]
            wall, cpu = np.median(rounds, axis=0).T.tolist()
            ratios = {"ratio": round(wall[1] / wall[0], 2), "cpu_ratio": round(cpu[1] / cpu[0], 2)}
            yield {"view": view, "ms": wall, "cpu_ms": cpu, **ratios, "first_cpu_ms": first[view]}


def _cpu_seconds_by_child() -> dict[int, float]:
    seconds = {}
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used = child.cpu_times()
            seconds[child.pid] = used.user + used.system
    return seconds


def fill_home(path: Path, pages: int, profiles: int) -> None:
    async def open_store(log) -> ReadStore:
        store = ReadStore(await store_folder(stack.home, log))
        await catch_up(stack.home, store, log)
        return store

    stack = Stack(path, audience=AUDIENCE)
    filled = Filled(path, stack.on_log(open_store))
    topics = [label.id for label in filled.home.taxonomy("topics")]
    _fill_pages(filled, topics, pages)
    _fill_people(filled, topics, profiles)
    save_segment(filled.reader, "leads", ["seniority=manager+", "topics=payments"])
    # The made-up events are in no stream.
    filled.store.all("DELETE FROM positions")
    filled.store.close()


def _fill_pages(filled: Filled, topics: list[str], count: int) -> None:
    """A tenth of the pages are unsure, and one title in fifty has the word that is searched for."""
    rng = random.Random(0)

    def one_page(number: int):
        url = f"https://site{number % 800}.example/{number}"
        title = f"{'Text' if number % 50 else 'Marketing'} {number}"
        event = page(url, "A text", rng.choice(topics), title=title)
        names = {f"Name {int(rng.paretovariate(0.3)) % 100_000}" for _ in range(4)}
        tag = event.tags["topics"]
        tag = tag if number % 10 else replace(tag, decision="abstained", labels=())
        entities = tuple(MentionedEntity(x, x, "ORG", False, ()) for x in names)
        return replace(event, entities=entities, tags={"topics": tag})

    were_read = (page(read(topic).url, topic, topic, entities=["Visa"]) for topic in topics[:20])
    filled.put("pages.enriched", *were_read)
    for some in chunked(map(one_page, range(count)), 10_000):
        filled.put("pages.enriched", *some)
    # Real embeddings also lie near a space of few dimensions.
    normal = np.random.default_rng(0).standard_normal
    basis = normal((8, 384))
    with filled.store.transaction():
        for row, content in filled.store.all("SELECT id, digest FROM pages WHERE text NOT NULL"):
            put_vector(filled.store, row, content, normal(8) @ basis)
    filled.reader.index.sync()


def _fill_people(filled: Filled, topics: list[str], count: int) -> None:
    """A third of the visitors have a role, 15 to an account. One in 30 has a stored form."""
    rng = random.Random(0)
    sectors = [label.id for label in filled.home.taxonomy("sector")]

    def visitor(number: int):
        reads = [read(rng.choice(topics), rng.randrange(105)) for _ in range(rng.randint(1, 3))]
        if number == 0:
            reads += [read(topic) for topic in topics[:20]]
        if number % 3:
            return profile(str(number), *reads)
        seniority = rng.choice(["vp", "director", "manager", "staff"])
        country = rng.choice(["DE", "FR", "US", "BR"])
        account = f"Firm{number // 45}"
        return profile(str(number), *reads, account=account, seniority=seniority, country=country)

    def contact(number: int) -> tuple[str, bytes]:
        fields = {"email": f"p{number}@firm{number // 45}.example"}
        return str(number), msgspec.json.encode(PersonDetails((), fields))

    firms = (company(f"c{n}", f"Firm{n}", rng.choice(sectors)) for n in range(count // 45))
    filled.put("companies.enriched", *firms)
    for some in chunked(map(visitor, range(count)), 10_000):
        filled.put("profiles", *some)
    registrants = range(0, count, 30)
    forms = (registration(f"r{n}", job_title=rng.choice(JOB_TITLES)) for n in registrants)
    filled.put("registrations.enriched", *forms)
    filled.put_pairs(CONTACTS, map(contact, registrants))


if __name__ == "__main__":
    main(__doc__, collector, views)

"""Times a match against few and many made-up companies, in an index on disk."""

import random
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from more_itertools import chunked

from benchmarks.datasets import Row
from tagwell_streams.accounts import vocabulary
from tagwell_streams.accounts.company_index import CompanyIndex
from tagwell_streams.accounts.matcher import match_company
from tagwell_streams.log import Message, Origin

SIZES = (5_000, 500_000)
KINDS = ("domain", "name", "typo", "unknown")
QUERIES = 1_000
"""Of each kind. No query is asked twice, so no cache of answers helps."""
ONSETS = "b br c ch cl d dr f g gr h j k l m n p pr qu r s sh st t tr v w z".split()  # noqa: SIM905
FIRST_WORDS = ["American", "Global", "First", "Deutsche", "Pacific", "United", "Banco", "Nordic"]
TRADES = ["Technologies", "Systems", "Logistics", "Bank", "Foods", "Media", "Health", "Group"]
Query = tuple[str | None, str | None, str | None]


def scale(_data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        indexes = {}
        for size in SIZES:
            path = Path(folder) / f"{size}.db"
            indexes[size] = stack.enter_context(closing(CompanyIndex(path)))
            began = time.process_time()
            for numbers in chunked(range(size), 500):
                indexes[size].apply([_message(number) for number in numbers])
            yield {
                "companies": size,
                "build_cpu_s": round(time.process_time() - began, 1),
                "disk_mb": path.stat().st_size // 10**6,
                "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
            }
        yield from _time_queries(indexes)


def _time_queries(indexes: dict[int, CompanyIndex]) -> Iterator[Row]:
    """Yield the CPU microseconds of a match, and the share that is right, for each kind.

    The sizes take turns, so that other load on the machine slows both alike.
    """
    # The word lists load on first use.
    vocabulary.cities()
    numbers = {size: random.Random(0).sample(range(size), len(KINDS) * QUERIES) for size in SIZES}
    totals: Counter[int] = Counter()
    for kind in KINDS:
        seconds: Counter[int] = Counter()
        right: Counter[int] = Counter()
        for size in SIZES * QUERIES:
            name, domain, wanted = _query(kind, numbers[size].pop())
            began = time.process_time()
            match = match_company(name, domain, indexes[size])
            seconds[size] += time.process_time() - began
            right[size] += (match and match.company.id) == wanted
        totals += seconds
        yield _timing(kind, seconds, QUERIES) | {"right": [right[n] / QUERIES for n in SIZES]}
    yield _timing("all", totals, len(KINDS) * QUERIES)


def _timing(kind: str, seconds: Counter[int], queries: int) -> Row:
    few, many = (seconds[size] / queries * 1e6 for size in SIZES)
    return {"query": kind, "us": [round(few), round(many)], "ratio": round(many / few, 2)}


def _query(kind: str, number: int) -> Query:
    if kind == "unknown":
        stranger = _company(-number - 1 - max(SIZES))
        return stranger["name"], stranger["domain"] if number % 2 else None, None
    company = _company(number)
    name = company["name"].rpartition(" ")[0]
    if kind == "typo":
        at = random.Random(number).randrange(1, len(name) - 1)
        name = name[:at] + name[at + 1] + name[at] + name[at + 2 :]
    return name, company["domain"] if kind == "domain" else None, str(number)


def _company(number: int) -> Row:
    """Make up a company. Many share a first word or a trade, as real ones do."""
    rng = random.Random(number)
    syllables = rng.choice([3, 3, 4])
    brand = "".join(rng.choice(ONSETS) + rng.choice("aeiou") for _ in range(syllables))
    first = [rng.choice(FIRST_WORDS)] if rng.random() < 0.2 else []
    trade = [rng.choice(TRADES)] if rng.random() < 0.6 else []
    name = " ".join([*first, brand.title(), *trade, rng.choice(["Inc", "Ltd", "GmbH"])])
    return {"name": name, "domain": f"{''.join([*first, brand, *trade]).lower()}.com"}


def _message(number: int) -> Message:
    value = msgspec.json.encode({"record": _company(number)})
    origin = Origin("companies.enriched", 0, number)
    return Message(origin, datetime.now(UTC), str(number).encode(), value)

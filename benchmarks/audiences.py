"""Related pages, the vector index, segment counts beside DuckDB, and planted surges.

    python -m benchmarks.audiences --data FOLDER related recall counts planted

`counts` needs DuckDB: pip install ".[bench]"
"""

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from more_itertools import chunked

from benchmarks.datasets import Row, load
from benchmarks.measuring import main
from tagwell.audience import pages, segments
from tagwell.audience.embeddings import put_vector
from tagwell.audience.surges import surges
from tests.audiences import Filled, company, page, profile, read, rows, simulated

VECTORS, QUERIES, REPLACED = 250_000, 500, 25_000
PROFILES, COMPANIES, REPEATS = 1_000_000, 20_000, 15
WHERE = ["seniority=director+", "sector=fintech", "country=DE", "topics=fraud-prevention"]
SQL = """
SELECT count(*) FROM people JOIN firms ON account = firms.id
WHERE seniority IN (SELECT unnest($ranks)) AND sector IN (SELECT unnest($sectors))
  AND country = 'DE' AND people.id IN (
    SELECT person FROM interests
    WHERE topic = 'fraud-prevention' AND score * pow(0.5, ($today - day) / 30) >= 0.4999)
"""


@contextmanager
def store() -> Iterator[Filled]:
    with tempfile.TemporaryDirectory() as folder:
        yield Filled(Path(folder))


def related(data: Path) -> Iterator[Row]:
    """The test split's pages ask, among all the pages of both splits."""
    train, test = load(data, "bbc/train"), load(data, "bbc/test")
    by_url = {f"https://a.example/{n}": row for n, row in enumerate(test + train)}
    with store() as filled:
        filled.put(
            "pages.enriched", *(page(u, x["text"], title=x["title"]) for u, x in by_url.items())
        )
        filled.embed()
        same = [
            by_url[found.url]["label"] == by_url[url]["label"]
            for url in islice(by_url, len(test))
            for found in pages.related(filled.reader, url).between(0, 5)
        ]
    yield {"pages": len(by_url), "same_section": round(statistics.mean(same), 3)}


def recall(data: Path) -> Iterator[Row]:
    """Each vector is a random blend of three real texts'. A tenth are replaced after the build."""
    sets = "banking77/train", "titles/train", "vacancies/train"
    texts = [row["text"] for name in sets for row in load(data, name)[:2000]]
    texts += [row["title"] for row in load(data, "reuters/train")[:4000]]
    rng = np.random.default_rng(0)
    with store() as filled:
        real = np.stack(filled.reader.embed(texts, "pages"))

        def blend(count: int) -> np.ndarray:
            shares = rng.dirichlet([1] * 3, count).astype(np.float32)
            mixed = sum(
                shares[:, [n]] * real[rng.integers(len(real), size=count)] for n in range(3)
            )
            return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)

        vectors, began = np.zeros((VECTORS, real.shape[1]), np.float32), time.monotonic()
        for count in (VECTORS, REPLACED):
            vectors[:count] = blend(count)
            changed = (page(f"https://a.example/{n}", f"{n} {count}") for n in range(count))
            filled.put("pages.enriched", *changed)
            with filled.store.transaction():
                for row, content in filled.store.all(
                    "SELECT id, digest FROM pages WHERE text NOT NULL"
                ):
                    put_vector(filled.store, row, content, vectors[row - 1])
            filled.reader.index.sync()
        built, found, began = time.monotonic() - began, [], time.monotonic()
        for query in (queries := blend(QUERIES)):
            found.append({key for key, _ in islice(filled.reader.index.nearest(query), 10)})
        each = (time.monotonic() - began) / QUERIES
        keys = np.array([x for (x,) in filled.store.all("SELECT vector FROM pages ORDER BY id")])
    exact = (keys[np.argpartition(-(vectors @ query), 10)[:10]] for query in queries)
    share = np.mean([len(x.intersection(y)) / 10 for x, y in zip(found, exact, strict=True)])
    yield {"recall": round(share, 3), "build_seconds": round(built), "ms": round(1000 * each, 1)}


def counts(_: Path) -> Iterator[Row]:
    """Made-up visitors, of whom a third registered. DuckDB has them in memory, sorted by topic."""
    import duckdb

    rng, sql = random.Random(0), duckdb.connect()
    with store() as filled:
        ids = {
            x: [y.id for y in filled.home.taxonomy(x)] for x in ("topics", "sector", "seniority")
        }
        topics = ids["topics"] + ["fraud-prevention"] * 10
        firms = [
            {"id": f"name:firm{n}", "sector": rng.choice(ids["sector"])} for n in range(COMPANIES)
        ]
        filled.put(
            "companies.enriched", *(company(x["id"], x["id"][5:], x["sector"]) for x in firms)
        )

        def visitor(number: int):
            reads = [read(rng.choice(topics), rng.randrange(60)) for _ in range(rng.randint(1, 5))]
            form = {
                "account": f"Firm{rng.randrange(COMPANIES)}",
                "seniority": rng.choice(ids["seniority"]),
                "country": rng.choice(["DE", "FR", "GB", "US", "US"]),
            }
            return profile(str(number), *reads, **({} if number % 3 else form))

        files = {x: (filled.home.path / x).open("wb") for x in ("people", "interests", "firms")}
        lines, began = msgspec.json.Encoder().encode_lines, time.monotonic()
        files["firms"].write(lines(firms))
        for some in chunked(map(visitor, range(PROFILES)), 10_000):
            filled.put("profiles", *some)
            for x in some:
                tags = {task: labels[0] for task, labels in x.tags.items()}
                own = {"id": int(x.key), "account": x.account and x.account.id} | tags
                files["people"].write(lines([own]))
                common = {"person": int(x.key), "day": x.at.toordinal()}
                files["interests"].write(
                    lines([common | {"topic": y.id, "score": y.score} for y in x.topics])
                )
        filing = time.monotonic() - began
        for name, file in files.items():
            file.close()
            order = "topic" if name == "interests" else "id"
            sql.execute(f"CREATE TABLE {name} AS FROM read_ndjson(?) ORDER BY {order}", [file.name])
        values = {
            "ranks": ["owner", "board", "c-level", "vp", "director"],
            "sectors": sorted(filled.reader.subtree_ids("sector", ["fintech"])),
            "today": filled.store.today,
        }

        def ours() -> int:
            return segments.visitors(filled.reader, WHERE).total

        def theirs() -> int:
            return sql.execute(SQL, values).fetchone()[0]

        first = _milliseconds(ours)
        assert ours() == theirs()
        figures = {"visitors": ours(), "first_ms": first, "made_in_seconds": round(filing)}
        pairs = [(_milliseconds(ours), _milliseconds(theirs)) for _ in range(REPEATS)]
        figures["ms"], figures["duckdb_ms"] = np.median(pairs, axis=0).tolist()
        changing = []
        for _ in range(REPEATS):
            filled.put("profiles", *map(visitor, rng.sample(range(PROFILES), 100)))
            changing.append(_milliseconds(ours))
        yield figures | {"after_100_changes_ms": statistics.median(changing)}


def planted(_: Path) -> Iterator[Row]:
    """Five fleets of 1,000 made-up accounts for each case."""
    for count, spike in ((50, None), (50, "story"), (0, "story"), (0, "more"), (0, None)):
        found = wrong = 0
        for seed in range(10, 15):
            with store() as filled:
                topics = [label.id for label in filled.home.taxonomy("topics")][:30]
                profiles, truth = simulated(topics, seed, 1000, count, spike)
                filled.put("profiles", *profiles)
                raised = {(x.account.name, x.topic) for x in rows(surges(filled.reader))}
            found, wrong = found + len(raised & truth), wrong + len(raised - truth)
        yield {"spike": spike, "planted": 5 * count, "found": found, "others": wrong}


def _milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return round(1000 * (time.perf_counter() - began), 1)


if __name__ == "__main__":
    main(__doc__, related, recall, counts, planted)

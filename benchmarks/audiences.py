"""Related pages, the vector index, segment counts, the console's queries, and planted surges.

    python -m benchmarks.audiences --data FOLDER related recall counts planted

`counts` needs DuckDB: pip install ".[bench]"
"""

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from more_itertools import chunked

from benchmarks.datasets import Row, load
from benchmarks.measuring import main
from tagwell.audience import account_queries, pages, person_queries, segments, topic_queries
from tagwell.audience.breakdowns import breakdown
from tagwell.audience.embeddings import put_vector
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.surges import surges
from tagwell_streams.events import Account, Person
from tagwell_streams.messages import Read
from tests.audiences import Filled, company, page, person, profile, read, rows, simulated

VECTORS, QUERIES, REPLACED = 250_000, 500, 25_000
PEOPLE, PAGES, COMPANIES, REPEATS = 1_000_000, 250_000, 20_000, 15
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


class Population:
    """Made-up pages and people, of whom a third registered, in a store and in files for DuckDB."""

    def __init__(self, filled: Filled) -> None:
        self.filled = filled
        self.rng = random.Random(0)
        self.ids = {
            task: [label.id for label in filled.home.taxonomy(task)]
            for task in ("topics", "sector", "seniority")
        }
        self.topics = self.ids["topics"] + ["fraud-prevention"] * 10
        self.files = {name: filled.home.path / name for name in ("people", "interests", "firms")}
        self.pages: list[tuple[str, int]] = []
        self.firms = 0
        self.people = 0

    def grow(self, share: float) -> None:
        """Add pages, companies and people, up to a share of their full numbers."""
        rng = self.rng
        numbers = range(len(self.pages), int(PAGES * share))
        self.pages += [(rng.choice(self.topics), number) for number in numbers]
        for some in chunked(self.pages[numbers.start :], 10_000):
            events = [
                page(read(topic, page=n).url, "", topic, entities=[f"Brand{n % 500}"])
                for topic, n in some
            ]
            self.filled.put("pages.enriched", *events)
        numbers = range(self.firms, int(COMPANIES * share))
        firms = [
            {"id": str(number), "sector": rng.choice(self.ids["sector"])} for number in numbers
        ]
        self.firms = numbers.stop
        self._write("firms", firms)
        events = [company(firm["id"], f"Firm{firm['id']}", firm["sector"]) for firm in firms]
        self.filled.put("companies.enriched", *events)
        for some in chunked(range(self.people, int(PEOPLE * share)), 10_000):
            self.put_people(some, firms=numbers)
        self.people = int(PEOPLE * share)

    def put_people(self, numbers: Sequence[int], firms: range) -> None:
        profiles = [profile(str(number), *self._reads()) for number in numbers]
        persons = [self._person(number, firms) for number in numbers if number % 3 == 0]
        self.filled.put("people", *persons)
        self.filled.put("profiles", *profiles)
        self._write(
            "people",
            [
                {"id": int(each.key), "account": each.account.company}
                | {task: labels[0] for task, labels in each.tags.items()}
                for each in persons
            ],
        )
        self._write(
            "interests",
            [
                {
                    "person": int(each.key),
                    "day": each.at.toordinal(),
                    "topic": x.id,
                    "score": x.score,
                }
                for each in profiles
                for x in each.topics
            ],
        )

    def _reads(self) -> list[Read]:
        chosen = self.rng.choices(self.pages, k=self.rng.randint(1, 5))
        return [read(topic, self.rng.randrange(60), number) for topic, number in chosen]

    def _person(self, number: int, firms: range) -> Person:
        firm = self.rng.choice(firms)
        return person(
            str(number),
            str(number),
            account=Account(f"company:{firm}", f"Firm{firm}", str(firm)),
            seniority=self.rng.choice(self.ids["seniority"]),
            country=self.rng.choice(["DE", "FR", "GB", "US", "US"]),
        )

    def _write(self, name: str, records: list[dict]) -> None:
        with self.files[name].open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(records))


def counts(_: Path) -> Iterator[Row]:
    """A segment's count beside DuckDB's, and the console's queries on a tenth and on all."""
    with store() as filled:
        population = Population(filled)
        population.grow(0.1)
        small = _view_milliseconds(filled.reader)
        population.grow(1)
        yield _count_beside_duckdb(population)
        for view, milliseconds in _view_milliseconds(filled.reader).items():
            yield {"view": view, "tenth_ms": small[view], "all_ms": milliseconds}


def _count_beside_duckdb(population: Population) -> Row:
    """DuckDB has the people's scores in memory, already summed and sorted by topic."""
    import duckdb

    filled = population.filled
    reader = AudienceReader(filled.home, filled.store)
    sql = duckdb.connect(config={"threads": 1})
    sql.execute("SET enable_progress_bar = false")
    for name, file in population.files.items():
        order = "topic" if name == "interests" else "id"
        sql.execute(f"CREATE TABLE {name} AS FROM read_ndjson(?) ORDER BY {order}", [str(file)])
    values = {
        "ranks": ["owner", "board", "c-level", "vp", "director"],
        "sectors": sorted(reader.subtree_ids("sector", ["fintech"])),
        "today": filled.store.today,
    }

    def ours() -> int:
        return segments.visitors(reader, WHERE).total

    def theirs() -> int:
        return sql.execute(SQL, values).fetchone()[0]

    first = _milliseconds(ours)
    figures = {"people": ours(), "duckdb_people": theirs(), "first_ms": first}
    pairs = [(_milliseconds(ours), _milliseconds(theirs)) for _ in range(REPEATS)]
    figures["ms"], figures["duckdb_ms"] = np.median(pairs, axis=0).tolist()
    changing = []
    for _ in range(REPEATS):
        population.put_people(population.rng.sample(range(PEOPLE), 100), range(COMPANIES))
        changing.append(_milliseconds(ours))
    return figures | {"after_100_changes_ms": statistics.median(changing)}


def _view_milliseconds(reader: AudienceReader) -> dict[str, float]:
    """Time the queries of each view of the console, with 25 rows of each list."""
    account = "company:1"
    topic = "fraud-prevention"
    where = ["seniority=director+", "topics=fraud-prevention"]
    views = {
        "person": lambda: [
            person_queries.person(reader, "300", with_contacts=True),
            person_queries.interests(reader, "300", "topics"),
            person_queries.reads(reader, "300"),
        ],
        "account": lambda: [
            account_queries.account(reader, account),
            account_queries.account_people(reader, account, with_contacts=True),
            account_queries.account_interests(reader, account, "topics"),
        ],
        "topic": lambda: [
            topic_queries.topic(reader, topic),
            topic_queries.topic_children(reader, topic),
            topic_queries.topic_entities(reader, topic),
            topic_queries.topic_readers(reader, topic, with_contacts=True),
            pages.search(reader, topic=topic),
        ],
        "segment": lambda: [
            segments.visitors(reader, where),
            segments.accounts(reader, where),
            *(breakdown(reader, task, where) for task in ("seniority", "country", "sector")),
        ],
    }

    def show(queries: Callable[[], list[object]]) -> None:
        for answer in queries():
            if isinstance(answer, Rows):
                answer.between(0, 25)

    return {
        name: statistics.median(_milliseconds(partial(show, queries)) for _ in range(REPEATS))
        for name, queries in views.items()
    }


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
    """Return the CPU time, which on one core is the wall time without other processes' turns."""
    began = time.process_time()
    work()
    return round(1000 * (time.process_time() - began), 1)


if __name__ == "__main__":
    main(__doc__, related, recall, counts, planted)

"""Finds accounts that read much more about a topic than they used to, and than others now do."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import compress
from typing import NamedTuple

import msgspec
from scipy.stats import binom, false_discovery_control

from tagwell.audience.page_terms import TAGGED, term_values
from tagwell.audience.profile_terms import term
from tagwell.audience.read_indexer import MAX_DAILY_READS
from tagwell.audience.reader import BASELINE_DAYS, RECENT_DAYS, AudienceReader, Rows
from tagwell.audience.store import ReadStore, StoreVersion
from tagwell_core.hashing import digest
from tagwell_streams.events import TOPIC_TASK, Account, Surge
from tagwell_streams.log import Log

STREAM = "events.surges"
MIN_LIFT = 2
FALSE_DISCOVERY_RATE = 0.01
MAX_SHOWN_PAGES = 5
BASELINE_PERIODS = BASELINE_DAYS / RECENT_DAYS
"""The length of the baseline, in units of the recent period."""


@dataclass
class PeriodReads:
    """The reads of the recent period and of the baseline, by topic and then site.

    The topic "" counts every read.
    """

    recent: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    baseline: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, is_recent: bool, site: str, topic: str, count: int) -> None:
        period = self.recent if is_recent else self.baseline
        period[topic][site] += count

    def site_total(self, site: str) -> int:
        return self.recent[""][site] + self.baseline[""][site]


class _AccountReads(NamedTuple):
    reads: PeriodReads
    readers: defaultdict[str, set[int]]
    page_readers: defaultdict[str, defaultdict[str, set[int]]]
    """The recent readers by topic and then URL."""


class SurgeSearch(NamedTuple):
    """The result of a search of all accounts."""

    surges: list[Surge]
    max_p_value: float
    """The p-value up to which a surge was significant, by the Benjamini-Hochberg procedure."""
    version: StoreVersion
    seconds: float


def surges(reader: AudienceReader) -> Rows[Surge]:
    """Return the surges of the last 3 weeks, the most significant first."""
    return Rows.of(search_for_surges(reader).surges)


def search_for_surges(reader: AudienceReader) -> SurgeSearch:
    """Test every account and topic."""
    started = time.monotonic()
    candidates = _with_p_values(list(_candidates(reader)))
    q_values = false_discovery_control([surge.p_value for surge in candidates])
    significant = list(compress(candidates, q_values <= FALSE_DISCOVERY_RATE))
    max_p_value = FALSE_DISCOVERY_RATE * max(1, len(significant)) / max(1, len(candidates))
    seconds = time.monotonic() - started
    return SurgeSearch(_in_order(significant), max_p_value, reader.store.version, seconds)


def current_surges(
    reader: AudienceReader, search: SurgeSearch, account: str | None = None
) -> list[Surge]:
    """Test again, on today's reads, the accounts that an earlier search found, or one account."""
    if search.version == reader.store.version:
        return [surge for surge in search.surges if account in (None, surge.account.id)]
    accounts = {account} if account else {surge.account.id for surge in search.surges}
    candidates = _with_p_values(list(_candidates(reader, only=accounts)))
    return _in_order(surge for surge in candidates if surge.p_value <= search.max_p_value)


def expected_reads(topic: str, own: PeriodReads, everyone: PeriodReads) -> float:
    """Return what an account would read if it only followed the other readers of its sites.

    A spike may multiply what people already read, or add the same for all. The larger counts.
    """
    total = 1 / BASELINE_PERIODS
    for site in own.recent[""].keys() | own.baseline[""].keys():
        baseline = own.baseline[topic][site]
        others_recent = everyone.recent[topic][site] - own.recent[topic][site]
        others_baseline = everyone.baseline[topic][site] - baseline
        growth = (others_recent + 1) / (others_baseline + BASELINE_PERIODS)
        weight = own.site_total(site) / max(1, everyone.site_total(site) - own.site_total(site))
        added = weight * max(0, others_recent - others_baseline / BASELINE_PERIODS)
        total += max(baseline * growth, baseline / BASELINE_PERIODS + added)
    return total


async def publish_new_surges(log: Log, found: Sequence[Surge]) -> None:
    """Publish each surge, unless its account or company had one on its topic within 3 weeks."""
    published_at: dict[tuple[str, str], datetime] = {}
    async for message in log.read(STREAM):
        event = msgspec.json.decode(message.value or b"", type=Surge)
        for name in (event.account.id, event.company or event.account.id):
            published_at[name, event.topic] = event.at
    cooldown = timedelta(days=RECENT_DAYS)
    outputs = []
    for surge in found:
        names = (surge.account.id, surge.company or "")
        times = (published_at.get((name, surge.topic)) for name in names)
        if not any(at and abs(surge.at - at) < cooldown for at in times):
            outputs.append(surge.to(STREAM, surge.account.id))
    await log.append(outputs)


def _with_p_values(candidates: Sequence[Surge]) -> list[Surge]:
    """Give each candidate the p-value of a one-sided binomial test.

    With no surge, the odds that a read is recent are `expected` to `reads_before`.
    """
    p_values = binom.sf(
        k=[surge.reads - 1 for surge in candidates],
        n=[surge.reads + surge.reads_before for surge in candidates],
        p=[surge.expected / (surge.expected + surge.reads_before + 1) for surge in candidates],
    )
    return [
        msgspec.structs.replace(surge, p_value=float(p_value))
        for surge, p_value in zip(candidates, p_values, strict=True)
    ]


def _in_order(found: Iterable[Surge]) -> list[Surge]:
    """Keep the surges that have enough lift, round their p-values, and sort them by those."""
    rounded = [
        msgspec.structs.replace(surge, p_value=float(f"{surge.p_value:.2g}"))
        for surge in found
        if surge.reads >= MIN_LIFT * surge.expected
    ]
    return sorted(rounded, key=lambda surge: (surge.p_value, surge.id))


def _candidates(reader: AudienceReader, only: Collection[str] | None = None) -> Iterator[Surge]:
    """Yield an untested surge for each account and topic with enough recent readers."""
    if TOPIC_TASK not in reader.home.settings.tasks:
        return
    store = reader.store
    min_people = reader.settings.surge_people
    taxonomy = reader.taxonomy(TOPIC_TASK)
    today = store.today
    baseline_end = today - RECENT_DAYS
    everyone = _reads_of_everyone(store, baseline_end)
    if not everyone.baseline:
        return
    query = "SELECT id, key, name, company FROM accounts WHERE people >= ?"
    if only is None:
        accounts = store.all(query, min_people)
    else:
        query += " AND key IN (SELECT value FROM json_each(?))"
        accounts = store.all(query, min_people, list(only))
    for row, key, name, company in accounts:
        own, readers, pages = _reads_of_account(store, row, baseline_end)
        for topic, people in readers.items():
            if len(people) < min_people or topic not in taxonomy:
                continue
            most_read = sorted(pages[topic].items(), key=lambda item: (-len(item[1]), item[0]))
            yield Surge(
                id=digest(STREAM, key, topic, today),
                at=datetime.fromordinal(today).replace(tzinfo=UTC),
                account=Account(key, name, company),
                company=company,
                topic=topic,
                topic_name=taxonomy[topic].name,
                people=len(people),
                reads=own.recent[topic].total(),
                reads_before=own.baseline[topic].total(),
                expected=round(expected_reads(topic, own, everyone), 2),
                p_value=1,
                pages=tuple(url for url, _ in most_read[:MAX_SHOWN_PAGES]),
            )


def _reads_of_everyone(store: ReadStore, baseline_end: int) -> PeriodReads:
    prefix = term(TAGGED, "")
    query = (
        "SELECT day > ?1, site, topic, sum(capped) FROM reading "
        "WHERE day > ?2 AND site != '' AND (topic = '' OR topic GLOB ?3) GROUP BY 1, 2, 3"
    )
    everyone = PeriodReads()
    rows = store.all(query, baseline_end, baseline_end - BASELINE_DAYS, f"{prefix}*")
    for is_recent, site, name, count in rows:
        everyone.add(is_recent, site, name.removeprefix(prefix), count)
    return everyone


def _reads_of_account(store: ReadStore, account: int, baseline_end: int) -> _AccountReads:
    """Count an account's reads, and find its recent readers of each topic and page."""
    # A full profile has dropped its older reads, so it would always seem to surge.
    query = (
        "SELECT person, day, url, site, terms FROM people "
        "CROSS JOIN reads ON person = people.id CROSS JOIN items ON item = items.id "
        "WHERE account = ?1 AND day > ?2 AND complete_since <= ?2"
    )
    found = _AccountReads(PeriodReads(), defaultdict(set), defaultdict(lambda: defaultdict(set)))
    daily: Counter[tuple[int, int, str, str]] = Counter()
    for person, day, url, site, terms in store.all(query, account, baseline_end - BASELINE_DAYS):
        daily[person, day, site, ""] += 1
        for topic in term_values(terms, TAGGED):
            daily[person, day, site, topic] += 1
            if day > baseline_end:
                found.readers[topic].add(person)
                found.page_readers[topic][url].add(person)
    for (_, day, site, topic), count in daily.items():
        found.reads.add(day > baseline_end, site, topic, min(count, MAX_DAILY_READS))
    return found

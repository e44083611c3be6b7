"""Finds accounts that read much more about a topic than they used to, and than others now do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec
from scipy.stats import binom, false_discovery_control

from tagwell.audience.indexer import decode_profile
from tagwell.audience.profile_terms import MAX_DAILY_READS, read_counts
from tagwell.audience.reader import BASELINE_DAYS, RECENT_DAYS, AudienceReader, Rows
from tagwell.audience.segments import canonical_accounts
from tagwell_core.hashing import digest
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TOPIC_TASK, Account, Profile, Surge
from tagwell_streams.log import Log
from tagwell_streams.stages.profiles.visitor import MAX_READS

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

    def add(self, taxonomy: Taxonomy, is_recent: bool, site: str, topic: str, count: int) -> None:
        period = self.recent if is_recent else self.baseline
        for label in taxonomy.current([topic]) if topic else [""]:
            period[label][site] += count

    def site_total(self, site: str) -> int:
        return self.recent[""][site] + self.baseline[""][site]


def surges(reader: AudienceReader) -> Rows[Surge]:
    """Return the surges of the last 3 weeks, the most significant first."""
    candidates = list(_candidates(reader))
    if not candidates:
        return Rows.of([])
    # A one-sided binomial test. With no surge, the odds that a read is recent are `expected` to
    # `reads_before`.
    p_values = binom.sf(
        k=[surge.reads - 1 for surge in candidates],
        n=[surge.reads + surge.reads_before for surge in candidates],
        p=[surge.expected / (surge.expected + surge.reads_before + 1) for surge in candidates],
    )
    q_values = false_discovery_control(p_values)
    significant = [
        msgspec.structs.replace(surge, p_value=float(f"{p_value:.2g}"))
        for surge, p_value, q_value in zip(candidates, p_values, q_values, strict=True)
        if q_value <= FALSE_DISCOVERY_RATE and surge.reads >= MIN_LIFT * surge.expected
    ]
    return Rows.of(sorted(significant, key=lambda surge: (surge.p_value, surge.id)))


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


def _candidates(reader: AudienceReader) -> Iterator[Surge]:
    """Yield an untested surge for each account and topic with enough recent readers."""
    if TOPIC_TASK not in reader.home.settings.tasks:
        return
    min_people = reader.settings.surge_people
    taxonomy = reader.taxonomy(TOPIC_TASK)
    today = reader.store.today
    baseline_end = today - RECENT_DAYS
    everyone = PeriodReads()
    query = (
        "SELECT day > ?, site, topic, sum(capped) FROM reading "
        "WHERE day > ? AND site != '' GROUP BY 1, 2, 3"
    )
    for row in reader.store.all(query, baseline_end, baseline_end - BASELINE_DAYS):
        everyone.add(taxonomy, *row)
    if not everyone.baseline:
        return
    for account, company, profiles in _accounts(reader, min_people):
        own, readers, pages = _count_reads(profiles, taxonomy, baseline_end)
        for topic, people in readers.items():
            if people < min_people:
                continue
            most_read = sorted(pages[topic].items(), key=lambda item: (-item[1], item[0]))
            yield Surge(
                id=digest(STREAM, account.id, topic, today),
                at=datetime.fromordinal(today).replace(tzinfo=UTC),
                account=account,
                company=company,
                topic=topic,
                topic_name=taxonomy[topic].name,
                people=people,
                reads=own.recent[topic].total(),
                reads_before=own.baseline[topic].total(),
                expected=round(expected_reads(topic, own, everyone), 2),
                p_value=1,
                pages=tuple(url for url, _ in most_read[:MAX_SHOWN_PAGES]),
            )


def _accounts(
    reader: AudienceReader, min_people: int
) -> Iterator[tuple[Account, str | None, list[Profile]]]:
    """Yield each account that has enough people, with its company and their profiles."""
    store = reader.store
    canonical = canonical_accounts(reader)
    groups: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for row, people in store.all("SELECT id, people FROM accounts"):
        groups[int(canonical[row])][row] = people
    members = "SELECT event FROM profiles WHERE account IN (SELECT value FROM json_each(?))"
    for row, sizes in groups.items():
        if sum(sizes.values()) < min_people:
            continue
        profiles = [decode_profile(event) for (event,) in store.all(members, list(sizes))]
        [(key, name, company)] = store.all(
            "SELECT key, name, company FROM accounts WHERE id=?", row
        )
        yield Account(key, name), company, profiles


def _count_reads(
    profiles: Sequence[Profile], taxonomy: Taxonomy, baseline_end: int
) -> tuple[PeriodReads, Counter[str], dict[str, Counter[str]]]:
    """Count an account's reads, and its recent readers of each topic and of each topic's pages."""
    day_before_baseline = baseline_end - BASELINE_DAYS
    reads = PeriodReads()
    readers: Counter[str] = Counter()
    pages: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for profile in profiles:
        # A full profile has dropped its older reads, so it would always seem to surge.
        is_full = len(profile.reads) >= MAX_READS
        if is_full and profile.reads[0].at.toordinal() > day_before_baseline:
            continue
        for (day, site, topic), count in read_counts(profile).items():
            if day > day_before_baseline:
                reads.add(taxonomy, day > baseline_end, site, topic, min(count, MAX_DAILY_READS))
        recent = {
            (topic, read.url)
            for read in profile.reads
            if read.at.toordinal() > baseline_end
            for topic in taxonomy.current(read.topics)
        }
        readers.update({topic for topic, _ in recent})
        for topic, url in recent:
            pages[topic][url] += 1
    return reads, readers, pages

"""Accounts that read much more about a topic than they used to, and than others now do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec
from scipy.stats import binom, false_discovery_control

from tagwell.audience.indexer import read_profile
from tagwell.audience.reader import EARLIER_DAYS, RECENT_DAYS, Reader, Rows
from tagwell.audience.segments import leading_accounts
from tagwell.audience.terms import MAX_A_DAY, reading_of
from tagwell_core.hashing import digest
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TOPIC_TASK, Account, Profile, Surge
from tagwell_streams.log import Log
from tagwell_streams.stages.profiles.visitor import MAX_READS

STREAM = "events.surges"
MIN_LIFT = 2
FALSE_DISCOVERIES = 0.01
SHOWN_PAGES = 5
PERIODS = EARLIER_DAYS / RECENT_DAYS


@dataclass
class Tally:
    """Reads by topic and site. The topic '' counts them all."""

    recent: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    before: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, taxonomy: Taxonomy, recent: bool, site: str, topic: str, count: int) -> None:
        for label in taxonomy.current([topic]) if topic else [""]:
            (self.recent if recent else self.before)[label][site] += count

    def size(self, site: str) -> int:
        return self.recent[""][site] + self.before[""][site]


def surges(reader: Reader) -> Rows[Surge]:
    """The surges of the last 3 weeks, the surest first."""
    if not (found := list(_candidates(reader))):
        return Rows.of([])
    # With no change, a read is as likely to be recent as `expected` is to `reads_before`.
    recent, before, expected = zip(
        *((x.reads, x.reads_before, x.expected) for x in found), strict=True
    )
    chances = binom.sf(
        [x - 1 for x in recent],
        [x + y for x, y in zip(recent, before, strict=True)],
        [x / (x + y + 1) for x, y in zip(expected, before, strict=True)],
    )
    sure = [
        msgspec.structs.replace(x, p_value=float(f"{chance:.2g}"))
        for x, chance, rate in zip(found, chances, false_discovery_control(chances), strict=True)
        if rate <= FALSE_DISCOVERIES and x.reads >= MIN_LIFT * x.expected
    ]
    return Rows.of(sorted(sure, key=lambda x: (x.p_value, x.id)))


def expected_reads(topic: str, own: Tally, everyone: Tally) -> float:
    """What the account would read if it only followed the other readers of each of its sites.

    A spike may multiply what people already read, or add the same for all. The larger counts.
    """
    total = 1 / PERIODS
    for site in own.recent[""].keys() | own.before[""].keys():
        before = own.before[topic][site]
        others_now = everyone.recent[topic][site] - own.recent[topic][site]
        others_before = everyone.before[topic][site] - before
        growth = (others_now + 1) / (others_before + PERIODS)
        weight = own.size(site) / max(1, everyone.size(site) - own.size(site))
        added = weight * max(0, others_now - others_before / PERIODS)
        total += max(before * growth, before / PERIODS + added)
    return total


async def announce(log: Log, found: Sequence[Surge]) -> None:
    """Publish those of which there is no event in the last 3 weeks."""
    told: dict[tuple[str, str], datetime] = {}
    async for message in log.read(STREAM):
        event = msgspec.json.decode(message.value or b"", type=Surge)
        for name in (event.account.id, event.company or event.account.id):
            told[name, event.topic] = event.at
    quiet, new = timedelta(days=RECENT_DAYS), []
    for surge in found:
        times = (told.get((x or "", surge.topic)) for x in (surge.account.id, surge.company))
        if not any(at and abs(surge.at - at) < quiet for at in times):
            new.append(surge.to(STREAM, surge.account.id))
    await log.append(new)


def _candidates(reader: Reader) -> Iterator[Surge]:
    """Each account and topic with enough recent readers, untested."""
    store, fewest = reader.store, reader.settings.surge_people
    if TOPIC_TASK not in reader.home.settings.tasks:
        return
    taxonomy, today, everyone = reader.taxonomy(TOPIC_TASK), store.today, Tally()
    border, first = today - RECENT_DAYS, today - RECENT_DAYS - EARLIER_DAYS
    sums = (
        "SELECT day > ?, site, topic, sum(capped) FROM reading "
        "WHERE day > ? AND site != '' GROUP BY 1, 2, 3"
    )
    for row in store.all(sums, border, first):
        everyone.add(taxonomy, *row)
    if not everyone.before:
        return
    leaders, groups = leading_accounts(reader), defaultdict[int, dict[int, int]](dict)
    for row, size in store.all("SELECT id, people FROM accounts"):
        groups[int(leaders[row])][row] = size
    members = "SELECT event FROM profiles WHERE account IN (SELECT value FROM json_each(?))"
    for leader in (x for x, rows in groups.items() if sum(rows.values()) >= fewest):
        people = [read_profile(x) for (x,) in store.all(members, list(groups[leader]))]
        own, readers, pages = Tally(), Counter[str](), defaultdict[str, Counter[str]](Counter)
        for profile in (x for x in people if _is_whole(x, first)):
            for (day, site, topic), count in reading_of(profile).items():
                if day > first:
                    own.add(taxonomy, day > border, site, topic, min(count, MAX_A_DAY))
            recent = (x for x in profile.reads if x.at.toordinal() > border)
            read = {(topic, x.url) for x in recent for topic in taxonomy.current(x.topics)}
            readers.update({topic for topic, _ in read})
            for topic, url in read:
                pages[topic][url] += 1
        [(key, name, company)] = store.all(
            "SELECT key, name, company FROM accounts WHERE id=?", leader
        )
        for topic in (x for x, count in readers.items() if count >= fewest):
            yield Surge(
                id=digest(STREAM, key, topic, today),
                at=datetime.fromordinal(today).replace(tzinfo=UTC),
                account=Account(key, name),
                company=company,
                topic=topic,
                topic_name=taxonomy[topic].name,
                people=readers[topic],
                reads=own.recent[topic].total(),
                reads_before=own.before[topic].total(),
                expected=round(expected_reads(topic, own, everyone), 2),
                p_value=1,
                pages=tuple(
                    sorted(pages[topic], key=lambda x: (-pages[topic][x], x))[:SHOWN_PAGES]
                ),
            )


def _is_whole(profile: Profile, first: int) -> bool:
    """A profile that is full has lost older reads, and would always seem to surge."""
    return len(profile.reads) < MAX_READS or profile.reads[0].at.toordinal() <= first

"""Writes people's reads into the read store, and keeps their counts in step with pages' tags.

A read points to an *item*: a URL together with the topics that the read came with. An item has
the current terms of the page at its URL. Only where there is no such page does it fall back on
its own topics. A retagged page therefore rewrites its few items, and none of its readers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from tagwell.audience.page_terms import TopicTerms, is_topic_term, page_terms, url_term
from tagwell.audience.profile_terms import site_of
from tagwell.audience.store import ReadStore
from tagwell_streams.events import ReadPage

MAX_DAILY_READS = 3
"""How many of one person's reads of a topic in a day count towards a surge."""
READS_BY_DAY = """
SELECT day, count(*), sum(?4 > (
    SELECT count(*) FROM reads other JOIN items ON items.id = other.item
    WHERE other.person = r.person AND other.day = r.day AND other.item != r.item AND site = ?2
    AND EXISTS (SELECT 1 FROM item_terms WHERE term = ?3 AND item = other.item)
)) FROM reads r WHERE item = ?1 GROUP BY day
UNION ALL SELECT day, reads, 0 FROM anonymous_reads WHERE item = ?1
"""
"""Counts an item's reads, and those whose reader is below the day's cap for a term without it."""
_decode_topics = msgspec.json.Decoder(tuple[str, ...]).decode


class PageRead(NamedTuple):
    """All that one person did with one page on one day."""

    topics: tuple[str, ...]
    weight: float


DailyReads = Mapping[int, Mapping[str, PageRead]]
"""A person's reads by day and URL."""


class _Item(NamedTuple):
    id: int
    site: str
    topic_terms: Sequence[str]


class ReadIndexer:
    """Applies the changes of one transaction. Call `flush` before the transaction ends."""

    def __init__(self, store: ReadStore, known: TopicTerms, change: int) -> None:
        self._store = store
        self._known = known
        self._change = change
        self._items: dict[tuple[str, tuple[str, ...]], _Item] = {}
        self._reads: Counter[tuple[int, str, str]] = Counter()
        self._capped: Counter[tuple[int, str, str]] = Counter()
        self._removed_days: list[tuple[int, int]] = []
        self._added_rows: list[tuple[int, int, int, float]] = []
        self._maybe_unread: set[int] = set()

    def stored_reads(self, person: int) -> DailyReads:
        query = (
            "SELECT day, url, topics, weight FROM reads CROSS JOIN items ON item = id "
            "WHERE person=?"
        )
        reads: defaultdict[int, dict[str, PageRead]] = defaultdict(dict)
        for day, url, topics, weight in self._store.all(query, person):
            reads[day][url] = PageRead(_decode_topics(topics), weight)
        return reads

    def add_anonymous_read(self, read: ReadPage) -> None:
        """Count a read that belongs to nobody, because its visitor refused analytics."""
        day = read.at.toordinal()
        item = self._item(read.url, read.topics)
        self._store.execute(
            "INSERT INTO anonymous_reads VALUES (?, ?, 1) "
            "ON CONFLICT DO UPDATE SET reads = reads + 1",
            item.id,
            day,
        )
        for name in ("", *item.topic_terms):
            self._count(day, item.site, name, reads=1, capped=0)

    def replace_reads(self, person: int, old: DailyReads, new: DailyReads) -> None:
        """Replace a person's reads on the days that differ. Call it once for each person."""
        for day, reads in old.items():
            if reads != new.get(day):
                items = [self._item(url, read.topics) for url, read in reads.items()]
                self._count_day(day, items, sign=-1)
                self._removed_days.append((person, day))
                self._maybe_unread.update(item.id for item in items)
        for day, reads in new.items():
            if reads != old.get(day):
                items = [self._item(url, read.topics) for url, read in reads.items()]
                self._count_day(day, items, sign=1)
                for item, read in zip(items, reads.values(), strict=True):
                    self._added_rows.append((person, day, item.id, read.weight))

    def retag(self, url: str | None = None) -> None:
        """Give the items of a URL, or all items, their current terms, and move their counts."""
        query = (
            "SELECT i.id, i.url, i.site, i.topics, i.terms, p.terms "
            "FROM items i LEFT JOIN pages p USING (url)"
        )
        store = self._store
        rows = store.all(f"{query} WHERE i.url=?", url) if url else store.all(query)
        for item, item_url, site, topics, stored_terms, stored_page_terms in rows:
            old = set(msgspec.json.decode(stored_terms))
            new = self._terms(item_url, _decode_topics(topics), stored_page_terms)
            if old == set(new):
                continue
            for name in old.difference(new):
                store.execute("DELETE FROM item_terms WHERE term=? AND item=?", name, item)
                self._count_item(item, site, name, sign=-1)
            for name in set(new) - old:
                store.execute("INSERT INTO item_terms VALUES (?, ?)", name, item)
                self._count_item(item, site, name, sign=1)
            store.all("UPDATE items SET terms=?, change=? WHERE id=?", new, self._change, item)

    def flush(self) -> None:
        """Write the reads and the counts, and delete the items that nobody reads any more."""
        store = self._store
        store.execute_many("DELETE FROM reads WHERE person=? AND day=?", self._removed_days)
        store.execute_many("INSERT INTO reads VALUES (?, ?, ?, ?)", self._added_rows)
        unread = store.all(
            "DELETE FROM items WHERE id IN (SELECT value FROM json_each(?)) "
            "AND NOT EXISTS (SELECT 1 FROM reads WHERE item = items.id) "
            "AND NOT EXISTS (SELECT 1 FROM anonymous_reads WHERE item = items.id) "
            "RETURNING id, terms",
            self._maybe_unread,
        )
        store.execute_many(
            "DELETE FROM item_terms WHERE term=? AND item=?",
            ((name, item) for item, terms in unread for name in msgspec.json.decode(terms)),
        )
        store.execute_many(
            "INSERT INTO reading VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET reads = reads + excluded.reads, capped = capped + excluded.capped",
            ((*key, count, self._capped[key]) for key, count in self._reads.items()),
        )
        store.execute_many(
            "DELETE FROM reading WHERE day=? AND site=? AND topic=? AND reads=0",
            (key for key, count in self._reads.items() if count <= 0),
        )

    def _item(self, url: str, topics: tuple[str, ...]) -> _Item:
        """Return the item of a read, adding it if it is new."""
        if (url, topics) not in self._items:
            query = "SELECT id, site, terms FROM items WHERE url=? AND topics=?"
            found = self._store.all(query, url, list(topics))
            [(item, site, terms)] = found or self._add_item(url, topics)
            topic_terms = list(filter(is_topic_term, msgspec.json.decode(terms)))
            self._items[url, topics] = _Item(item, site, topic_terms)
        return self._items[url, topics]

    def _add_item(self, url: str, topics: tuple[str, ...]) -> list[tuple[int, str, str]]:
        store = self._store
        terms = self._terms(url, topics, store.one("SELECT terms FROM pages WHERE url=?", url))
        insert = "INSERT INTO items VALUES (NULL, ?, ?, ?, ?, 0) RETURNING id, site, terms"
        added = store.all(insert, url, site_of(url), list(topics), terms)
        rows = [(name, added[0][0]) for name in terms]
        store.execute_many("INSERT INTO item_terms VALUES (?, ?)", rows)
        return added

    def _terms(self, url: str, topics: Iterable[str], stored_page_terms: str | None) -> list[str]:
        if stored_page_terms is None:
            return [url_term(url), *page_terms(topics, (), self._known)]
        return [url_term(url), *msgspec.json.decode(stored_page_terms)]

    def _count_day(self, day: int, items: Iterable[_Item], *, sign: int) -> None:
        """Add one person's reads of a day to the counts, or with a sign of -1 take them out."""
        counts = Counter((item.site, name) for item in items for name in ("", *item.topic_terms))
        for (site, name), count in counts.items():
            self._count(day, site, name, sign * count, sign * min(count, MAX_DAILY_READS))

    def _count_item(self, item: int, site: str, name: str, *, sign: int) -> None:
        """Add all reads of an item to a term's counts, or with a sign of -1 take them out."""
        if is_topic_term(name):
            rows = self._store.all(READS_BY_DAY, item, site, name, MAX_DAILY_READS)
            for day, reads, capped in rows:
                self._count(day, site, name, sign * reads, sign * capped)

    def _count(self, day: int, site: str, name: str, reads: int, capped: int) -> None:
        for key in ((day, site, name), (day, "", name)):
            self._reads[key] += reads
            self._capped[key] += capped

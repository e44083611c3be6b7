"""Puts the events of the enriched streams and `profiles` into the read store."""

from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from tagwell.audience.page_indexer import index_page
from tagwell.audience.review_queue import index_unsure_values
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell.audience.terms import ACCOUNT, MAX_A_DAY, Cell, reading_of, term, terms_of
from tagwell_core.text import fold
from tagwell_models.entities.companies import company_id
from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED, Account, Enriched, Profile
from tagwell_streams.log import Message

STREAMS = ("companies.enriched", "pages.enriched", "registrations.enriched", "profiles")
read_profile = msgspec.json.Decoder(Profile).decode


class Indexer:
    def __init__(self, store: ReadStore, half_life_days: float, tasks: Mapping[str, Task]) -> None:
        self._tasks, self._generation = tasks, store.version[0]
        self._store = store
        self._half_life = half_life_days

    def file(self, stream: str, messages: Sequence[Message]) -> None:
        """Skips what another process has filed meanwhile."""
        store = self._store
        with store.transaction():
            if store.version[0] != self._generation:
                raise StoreRebuilt
            positions, latest = store.positions(stream), {}
            for message in messages:
                if message.origin.offset >= positions.get(message.origin.partition, 0):
                    positions[message.origin.partition] = message.origin.offset + 1
                    latest[(message.key or b"").decode()] = message.value
            store.note("change", change := store.version[1] + 1)
            if stream == "profiles":
                self._profiles(latest, change)
            else:
                self._records(stream.removesuffix(".enriched"), latest)
            rows = ((stream, *position) for position in positions.items())
            store.each("REPLACE INTO positions VALUES (?, ?, ?)", rows)

    def _records(self, stream: str, latest: Mapping[str, bytes | None]) -> None:
        for key, value in latest.items():
            event = msgspec.json.decode(value, type=ENRICHED[stream]) if value else None
            index_unsure_values(self._store, stream, key, event, self._tasks)
            if stream == "pages":
                index_page(self._store, key, event)
            elif stream == "companies":
                self._company(key, event)

    def _profiles(self, latest: Mapping[str, bytes | None], change: int) -> None:
        store, gone, added = self._store, [], []
        reads: Counter[Cell] = Counter()
        capped: Counter[Cell] = Counter()
        for visitor, value in latest.items():
            found = store.all("SELECT id, account, event FROM profiles WHERE visitor=?", visitor)
            row, was_in, stored = found[0] if found else (None, None, None)
            if value == stored:
                continue
            old, new = (read_profile(x) if x else None for x in (stored, value))
            account = self._join(new.account) if new and new.account else None
            if was_in:
                store.all("UPDATE accounts SET people = people - 1 WHERE id=?", was_in)
                store.all("DELETE FROM accounts WHERE id=? AND people=0", was_in)
            values = row, visitor if new else None, account, change, value
            row = store.one("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?) RETURNING id", *values)
            before = terms_of(old, self._half_life) | ({ACCOUNT: was_in} if was_in else {})
            after = terms_of(new, self._half_life) | ({ACCOUNT: account} if account else {})
            gone += [(name, row) for name in before.keys() - after.keys()]
            added += [(name, row, x) for name, x in after.items() - before.items()]
            for sign, profile in ((-1, old), (1, new)):
                for (day, site, topic), count in reading_of(profile).items():
                    reads[day, site, topic] += sign * count
                    reads[day, "", topic] += sign * count
                    capped[day, site, topic] += sign * min(count, MAX_A_DAY)
        store.each("DELETE FROM terms WHERE term=? AND profile=?", gone)
        store.each("REPLACE INTO terms VALUES (?, ?, ?)", sorted(added))
        store.each(
            "INSERT INTO reading VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET reads = reads + excluded.reads, capped = capped + excluded.capped",
            ((*cell, count, capped[cell]) for cell, count in reads.items()),
        )
        store.each(
            "DELETE FROM reading WHERE day=? AND site=? AND topic=? AND reads=0",
            (cell for cell, count in reads.items() if count <= 0),
        )

    def _join(self, account: Account) -> int:
        counting = "UPDATE accounts SET people = people + 1, name = min(name, ?) WHERE key=?"
        if row := self._store.one(f"{counting} RETURNING id", account.name, account.id):
            return int(row)
        spelling = account.id if account.id.startswith("domain:") else company_id(account.name)
        values = account.id, account.name, spelling, self._company_of(account.id, spelling)
        adding = "INSERT INTO accounts VALUES (NULL, ?, ?, ?, ?, 1) RETURNING id"
        return int(self._store.one(adding, *values))

    def _company_of(self, key: str, spelling: str) -> str | None:
        """The one with the account's id, or else the only one with its name or domain."""
        for name in (term("", key), spelling):
            found = self._store.all("SELECT company FROM company_terms WHERE term=? LIMIT 2", name)
            if len(found) == 1:
                return str(found[0][0])
        return None

    def _company(self, key: str, event: Enriched | None) -> None:
        store, terms = self._store, set()
        old = store.all("DELETE FROM company_terms WHERE company=? RETURNING term", key)
        if event:
            terms = {term(task, x.id) for task, tag in event.tags.items() for x in tag.labels}
            terms.add(term("", key))
            if "name" in event.record:
                terms.add(company_id(event.record["name"]))
            if domain := event.record.get("domain"):
                host = fold(domain).split("//")[-1].split("/")[0].removeprefix("www.")
                terms.add(f"domain:{host}")
        store.each("INSERT INTO company_terms VALUES (?, ?)", ((x, key) for x in terms))
        for row, account, spelling in store.all(
            "SELECT id, key, spelling FROM accounts "
            "WHERE key=? OR spelling IN (SELECT value FROM json_each(?))",
            key,
            terms ^ {name for (name,) in old},
        ):
            company = self._company_of(account, spelling)
            store.all("UPDATE accounts SET company=? WHERE id=?", company, row)

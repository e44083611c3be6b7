"""Writes the events of the enriched streams and of `profiles` into the read store."""

from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from tagwell.audience.audit_sample import index_audit_sample
from tagwell.audience.page_indexer import index_page
from tagwell.audience.profile_terms import (
    ACCOUNT,
    MAX_DAILY_READS,
    DaySiteTopic,
    profile_terms,
    read_counts,
    term,
)
from tagwell.audience.review_queue import index_unsure_values
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell_core.text import fold
from tagwell_models.entities.companies import company_id
from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED, Account, Enriched, Profile
from tagwell_streams.log import Message

STREAMS = ("companies.enriched", "pages.enriched", "registrations.enriched", "profiles")
decode_profile = msgspec.json.Decoder(Profile).decode


class Indexer:
    """Applies messages to one generation of the store, exactly once each."""

    def __init__(self, store: ReadStore, half_life_days: float, tasks: Mapping[str, Task]) -> None:
        self._store = store
        self._half_life_days = half_life_days
        self._tasks = tasks
        self._generation = store.version.generation

    def index(self, stream: str, messages: Sequence[Message]) -> None:
        """Apply a batch in one transaction, skipping what another process has applied already."""
        store = self._store
        with store.transaction():
            if store.version.generation != self._generation:
                raise StoreRebuilt
            positions = store.positions(stream)
            latest = {}
            for message in messages:
                if message.origin.offset >= positions.get(message.origin.partition, 0):
                    positions[message.origin.partition] = message.origin.offset + 1
                    latest[(message.key or b"").decode()] = message.value
            change = store.version.change + 1
            store.set_fact("change", change)
            if stream == "profiles":
                self._index_profiles(latest, change)
            else:
                self._index_records(stream.removesuffix(".enriched"), latest)
            rows = ((stream, *position) for position in positions.items())
            store.execute_many("REPLACE INTO positions VALUES (?, ?, ?)", rows)

    def _index_records(self, stream: str, latest: Mapping[str, bytes | None]) -> None:
        for key, value in latest.items():
            event = msgspec.json.decode(value, type=ENRICHED[stream]) if value else None
            index_unsure_values(self._store, stream, key, event, self._tasks)
            index_audit_sample(self._store, stream, key, event, self._tasks)
            if stream == "pages":
                index_page(self._store, key, event)
            elif stream == "companies":
                self._index_company(key, event)

    def _index_profiles(self, latest: Mapping[str, bytes | None], change: int) -> None:
        """Store each profile, and update the terms and read counts by how it has changed."""
        store = self._store
        removed_terms = []
        added_terms = []
        reads: Counter[DaySiteTopic] = Counter()
        capped_reads: Counter[DaySiteTopic] = Counter()
        for visitor, value in latest.items():
            found = store.all("SELECT id, account, event FROM profiles WHERE visitor=?", visitor)
            row, old_account, stored = found[0] if found else (None, None, None)
            if value == stored:
                continue
            old = decode_profile(stored) if stored else None
            new = decode_profile(value) if value else None
            account = self._join_account(new.account) if new and new.account else None
            if old_account:
                self._leave_account(old_account)
            values = row, visitor if new else None, account, change, value
            row = store.one("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?) RETURNING id", *values)
            before = self._terms(old, old_account)
            after = self._terms(new, account)
            removed_terms += [(name, row) for name in before.keys() - after.keys()]
            added_terms += [(name, row, score) for name, score in after.items() - before.items()]
            for sign, profile in ((-1, old), (1, new)):
                for (day, site, topic), count in read_counts(profile).items():
                    reads[day, site, topic] += sign * count
                    reads[day, "", topic] += sign * count
                    capped_reads[day, site, topic] += sign * min(count, MAX_DAILY_READS)
        store.execute_many("DELETE FROM terms WHERE term=? AND profile=?", removed_terms)
        store.execute_many("REPLACE INTO terms VALUES (?, ?, ?)", sorted(added_terms))
        store.execute_many(
            "INSERT INTO reading VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET reads = reads + excluded.reads, capped = capped + excluded.capped",
            ((*key, count, capped_reads[key]) for key, count in reads.items()),
        )
        store.execute_many(
            "DELETE FROM reading WHERE day=? AND site=? AND topic=? AND reads=0",
            (key for key, count in reads.items() if count <= 0),
        )

    def _terms(self, profile: Profile | None, account: int | None) -> dict[str, float]:
        terms = profile_terms(profile, self._half_life_days)
        if account:
            terms[ACCOUNT] = account
        return terms

    def _join_account(self, account: Account) -> int:
        """Count one more person in an account, adding it if it is new. Returns its row id."""
        update = "UPDATE accounts SET people = people + 1, name = min(name, ?) WHERE key=?"
        row = self._store.one(f"{update} RETURNING id", account.name, account.id)
        if row:
            return int(row)
        spelling = account.id if account.id.startswith("domain:") else company_id(account.name)
        company = self._find_company(account.id, spelling)
        insert = "INSERT INTO accounts VALUES (NULL, ?, ?, ?, ?, 1) RETURNING id"
        return int(self._store.one(insert, account.id, account.name, spelling, company))

    def _leave_account(self, row: int) -> None:
        self._store.execute("UPDATE accounts SET people = people - 1 WHERE id=?", row)
        self._store.execute("DELETE FROM accounts WHERE id=? AND people=0", row)

    def _find_company(self, account_id: str, spelling: str) -> str | None:
        """Return the company with an account's id, or else the only one with its name or domain."""
        for name in (term("", account_id), spelling):
            found = self._store.all("SELECT company FROM company_terms WHERE term=? LIMIT 2", name)
            if len(found) == 1:
                return str(found[0][0])
        return None

    def _index_company(self, key: str, event: Enriched | None) -> None:
        """Replace a company's terms, and match again the accounts that this may affect."""
        store = self._store
        deleted = store.all("DELETE FROM company_terms WHERE company=? RETURNING term", key)
        terms = _company_terms(key, event) if event else set()
        rows = [(name, key) for name in terms]
        store.execute_many("INSERT INTO company_terms VALUES (?, ?)", rows)
        affected = store.all(
            "SELECT id, key, spelling FROM accounts "
            "WHERE key=? OR spelling IN (SELECT value FROM json_each(?))",
            key,
            terms ^ {name for (name,) in deleted},
        )
        for row, account_id, spelling in affected:
            company = self._find_company(account_id, spelling)
            store.execute("UPDATE accounts SET company=? WHERE id=?", company, row)


def _company_terms(key: str, event: Enriched) -> set[str]:
    """Return the terms by which a company is found: its labels, id, name and domain."""
    terms = {term(task, label.id) for task, tag in event.tags.items() for label in tag.labels}
    terms.add(term("", key))
    if "name" in event.record:
        terms.add(company_id(event.record["name"]))
    domain = event.record.get("domain")
    if domain:
        host = fold(domain).split("//")[-1].split("/")[0].removeprefix("www.")
        terms.add(f"domain:{host}")
    return terms

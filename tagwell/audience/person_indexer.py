"""Writes `profiles`, `people` and contact details into the read store, as one row a person."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property

import msgspec

from tagwell.audience import people
from tagwell.audience.account_indexer import join_account, leave_account, upgrade_account
from tagwell.audience.former_members import RECORD, add_former_member, note_tombstone, restore_row
from tagwell.audience.people import PersonSources, PersonSummary
from tagwell.audience.profile_terms import (
    ACCOUNT,
    FORM,
    INTERACTION,
    MARKETING_GIVEN,
    MARKETING_REFUSED,
    PERSON,
    SITE,
    activity_term,
    term,
)
from tagwell.audience.read_indexer import DailyReads, PageRead, ReadIndexer
from tagwell.audience.search_indexer import search_words
from tagwell.audience.store import ReadStore
from tagwell_core.errors import check_format
from tagwell_streams.audience_events import LIVE_WINDOW
from tagwell_streams.events import PersonDetails, ReadPage
from tagwell_streams.log import Message
from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages.profiles.visitor import MAX_READS

MAX_CONTACT_WORDS = 50


class PersonIndexer:
    """Applies the changes of one transaction. It takes the latest message of each key."""

    def __init__(
        self, store: ReadStore, settings: AudienceSettings, reads: ReadIndexer, change: int
    ) -> None:
        self._store = store
        self._settings = settings
        self._reads = reads
        self._change = change
        self._is_live = store.is_live
        self._live_since = datetime.now(UTC) - LIVE_WINDOW
        self._live_readers: set[str] = set()
        self._removed_terms: list[tuple[str, int]] = []
        self._added_terms: list[tuple[str, int, float]] = []

    def index_profiles(self, latest: Mapping[str, Message]) -> None:
        store = self._store
        for visitor, message in latest.items():
            if message.value:
                if self._is_live and self._has_new_read(visitor, message.value):
                    self._live_readers.add(visitor)
                store.execute("REPLACE INTO profiles VALUES (?, ?)", visitor, message.value)
            else:
                store.execute("DELETE FROM profiles WHERE visitor=?", visitor)
        self._refresh([*latest, *people.people_with(store, people.VISITOR, list(latest))])
        self._note_tombstones(latest)

    def index_identities(self, latest: Mapping[str, Message]) -> None:
        """Store entries of `people`. A visitor who joins or leaves one is refreshed too."""
        store = self._store
        affected = list(latest)
        for key, message in latest.items():
            visitors: Iterable[str] = ()
            registrations = set()
            records = set()
            if message.value:
                identity = people.decode_identity(message.value)
                visitors = identity.visitors
                for registration in identity.registrations:
                    registrations |= {registration.id, people.registration_key(registration)}
                    records.add(people.registration_key(registration))
                row = key, message.value, message.time.timestamp()
                store.execute("REPLACE INTO identities VALUES (?, ?, ?)", *row)
            else:
                store.execute("DELETE FROM identities WHERE person=?", key)
            affected += self._replace_identifiers(key, people.VISITOR, visitors)
            affected += visitors
            self._replace_identifiers(key, people.REGISTRATION, filter(None, registrations))
            self._replace_identifiers(key, RECORD, filter(None, records))
        self._refresh(affected)
        self._note_tombstones(latest)

    def index_contacts(self, latest: Mapping[str, Message]) -> None:
        """Store each person's markers, and those of their fields that the settings list."""
        for key, message in latest.items():
            details = PersonDetails((), {})
            if message.value:
                details = msgspec.json.decode(message.value, type=PersonDetails)
                check_format(details.format, 1, "A person's contact details")
            self._replace_identifiers(key, people.MARKER, details.markers)
            self._note_act(key, details.acted_at)
            listed = self._settings.contact_fields
            fields = {name: value for name, value in details.fields.items() if name in listed}
            searchable = search_words(" ".join(fields.values()))[:MAX_CONTACT_WORDS]
            self._replace_identifiers(key, people.CONTACT_WORD, searchable)
            if fields:
                row = key, msgspec.json.encode(fields)
                self._store.execute("REPLACE INTO contacts VALUES (?, ?)", *row)
            else:
                self._store.execute("DELETE FROM contacts WHERE person=?", key)
        self._note_tombstones(latest)

    def remove_expired(self) -> None:
        """Remove the people who have no profile, and who have been away for `kept_days`."""
        rows = self._store.all("SELECT key FROM people WHERE heard < ?", self._expiry)
        self._refresh(key for (key,) in rows)

    @property
    def _expiry(self) -> float:
        return time.time() - timedelta(days=self._settings.kept_days).total_seconds()

    @cached_property
    def _has_watches(self) -> bool:
        return bool(self._store.one("SELECT 1 FROM watched LIMIT 1"))

    def _note_tombstones(self, latest: Mapping[str, Message]) -> None:
        if any(message.value is None for message in latest.values()):
            note_tombstone(self._store)

    def _note_act(self, key: str, acted_at: datetime | None) -> None:
        """Record a person's latest registration, login or choice, to be handled if it is new."""
        if acted_at is None:
            self._store.execute("DELETE FROM acts WHERE person=?", key)
            return
        self._store.execute(
            "INSERT INTO acts VALUES (?1, ?2, ?3) "
            "ON CONFLICT DO UPDATE SET at=?2, change=?3 WHERE at != ?2",
            key,
            acted_at.timestamp(),
            self._change if self._is_live and acted_at >= self._live_since else None,
        )

    def _has_new_read(self, visitor: str, encoded: bytes) -> bool:
        """Return whether a profile has a recent read that the stored one lacks.

        A backfill brings old times, and a sweep changes only tags, so neither counts.
        """
        new = people.decode_profile(encoded)
        if new.at < self._live_since:
            return False
        stored = self._store.one("SELECT event FROM profiles WHERE visitor=?", visitor)
        old = people.decode_profile(stored) if stored else None
        if new.bot:
            # Its profile lists no reads.
            return bool(old and not old.bot)
        known = {(read.at.date(), read.url, read.type) for read in old.reads} if old else set()
        return any(
            (read.at.date(), read.url, read.type) not in known
            for read in new.reads
            if read.at >= self._live_since
        )

    def _replace_identifiers(self, key: str, kind: str, values: Iterable[str]) -> list[str]:
        """Replace a person's identifiers of one kind, and return those that they had."""
        delete = "DELETE FROM identifiers WHERE person=? AND kind=? RETURNING value"
        old = [value for (value,) in self._store.all(delete, key, kind)]
        rows = [(kind, value, key) for value in values]
        self._store.execute_many("INSERT OR IGNORE INTO identifiers VALUES (?, ?, ?)", rows)
        return old

    def _refresh(self, keys: Iterable[str]) -> None:
        """Assemble these people again from their messages."""
        store = self._store
        for key in dict.fromkeys(keys):
            self._replace_person(people.load_sources(store, key))
        store.execute_many("DELETE FROM terms WHERE term=? AND person=?", self._removed_terms)
        store.execute_many("REPLACE INTO terms VALUES (?, ?, ?)", sorted(self._added_terms))

    def _replace_person(self, sources: PersonSources) -> None:
        """Replace a person's row, and update their terms and reads by how they have changed."""
        store = self._store
        found = store.all("SELECT id, account, summary FROM people WHERE key=?", sources.key)
        row, old_account, stored = found[0] if found else (None, None, None)
        old = people.decode_summary(stored) if stored else None
        heard = None if sources.profiles else sources.heard
        is_expired = heard is not None and heard < self._expiry
        new = None if sources.is_bot or is_expired else sources.summary()
        if not sources.is_known:
            store.execute("DELETE FROM outbox WHERE person=?", sources.key)
        if old is None and new is None:
            return
        if old is None and self._has_watches:
            row = restore_row(store, sources.key)
        if new and new.account and sources.identity is None:
            new = msgspec.structs.replace(new, account=upgrade_account(store, new.account))

        account = old_account
        if (old and old.account) != (new and new.account):
            account = join_account(store, new.account) if new and new.account else None
            if old_account:
                leave_account(store, old_account)
        row = store.one(
            "REPLACE INTO people VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
            row,
            new and new.key,
            account,
            self._change,
            _complete_since(sources) if new else None,
            heard if new else None,
            msgspec.json.encode(new) if new else None,
        )

        before = _person_terms(old, old_account)
        after = _person_terms(new, account)
        self._removed_terms += [(name, row) for name in before.keys() - after.keys()]
        self._added_terms += [(name, row, value) for name, value in after.items() - before.items()]
        old_reads = self._reads.stored_reads(row) if old else {}
        new_reads = _daily_reads(sources.reads) if new else {}
        self._reads.replace_reads(row, old_reads, new_reads)

        if old and new is None and self._has_watches:
            has_ended_as_refuser = sources.identity is None and old.consent.marketing is False
            add_former_member(store, row, old, may_be_named=not has_ended_as_refuser)
        has_read = any(profile.key in self._live_readers for profile in sources.profiles)
        if has_read or (is_expired and self._is_live):
            store.execute(
                "INSERT INTO activity VALUES (?1, ?2, ?2) ON CONFLICT DO UPDATE SET last_change=?2",
                row,
                self._change,
            )


def _person_terms(person: PersonSummary | None, account: int | None) -> dict[str, float]:
    """Return a person's terms with their values."""
    if person is None:
        return {}
    names = [PERSON]
    names += [term(task, label) for task, labels in person.tags.items() for label in labels]
    names += [activity_term(SITE, site) for site in person.sites]
    names += [activity_term(INTERACTION, name) for name in person.interaction_types]
    names += [activity_term(FORM, each.form) for each in person.registrations if each.form]
    if person.consent.marketing is not None:
        names.append(MARKETING_GIVEN if person.consent.marketing else MARKETING_REFUSED)
    terms = dict.fromkeys(names, 0.0)
    if account:
        terms[ACCOUNT] = account
    return terms


def _daily_reads(reads: Iterable[ReadPage]) -> DailyReads:
    """Group reads by day and URL. The weights of a page's types of interaction add up."""
    daily: defaultdict[int, dict[str, PageRead]] = defaultdict(dict)
    for read in reads:
        if read.weight:
            pages = daily[read.at.toordinal()]
            topics, weight = pages.get(read.url, PageRead((), 0))
            pages[read.url] = PageRead(topics or read.topics, weight + read.weight)
    return daily


def _complete_since(sources: PersonSources) -> int:
    """Return the day since which no profile of a person has dropped a read for lack of room."""
    full = [profile for profile in sources.profiles if len(profile.reads) >= MAX_READS]
    return max((profile.reads[0].at.toordinal() for profile in full), default=0)

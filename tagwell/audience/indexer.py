"""Writes the messages of the streams that the read store follows into it."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import msgspec

from tagwell.audience.account_indexer import index_company
from tagwell.audience.audit_sample import index_audit_sample
from tagwell.audience.page_indexer import index_page, published_at, retag_pages
from tagwell.audience.page_terms import stored_topic_terms, topic_terms
from tagwell.audience.people import CONTACT_WORD
from tagwell.audience.person_indexer import PersonIndexer
from tagwell.audience.read_indexer import ReadIndexer
from tagwell.audience.records import index_record
from tagwell.audience.review_queue import index_unsure_values
from tagwell.audience.search_indexer import index_for_search
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell.audience.taxonomies import current_taxonomy
from tagwell.audience.write_ahead_log import note_erasure
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_streams.audience_events import LIVE_WINDOW
from tagwell_streams.events import ENRICHED, TOPIC_TASK, Enriched, ReadPage
from tagwell_streams.intake.urls import is_web_page
from tagwell_streams.log import Message
from tagwell_streams.topics import internal

logger = logging.getLogger(__name__)
CONTACTS = internal("contacts")
ANONYMOUS_READS = internal("anonymous-reads")
STREAMS = (
    "companies.enriched",
    "pages.enriched",
    "registrations.enriched",
    # A refusal of consent must be known before the reads that it is about.
    "people",
    CONTACTS,
    "profiles",
    ANONYMOUS_READS,
)


class Indexer:
    """Applies messages to one generation of the store, exactly once each."""

    def __init__(self, home: Home, store: ReadStore) -> None:
        self._home = home
        self._store = store
        self._settings = home.settings.audience
        self._generation = store.version.generation

    @property
    def has_same_settings(self) -> bool:
        """Whether the last process to open the store had this one's `audience` settings."""
        return bool(self._store.get_fact("settings") == msgspec.json.encode(self._settings))

    def apply_settings(self) -> None:
        """Record the settings. Other contact fields erase all, which are then indexed again."""
        if self.has_same_settings:
            return
        store = self._store
        contact_fields = msgspec.json.encode(sorted(self._settings.contact_fields))
        with store.transaction():
            store.set_fact("settings", msgspec.json.encode(self._settings))
            if store.get_fact("contact_fields") != contact_fields:
                note_erasure(store)
                store.execute("DELETE FROM contacts")
                store.execute("DELETE FROM identifiers WHERE kind=?", CONTACT_WORD)
                store.execute("DELETE FROM positions WHERE stream=?", CONTACTS)
                store.set_fact("contact_fields", contact_fields)

    def follow_taxonomy(self) -> None:
        """If the taxonomy of topics has changed, index the pages and reads by the new one."""
        store = self._store
        try:
            taxonomy = current_taxonomy(self._home, TOPIC_TASK)
        except (TagwellError, OSError) as error:
            # The file may be half edited. A query that needs it reports the error.
            logger.debug("The read store keeps its topics as they are: %s", error)
            return
        if store.get_fact("taxonomy") == taxonomy.version:
            return
        with self._change():
            known = topic_terms(taxonomy)
            store.set_fact("taxonomy", taxonomy.version)
            store.set_fact("topic_terms", msgspec.json.encode(known))
            retag_pages(store, known)
            reads = ReadIndexer(store, known, store.version.change)
            reads.retag()
            reads.flush()

    def remove_expired(self) -> None:
        """Remove the people and the new pages that have grown too old."""
        with self._change(), self._indexers() as (people, _):
            people.remove_expired()
            oldest = datetime.now(UTC) - LIVE_WINDOW
            self._store.execute("DELETE FROM new_pages WHERE published < ?", oldest.timestamp())
            self._store.execute("DELETE FROM pushes WHERE at < ?", oldest.timestamp())

    def index(self, stream: str, messages: Sequence[Message]) -> None:
        """Apply a batch in one transaction, skipping what another process has applied already."""
        store = self._store
        with self._change(), self._indexers() as (people, reads):
            positions = store.positions(stream)
            new = []
            for message in messages:
                if message.origin.offset >= positions.get(message.origin.partition, 0):
                    positions[message.origin.partition] = message.origin.offset + 1
                    new.append(message)
            latest = {(message.key or b"").decode(): message for message in new}
            if any(message.value is None for message in new):
                note_erasure(store)
            if stream == "profiles":
                people.index_profiles(latest)
            elif stream == "people":
                people.index_identities(latest)
            elif stream == CONTACTS:
                people.index_contacts(latest)
            elif stream == ANONYMOUS_READS:
                for message in new:
                    reads.add_anonymous_read(_decode_read(message.value or b""))
            else:
                self._index_records(stream.removesuffix(".enriched"), latest, reads)
            rows = ((stream, *position) for position in positions.items())
            store.execute_many("REPLACE INTO positions VALUES (?, ?, ?)", rows)

    @contextmanager
    def _change(self) -> Iterator[None]:
        """Make a numbered change in a transaction, unless the store has other settings by now."""
        store = self._store
        with store.transaction():
            if store.version.generation != self._generation or not self.has_same_settings:
                raise StoreRebuilt
            store.next_change()
            yield

    @contextmanager
    def _indexers(self) -> Iterator[tuple[PersonIndexer, ReadIndexer]]:
        store = self._store
        change = store.version.change
        reads = ReadIndexer(store, stored_topic_terms(store), change)
        yield PersonIndexer(store, self._settings, reads, change), reads
        reads.flush()

    def _index_records(
        self, stream: str, latest: Mapping[str, Message], reads: ReadIndexer
    ) -> None:
        store = self._store
        tasks = self._home.settings.tasks
        known = stored_topic_terms(store)
        for key, message in latest.items():
            value = message.value
            event = msgspec.json.decode(value, type=ENRICHED[stream]) if value else None
            index_record(store, stream, key, event)
            index_for_search(store, stream, key, event)
            index_unsure_values(store, stream, key, event, tasks)
            index_audit_sample(store, stream, key, event, tasks)
            if stream == "pages":
                index_page(store, key, event, known)
                reads.retag(key)
                if event:
                    self._note_if_new(key, event)
            elif stream == "companies":
                index_company(store, key, event)

    def _note_if_new(self, url: str, event: Enriched) -> None:
        """Queue a newly published page for `next_page` events, once, and not in a rebuild."""
        published = published_at(event)
        now = datetime.now(UTC)
        if not (published and published >= now - LIVE_WINDOW and is_web_page(url)):
            self._store.execute("UPDATE new_pages SET is_pending = 0 WHERE url=?", url)
            return
        upsert = "INSERT INTO new_pages VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET published=?2"
        is_pending = self._store.is_live or published > now
        self._store.execute(upsert, url, published.timestamp(), is_pending)


_decode_read = msgspec.json.Decoder(ReadPage).decode

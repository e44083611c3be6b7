"""Indexes the words of pages' titles, companies' names and form values, for the console's search.

The index is three plain tables. FTS5 would keep a forgotten person's words in its old segments.
"""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from tagwell.audience.store import ReadStore
from tagwell_core.text import text_digest, words
from tagwell_streams.events import Enriched

MAX_TEXT_CHARACTERS = 500
"""Only the start of a longer value, such as a message, is indexed."""
FIELDS_THAT_ARE_NO_ANSWER = frozenset({"id", "id_source", "visitor", "at", "user_agent"})


class _Entry(NamedTuple):
    field: str
    identity: str
    text: str


def search_words(text: str) -> list[str]:
    """Return a text's distinct words without their accents, so that "muller" finds "Müller"."""
    letters = unicodedata.normalize("NFKD", text)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return list(dict.fromkeys(words(plain)))


def index_for_search(store: ReadStore, stream: str, key: str, event: Enriched | None) -> None:
    """Replace what a record is found by. With no event, only remove it."""
    query = (
        "SELECT field, identity, text, id FROM search_records r JOIN search_entries ON id = entry "
        "WHERE r.stream=? AND key=?"
    )
    old = {_Entry(*values): row for *values, row in store.all(query, stream, key)}
    new = set(_entries(stream, key, event)) if event else set()
    for entry in old.keys() - new:
        _remove(store, stream, key, old[entry], entry.text)
    for entry in new - old.keys():
        _add(store, stream, key, entry)


def _entries(stream: str, key: str, event: Enriched) -> Iterator[_Entry]:
    record = event.record
    if stream == "pages":
        yield _Entry("", key, (record.get("title") or key)[:MAX_TEXT_CHARACTERS])
    elif stream == "companies":
        names = filter(None, (record.get("name"), record.get("domain"), key))
        yield _Entry("", key, " ".join(names)[:MAX_TEXT_CHARACTERS])
    else:
        for field, value in record.items():
            if isinstance(value, str) and value.strip() and field not in FIELDS_THAT_ARE_NO_ANSWER:
                yield _Entry(field, text_digest(value), value[:MAX_TEXT_CHARACTERS])


def _add(store: ReadStore, stream: str, key: str, entry: _Entry) -> None:
    upsert = (
        "INSERT INTO search_entries VALUES (NULL, ?, ?, ?, ?, 1) "
        "ON CONFLICT DO UPDATE SET records = records + 1 RETURNING id, records"
    )
    [(row, records)] = store.all(upsert, stream, *entry)
    store.execute("INSERT INTO search_records VALUES (?, ?, ?)", stream, key, row)
    if records == 1:
        postings = [(stream, word, row) for word in search_words(entry.text)]
        store.execute_many("INSERT INTO search_words VALUES (?, ?, ?)", postings)


def _remove(store: ReadStore, stream: str, key: str, row: int, text: str) -> None:
    store.execute(
        "DELETE FROM search_records WHERE stream=? AND key=? AND entry=?", stream, key, row
    )
    update = "UPDATE search_entries SET records = records - 1 WHERE id=? RETURNING records"
    if store.one(update, row) == 0:
        store.execute("DELETE FROM search_entries WHERE id=?", row)
        postings = [(stream, word, row) for word in search_words(text)]
        store.execute_many(
            "DELETE FROM search_words WHERE stream=? AND word=? AND entry=?", postings
        )

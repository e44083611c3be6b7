"""The queries on one person, and the search for people."""

from datetime import datetime
from typing import Literal

import msgspec

from tagwell.audience.interests import Scores, interest_scores, strongest
from tagwell.audience.members import (
    SegmentMember,
    contact_fields,
    describe_people,
    label_names,
)
from tagwell.audience.page_terms import ENTITY, TAGGED, term_values
from tagwell.audience.people import (
    CONTACT_WORD,
    REGISTRATION,
    PersonSources,
    PersonSummary,
    find_person,
    load_sources,
    load_summaries,
    matching_people,
    people_with,
)
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.search_indexer import search_words
from tagwell.audience.store import NotFound, ReadStore
from tagwell_core.hashing import digest
from tagwell_streams.events import (
    TOPIC_TASK,
    VIEW,
    Account,
    Consent,
    Enriched,
    Interest,
    PersonRegistration,
    Profile,
    ReadPage,
)
from tagwell_streams.stages.profiles.visitor import MAX_INTERESTS

MIN_PREFIX_CHARACTERS = 3
MAX_SEARCHED_WORDS = 5
InterestKind = Literal["topics", "entities"]
ReadKind = Literal["all", "views", "interactions"]


class PersonProfile(Profile, frozen=True, tag="profile/1"):
    """The profiles of all of a person's visitors as one, with their pages' current tags."""

    person: str
    visitors: tuple[str, ...]
    user_id: str | None
    registrations: tuple[PersonRegistration, ...]
    consent: Consent


class NamedLabel(msgspec.Struct, frozen=True):
    id: str
    name: str


class NamedInterest(NamedLabel, frozen=True):
    score: float


class PersonDetail(msgspec.Struct, frozen=True):
    """A person for the console. `marketing` says whether they may be exported."""

    person: str
    visitors: tuple[str, ...]
    user_id: str | None
    registrations: tuple[PersonRegistration, ...]
    contact: dict[str, str]
    account: Account | None
    tags: dict[str, list[NamedLabel]]
    consent: Consent
    marketing: bool
    bot: bool
    last_seen: datetime
    reads: int


class PersonRead(msgspec.Struct, frozen=True):
    """A view or an interaction, with its page's current title and topics."""

    at: datetime
    type: str
    weight: float
    url: str
    title: str | None
    topics: list[NamedLabel]


class PersonRow(SegmentMember, frozen=True):
    """A person in a list of the console. Without `marketing`, they have no `contact` here."""

    marketing: bool
    contact: dict[str, str]


def profile(reader: AudienceReader, who: str) -> PersonProfile:
    """Return a person's profile. Its `key` is `who` if that is a visitor, and else the person."""
    sources, summary, row = _open(reader, who)
    own = {profile.key: profile for profile in sources.profiles}
    key = who if who in own else sources.key
    day = summary.last_seen.toordinal()

    def interests(field: str) -> tuple[Interest, ...]:
        best = strongest([_scores(reader, row, day, field)], MAX_INTERESTS, digits=4)
        return tuple(interest for interest in best if interest.score)

    return PersonProfile(
        id=own[key].id if key in own else digest(msgspec.json.encode(summary)),
        key=key,
        rev=own[key].rev if key in own else 0,
        at=summary.last_seen,
        bot=sources.is_bot,
        account=summary.account,
        tags=summary.tags,
        topics=interests(TAGGED),
        entities=interests(ENTITY),
        reads=tuple(_with_current_topics(reader, read) for read in sources.reads),
        person=summary.key,
        visitors=summary.visitors,
        user_id=summary.user_id,
        registrations=summary.registrations,
        consent=summary.consent,
    )


def person(reader: AudienceReader, who: str, *, with_contacts: bool) -> PersonDetail:
    """Return a person's identifiers, role and consent."""
    sources, summary, _ = _open(reader, who)
    contacts = contact_fields(reader, [summary.key]) if with_contacts else {}
    tags = {
        task: named_labels(reader, task, reader.taxonomy(task).current(summary.tags.get(task, ())))
        for task in reader.form_tasks
    }
    return PersonDetail(
        person=summary.key,
        visitors=summary.visitors,
        user_id=summary.user_id,
        registrations=summary.registrations,
        contact=contacts.get(summary.key, {}),
        account=summary.account,
        tags=tags,
        consent=summary.consent,
        marketing=summary.consent.allows("marketing", reader.settings.require_opt_in),
        bot=sources.is_bot,
        last_seen=summary.last_seen,
        reads=len(sources.reads),
    )


def interests(reader: AudienceReader, who: str, kind: InterestKind) -> Rows[NamedInterest]:
    """Return a person's topics or entities with today's scores, the strongest first."""
    _, _, row = _open(reader, who)
    scores = _scores(reader, row, reader.store.today, TAGGED if kind == "topics" else ENTITY)
    return named_interests(reader, kind, strongest([scores], None))


def reads(reader: AudienceReader, who: str, kind: ReadKind = "all") -> Rows[PersonRead]:
    """Return a person's views and interactions, the latest first."""
    found = [
        read
        for read in reversed(find_person(reader.store, who).reads)
        if kind in ("all", "views" if read.type == VIEW else "interactions")
    ]
    return Rows(
        len(found), lambda start, stop: [describe_read(reader, read) for read in found[start:stop]]
    )


def search_people(reader: AudienceReader, text: str, *, with_contacts: bool) -> Rows[PersonRow]:
    """Return the people with an identifier, or else whose contact fields have these words.

    Without contacts, an e-mail address finds nobody.
    """
    store = reader.store
    find = matching_people if with_contacts else _people_by_shown_identifier
    keys = [sources.key for sources in find(store, text.strip())]
    matches = "SELECT value FROM json_each(?)"
    values: list[object] = [keys]
    searched = search_words(text)[:MAX_SEARCHED_WORDS]
    if not keys and searched and with_contacts:
        having_word = (
            "SELECT DISTINCT person FROM identifiers WHERE kind=? AND value BETWEEN ? AND ?"
        )
        values = []
        for word in searched:
            values += [CONTACT_WORD, word, last_word_like(word)]
        matches = " INTERSECT ".join([having_word] * len(searched))
    query = f"SELECT id FROM people WHERE key IN ({matches}) ORDER BY id"
    rows = [row for (row,) in store.all(query, *values)]
    return Rows(
        len(rows),
        lambda start, stop: person_rows(reader, rows[start:stop], with_contacts=with_contacts),
    )


def last_word_like(word: str) -> str:
    """Return the end of the range that a searched word matches. A short one must match whole."""
    is_prefix = len(word) >= MIN_PREFIX_CHARACTERS or not word.isascii()
    return f"{word}\U0010ffff" if is_prefix else word


def refuse_hidden_identifier(store: ReadStore, who: str) -> None:
    """Raise NotFound unless `who` is an identifier that a person's view shows without contacts.

    The answer for an e-mail address is then the same, whether or not someone has it.
    """
    if not _people_by_shown_identifier(store, who):
        raise NotFound(
            f"There is no profile of {who!r}. Give a person's id, a visitor's id, a user id "
            "or a registration's id."
        )


def registrant(store: ReadStore, registration: Enriched) -> str | None:
    """Return the id of the person who made a registration, if it is known.

    A visitor alone does not tell, since people register their colleagues too.
    """
    for key in people_with(store, REGISTRATION, [registration.key]):
        summary = load_sources(store, key).summary()
        if summary and registration.key in summary.registration_keys:
            return key
    return None


def person_rows(reader: AudienceReader, rows: list[int], *, with_contacts: bool) -> list[PersonRow]:
    """Describe rows of `people` for a list that also shows those who refuse marketing."""
    people = load_summaries(reader.store, rows)
    reachable = [
        person.key
        for person in people.values()
        if person.consent.allows("marketing", reader.settings.require_opt_in)
    ]
    contacts = contact_fields(reader, reachable) if with_contacts else {}
    allowed = set(reachable)
    return [
        PersonRow(
            **msgspec.structs.asdict(member),
            marketing=member.person in allowed,
            contact=contacts.get(member.person, {}),
        )
        for member in describe_people(reader, people)
    ]


def describe_read(reader: AudienceReader, read: ReadPage) -> PersonRead:
    title = reader.store.one("SELECT title FROM pages WHERE url=?", read.url)
    topics = named_labels(reader, TOPIC_TASK, _with_current_topics(reader, read).topics)
    return PersonRead(read.at, read.type, read.weight, read.url, title, topics)


def named_labels(reader: AudienceReader, task: str, ids: tuple[str, ...]) -> list[NamedLabel]:
    return list(map(NamedLabel, ids, label_names(reader.taxonomy(task), ids))) if ids else []


def named_interests(
    reader: AudienceReader, kind: InterestKind, scored: list[Interest]
) -> Rows[NamedInterest]:
    def name(key: str) -> str:
        if kind == "topics":
            return label_names(reader.taxonomy(TOPIC_TASK), [key])[0]
        return reader.store.one("SELECT name FROM entities WHERE id=?", key) or key

    def between(start: int, stop: int) -> list[NamedInterest]:
        return [NamedInterest(each.id, name(each.id), each.score) for each in scored[start:stop]]

    return Rows(len(scored), between)


def _people_by_shown_identifier(store: ReadStore, who: str) -> list[PersonSources]:
    found = []
    for sources in matching_people(store, who):
        summary = sources.summary()
        if summary:
            ids = [registration.id for registration in summary.registrations]
            shown = [summary.key, summary.user_id, *summary.visitors, *summary.registration_keys]
            if who in (*shown, *ids):
                found.append(sources)
    return found


def _open(reader: AudienceReader, who: str) -> tuple[PersonSources, PersonSummary, int | None]:
    """Return a person's messages, their summary, and their row of `people`. A bot has no row."""
    sources = find_person(reader.store, who)
    summary = sources.summary()
    row = reader.store.one("SELECT id FROM people WHERE key=?", sources.key)
    if row:
        summary = load_summaries(reader.store, [row])[row]
    if summary is None or not (row or sources.is_bot):
        raise NotFound(f"The profile of {who!r} has expired.")
    return sources, summary, row


def _scores(reader: AudienceReader, row: int | None, day: int, field: str) -> Scores:
    return interest_scores(reader, [row], day, field)[row] if row else {}


def _with_current_topics(reader: AudienceReader, read: ReadPage) -> ReadPage:
    query = "SELECT terms FROM items WHERE url=? ORDER BY topics=? DESC LIMIT 1"
    terms = reader.store.one(query, read.url, list(read.topics))
    return msgspec.structs.replace(read, topics=term_values(terms, TAGGED)) if terms else read

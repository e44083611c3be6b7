"""Assembles a person from their entry on `people` and the profiles of their visitors.

A visitor who is in no entry is a person of their own, whose id is the visitor's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

import msgspec

from tagwell.audience.profile_terms import site_of
from tagwell.audience.store import NotFound, ReadStore
from tagwell_core.errors import TagwellError
from tagwell_streams.events import Account, Consent, Person, PersonRegistration, Profile, ReadPage
from tagwell_streams.intake.email_addresses import is_stand_in
from tagwell_streams.stages.erasure import markers_of

VISITOR = "visitor"
MARKER = "marker"
REGISTRATION = "registration"
CONTACT_WORD = "contact"
"""These four are the kinds of row in `identifiers`. The last serves only the console's search."""
MAX_NAMED_PEOPLE = 10
decode_profile = msgspec.json.Decoder(Profile).decode
decode_identity = msgspec.json.Decoder(Person).decode


class PersonSummary(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that queries need of a person, apart from their reads."""

    key: str
    last_seen: datetime
    visitors: tuple[str, ...] = ()
    user_id: str | None = None
    registrations: tuple[PersonRegistration, ...] = ()
    account: Account | None = None
    tags: dict[str, tuple[str, ...]] = {}
    consent: Consent = Consent()
    sites: tuple[str, ...] = ()
    interaction_types: tuple[str, ...] = ()

    @property
    def visitor(self) -> str | None:
        return self.visitors[0] if self.visitors else None

    @property
    def registration_keys(self) -> list[str]:
        """The ids of their registrations, each after its `id_source` if it has one."""
        return [key for key in map(registration_key, self.registrations) if key]


decode_summary = msgspec.json.Decoder(PersonSummary).decode


@dataclass(frozen=True)
class PersonSources:
    """The messages that the store has of one person."""

    key: str
    identity: Person | None
    profiles: Sequence[Profile]
    heard: float | None = None
    """When `identity` was published, in seconds since 1970."""

    @property
    def is_known(self) -> bool:
        return bool(self.identity or self.profiles)

    @property
    def is_bot(self) -> bool:
        return bool(self.profiles) and all(profile.bot for profile in self.profiles)

    @cached_property
    def reads(self) -> list[ReadPage]:
        """Their reads, the oldest first. A page counts once a day and type, on any device."""
        distinct: dict[tuple[date, str, str], ReadPage] = {}
        for profile in self.profiles:
            for read in profile.reads:
                distinct.setdefault((read.at.date(), read.url, read.type), read)
        return sorted(distinct.values(), key=lambda read: (read.at, read.url))

    def summary(self) -> PersonSummary | None:
        """Return the person's summary, or None if they have neither a profile nor a form."""
        identity = self.identity
        times = [profile.at for profile in self.profiles]
        if identity and identity.at:
            times.append(identity.at)
        if not times:
            return None
        source = identity or self.profiles[0]
        visitors = identity.visitors if identity else (self.key,)
        return PersonSummary(
            key=self.key,
            last_seen=max(times),
            visitors=tuple(visitor for visitor in visitors if not is_stand_in(visitor)),
            user_id=identity.user_id if identity else None,
            registrations=identity.registrations if identity else (),
            account=source.account,
            tags=source.tags,
            consent=identity.consent if identity else Consent(),
            sites=tuple(sorted({site_of(read.url) for read in self.reads})),
            interaction_types=tuple(sorted({read.type for read in self.reads})),
        )


def registration_key(registration: PersonRegistration) -> str | None:
    if registration.id and registration.id_source:
        return f"{registration.id_source}:{registration.id}"
    return registration.id


def people_with(store: ReadStore, kind: str, values: Sequence[str]) -> list[str]:
    """Return the ids of the entries on `people` that have any of these identifiers."""
    query = (
        "SELECT DISTINCT person FROM identifiers "
        "WHERE kind=? AND value IN (SELECT value FROM json_each(?))"
    )
    return [key for (key,) in store.all(query, kind, list(values))]


def load_sources(store: ReadStore, key: str) -> PersonSources:
    """Return the messages of a person's id. A visitor who belongs to another person has none."""
    for event, heard in store.all("SELECT event, heard FROM identities WHERE person=?", key):
        identity = decode_identity(event)
        query = "SELECT event FROM json_each(?) CROSS JOIN profiles ON visitor = value"
        profiles = [decode_profile(event) for (event,) in store.all(query, list(identity.visitors))]
        return PersonSources(key, identity, profiles, heard)
    if key.startswith("guest:") and is_stand_in(key):
        # The entry that has this guest's consent is yet to be indexed, or has just been erased.
        return PersonSources(key, None, [])
    query = (
        "SELECT event FROM profiles WHERE visitor=?1 "
        "AND NOT EXISTS (SELECT 1 FROM identifiers WHERE kind=?2 AND value=?1)"
    )
    profiles = [decode_profile(event) for (event,) in store.all(query, key, VISITOR)]
    return PersonSources(key, None, profiles)


def load_summaries(store: ReadStore, rows: Sequence[int]) -> dict[int, PersonSummary]:
    """Return the summaries of rows of `people` in the order given, without removed people."""
    query = (
        "SELECT people.id, summary FROM json_each(?) CROSS JOIN people ON people.id = value "
        "WHERE summary IS NOT NULL"
    )
    return {row: decode_summary(summary) for row, summary in store.all(query, list(rows))}


def matching_people(store: ReadStore, who: str) -> list[PersonSources]:
    """Return the people who have an identifier, by the first kind of identifier that any has."""
    for keys in (
        people_with(store, VISITOR, [who]),
        [who],
        people_with(store, MARKER, markers_of(who.strip())),
        people_with(store, REGISTRATION, [who]),
    ):
        found = [load_sources(store, key) for key in keys]
        found = [sources for sources in found if sources.summary()]
        if found:
            return found
    return []


def find_person(store: ReadStore, who: str) -> PersonSources:
    """Return the person with a visitor id, person id, user id, address or registration id."""
    found = matching_people(store, who)
    if not found:
        raise NotFound(
            f"There is no profile of {who!r}. Give a person's id, a visitor's id, a user id, "
            "an e-mail address or a registration's id."
        )
    if len(found) > 1:
        keys = ", ".join(sources.key for sources in found[:MAX_NAMED_PEOPLE])
        raise TagwellError(f"{len(found)} people have that identifier. Give one of these: {keys}.")
    return found[0]

"""The queries that open a segment: its conditions in words, its people and its mailing list."""

import re
from collections.abc import Sequence

import msgspec
import numpy as np

from tagwell.audience.joined_accounts import with_joined_accounts
from tagwell.audience.page_terms import ENTITY
from tagwell.audience.person_queries import NamedLabel, PersonRow, named_labels, person_rows
from tagwell.audience.profile_terms import ACCOUNT, MARKETING_REFUSED
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.segment_conditions import (
    ACCOUNTS_WITH_IDS,
    Condition,
    match_members,
    with_any_term,
)
from tagwell.audience.segments import Segment, resolve_conditions, segments
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold

ADDRESS_FIELD = re.compile(r"e[-_ ]?mail", re.IGNORECASE)
NAME_QUERIES = {
    ENTITY: "SELECT name FROM entities WHERE id IN (SELECT value FROM json_each(?))",
    ACCOUNT: f"SELECT name FROM accounts WHERE {ACCOUNTS_WITH_IDS}",
}


class NamedCondition(msgspec.Struct, frozen=True):
    """A condition with the names of its values. One that is not valid has only a `problem`."""

    where: str
    field: str = ""
    negated: bool = False
    values: list[NamedLabel] = []
    problem: str | None = None


class SegmentDraft(msgspec.Struct, frozen=True):
    """Conditions that need not be saved. They have no count of `people` if one has a problem.

    `address_field` is the contact field that a mailing goes to, if one is kept.
    """

    conditions: list[NamedCondition]
    people: int | None
    address_field: str | None


class NamedSegment(msgspec.Struct, frozen=True):
    """A saved segment. It has no count of `people` if it has a `problem`."""

    name: str
    conditions: list[NamedCondition]
    people: int | None
    problem: str | None


def named_segments(reader: AudienceReader) -> Rows[NamedSegment]:
    """Return the saved segments, with the names of their conditions' values."""
    saved = segments(reader)

    def describe(segment: Segment) -> NamedSegment:
        conditions = [_name_condition(reader, condition) for condition in segment.conditions]
        return NamedSegment(segment.name, conditions, segment.visitors, segment.problem)

    return Rows(saved.total, lambda start, stop: list(map(describe, saved.between(start, stop))))


def draft(reader: AudienceReader, where: Sequence[str]) -> SegmentDraft:
    """Name and count conditions. A broken one is described, so that it can be taken out."""
    named = []
    conditions = []
    for text in where:
        try:
            resolved = resolve_conditions(reader, [text])
            named += [_name_condition(reader, condition) for condition in resolved]
            conditions += resolved
        except TagwellError as error:
            named.append(NamedCondition(text, problem=str(error)))
    is_valid = not any(condition.problem for condition in named)
    people = int(np.count_nonzero(match_members(reader, conditions))) if is_valid else None
    return SegmentDraft(named, people, address_field(reader))


def _name_of(reader: AudienceReader, field: str, key: str) -> str:
    """Return the name of an entity or an account, or its id if none has it."""
    ids = with_joined_accounts(reader.store, [key]) if field == ACCOUNT else [key]
    return reader.store.one(NAME_QUERIES[field], ids) or key


def _name_condition(reader: AudienceReader, condition: Condition) -> NamedCondition:
    field = condition.field
    if field in reader.home.settings.tasks:
        values = named_labels(reader, field, condition.values)
    elif field in NAME_QUERIES:
        values = [NamedLabel(key, _name_of(reader, field, key)) for key in condition.values]
    else:
        values = [NamedLabel(value, value) for value in condition.values]
    return NamedCondition(str(condition), field, condition.negated, values)


def segment_people(
    reader: AudienceReader, where: Sequence[str], *, with_contacts: bool
) -> Rows[PersonRow]:
    """Return a segment's people, with the latest to arrive first."""
    rows = np.flatnonzero(match_members(reader, resolve_conditions(reader, where)))[::-1]

    def between(start: int, stop: int) -> list[PersonRow]:
        return person_rows(reader, rows[start:stop].tolist(), with_contacts=with_contacts)

    return Rows(len(rows), between)


def address_field(reader: AudienceReader) -> str | None:
    """Return the first contact field that is named like an e-mail address."""
    return next(filter(ADDRESS_FIELD.search, reader.settings.contact_fields), None)


def mailing_list(reader: AudienceReader, where: Sequence[str]) -> Rows[dict[str, object]]:
    """Return a row for each e-mail address in a segment, with names in place of ids.

    An address that two people share is listed once, and not at all if either refuses marketing.
    """
    field = address_field(reader)
    if field is None:
        raise TagwellError("A mailing list needs `email` in the setting audience.contact_fields.")
    is_member = match_members(reader, resolve_conditions(reader, where))
    refuses = with_any_term(reader, [MARKETING_REFUSED])
    query = (
        "SELECT people.id, entry.value FROM contacts CROSS JOIN people ON people.key = person, "
        "json_each(CAST(fields AS TEXT)) AS entry WHERE entry.key=? ORDER BY people.id"
    )
    by_address: dict[str, int] = {}
    refused = set()
    for row, address in reader.store.all(query, field):
        if refuses[row]:
            refused.add(fold(address))
        elif is_member[row] and "@" in address:
            by_address.setdefault(fold(address), row)
    rows = [row for address, row in by_address.items() if address not in refused]

    fields = list(dict.fromkeys([field, *reader.settings.contact_fields]))

    def between(start: int, stop: int) -> list[dict[str, object]]:
        # Someone may refuse marketing while a long list is sent. They then have no contact.
        people = person_rows(reader, rows[start:stop], with_contacts=True)
        return [_mailing_row(person, fields) for person in people if person.contact]

    return Rows(len(rows), between)


def _mailing_row(person: PersonRow, fields: Sequence[str]) -> dict[str, object]:
    """Return the contact fields, and then Tagwell's columns with the prefix of an enriched file."""
    added = {
        "account": person.account_name,
        **person.tag_names,
        "topics": person.topic_names,
        "person": person.person,
    }
    contact = {name: person.contact.get(name) for name in fields}
    prefixed = {f"tagwell_{name}": value for name, value in added.items()}
    return {**contact, "user_id": contact.get("user_id") or person.user_id, **prefixed}

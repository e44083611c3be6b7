"""Builds the rows of a segment's export: one for each person, with ids that the user knows."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import cast

import msgspec

from tagwell.audience.interests import MAX_SHOWN_TOPICS, scores_as_of, strongest
from tagwell.audience.people import PersonSummary, load_summaries
from tagwell.audience.reader import AudienceReader
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TOPIC_TASK


class SegmentMember(msgspec.Struct, frozen=True):
    """A person. Each field in the setting `audience.contact_fields` follows these."""

    visitor: str | None
    last_seen: datetime
    account: str | None
    account_name: str | None
    tags: dict[str, tuple[str, ...]]
    topics: list[str]
    person: str
    user_id: str | None
    registrations: list[str]
    visitors: tuple[str, ...]
    tag_names: dict[str, list[str]]
    topic_names: list[str]


def members(
    reader: AudienceReader, rows: Sequence[int], *, with_contacts: bool
) -> list[SegmentMember]:
    """Return the export's rows for rows of `people`.

    Consent is checked again, because a long export is built from several snapshots of the store.
    """
    require_opt_in = reader.settings.require_opt_in
    people = {
        row: person
        for row, person in load_summaries(reader.store, rows).items()
        if person.consent.allows("marketing", require_opt_in)
    }
    fields = tuple(dict.fromkeys(reader.settings.contact_fields)) if with_contacts else ()
    contacts = contact_fields(reader, [person.key for person in people.values()]) if fields else {}
    member_type = _with_contact_fields(fields)
    return [
        member_type(
            *msgspec.structs.astuple(member), *map(contacts.get(member.person, {}).get, fields)
        )
        for member in describe_people(reader, people)
    ]


def describe_people(
    reader: AudienceReader, people: Mapping[int, PersonSummary]
) -> list[SegmentMember]:
    """Return a row without contact fields for each person, whatever their consent."""
    taxonomies = {task: reader.taxonomy(task) for task in reader.form_tasks}
    days = {row: person.last_seen.toordinal() for row, person in people.items()}
    scores = scores_as_of(reader, days)
    if any(scores.values()):
        taxonomies[TOPIC_TASK] = reader.taxonomy(TOPIC_TASK)
    form_tasks = reader.form_tasks
    described = []
    for row, person in people.items():
        tags = {task: taxonomies[task].current(person.tags.get(task, ())) for task in form_tasks}
        topics = [topic.id for topic in strongest([scores[row]], MAX_SHOWN_TOPICS)]
        member = SegmentMember(
            visitor=person.visitor,
            last_seen=person.last_seen,
            account=person.account.id if person.account else None,
            account_name=person.account.name if person.account else None,
            tags=tags,
            topics=topics,
            person=person.key,
            user_id=person.user_id,
            registrations=person.registration_keys,
            visitors=person.visitors,
            tag_names={task: label_names(taxonomies[task], ids) for task, ids in tags.items()},
            topic_names=label_names(taxonomies[TOPIC_TASK], topics) if topics else [],
        )
        described.append(member)
    return described


def label_names(taxonomy: Taxonomy, ids: Sequence[str]) -> list[str]:
    return [taxonomy[label].name if label in taxonomy else label for label in ids]


def contact_fields(reader: AudienceReader, keys: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return the stored contact fields of the people who have any, by person id."""
    query = "SELECT person, fields FROM contacts WHERE person IN (SELECT value FROM json_each(?))"
    return {key: msgspec.json.decode(fields) for key, fields in reader.store.all(query, list(keys))}


@cache
def _with_contact_fields(fields: tuple[str, ...]) -> type[SegmentMember]:
    """Return a type of row that has a column for each contact field, under the field's own name."""
    taken = SegmentMember.__struct_fields__
    columns = {
        f"contact_{number}": f"contact_{name}" if name in taken else name
        for number, name in enumerate(fields)
    }
    row_type = msgspec.defstruct(
        "SegmentMember", list(columns), bases=(SegmentMember,), rename=columns, frozen=True
    )
    return cast(type[SegmentMember], row_type)

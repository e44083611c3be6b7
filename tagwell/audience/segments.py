"""Saves segments, and queries the people and accounts that are in one."""

import unicodedata
from collections.abc import Sequence
from contextlib import closing

import msgspec
import numpy as np

from tagwell.audience.interests import MAX_SHOWN_TOPICS, interest_scores, strongest
from tagwell.audience.members import SegmentMember, label_names, members
from tagwell.audience.profile_terms import ACCOUNT
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.saved_segments import saved_segments, write_segment
from tagwell.audience.segment_conditions import (
    Condition,
    condition_field,
    match_members,
    match_people,
    parse_condition,
)
from tagwell.audience.store import NotFound
from tagwell.audience.watches import Watch, save_watch
from tagwell_core.errors import TagwellError
from tagwell_streams.events import TOPIC_TASK, Interest

MAX_NAME_CHARACTERS = 200


class Segment(msgspec.Struct, frozen=True):
    """A saved segment. `visitors` is its number of people, and `where` its conditions as text."""

    name: str
    conditions: list[Condition]
    visitors: int | None
    problem: str | None = None
    """Says why the segment can't be counted now."""
    where: list[str] = []

    @staticmethod
    def of(
        name: str, conditions: list[Condition], count: int | None, problem: str | None = None
    ) -> "Segment":
        return Segment(name, conditions, count, problem, list(map(str, conditions)))


class AccountProfile(msgspec.Struct, frozen=True):
    account: str
    name: str
    company: str | None
    people: int
    topics: list[Interest]
    topic_names: list[str]


def segments(reader: AudienceReader) -> Rows[Segment]:
    """Return the saved segments, each with its number of people."""
    saved = sorted(saved_segments(reader.home).items())
    return Rows(
        len(saved),
        lambda start, stop: [_count_segment(reader, *item) for item in saved[start:stop]],
    )


def segment(reader: AudienceReader, name: str) -> Segment:
    """Return one saved segment with its number of people."""
    return _count_segment(reader, name, _saved_conditions(reader, name))


def save_segment(
    reader: AudienceReader, name: str, where: Sequence[str], former_name: str | None = None
) -> Segment:
    """Save conditions under a name, in place of any segment of that name or of `former_name`."""
    _check_name(reader, name)
    if former_name is not None:
        _saved_conditions(reader, former_name)
    conditions = resolve_conditions(reader, where)
    mask = match_members(reader, conditions)
    is_unchanged = saved_segments(reader.home).get(name) == conditions
    write_segment(reader.home, name, conditions)
    if former_name not in (None, name):
        write_segment(reader.home, str(former_name), None)
    if not is_unchanged:
        # The query's own connection holds a snapshot, in which it can't write.
        with closing(reader.store.another_connection()) as store, store.transaction():
            if store.is_live and store.version.generation == reader.store.version.generation:
                save_watch(store, name, Watch.of(conditions, reader.store.today, mask))
    return Segment.of(name, conditions, int(np.count_nonzero(mask)))


def delete_segment(reader: AudienceReader, name: str) -> Segment:
    """Delete a saved segment."""
    deleted = Segment.of(name, _saved_conditions(reader, name), None)
    write_segment(reader.home, name, None)
    return deleted


def visitors(
    reader: AudienceReader, where: Sequence[str] = (), *, with_contacts: bool = True
) -> Rows[SegmentMember]:
    """Return the people who meet all the conditions and allow marketing. Bots never do."""
    mask = match_members(reader, resolve_conditions(reader, where))

    def between(start: int, stop: int) -> list[SegmentMember]:
        rows = np.flatnonzero(mask)[start:stop].tolist()
        return members(reader, rows, with_contacts=with_contacts)

    return Rows(int(np.count_nonzero(mask)), between)


def accounts(reader: AudienceReader, where: Sequence[str] = ()) -> Rows[AccountProfile]:
    """Return the accounts of the people who meet all the conditions, the largest first."""
    mask = match_people(reader, resolve_conditions(reader, where))
    column = reader.columns[ACCOUNT]
    sizes = np.bincount(column.values[mask[column.people]].astype(np.intp))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]

    def between(start: int, stop: int) -> list[AccountProfile]:
        store = reader.store
        found = []
        for row in order[start:stop].tolist():
            query = "SELECT id FROM people WHERE account=? AND id < ?"
            people = [person for (person,) in store.all(query, row, len(mask)) if mask[person]]
            scores = interest_scores(reader, people, store.today)
            topics = strongest(scores.values(), MAX_SHOWN_TOPICS)
            ids = [topic.id for topic in topics]
            names = label_names(reader.taxonomy(TOPIC_TASK), ids) if ids else []
            for account in store.all("SELECT key, name, company FROM accounts WHERE id=?", row):
                key, name, company = account
                found.append(AccountProfile(key, name, company, len(people), topics, names))
        return found

    return Rows(len(order), between)


def resolve_conditions(reader: AudienceReader, where: Sequence[str]) -> list[Condition]:
    """Return the conditions in a list of written conditions and names of saved segments."""
    conditions = []
    for text in where:
        if "=" in text and (condition_field(reader, text) or not _is_saved(reader, text)):
            conditions.append(parse_condition(reader, text))
        else:
            conditions += _saved_conditions(reader, text)
    return conditions


def _check_name(reader: AudienceReader, name: str) -> None:
    has_control_characters = any(unicodedata.category(char) in ("Cc", "Cs") for char in name)
    if not name.strip() or len(name) > MAX_NAME_CHARACTERS or has_control_characters:
        raise TagwellError(
            f"A segment's name is one line of 1 to {MAX_NAME_CHARACTERS} characters."
        )
    if condition_field(reader, name):
        raise TagwellError(f"{name!r} reads as a condition. Give the segment a name before it.")


def _count_segment(reader: AudienceReader, name: str, conditions: list[Condition]) -> Segment:
    try:
        count = int(np.count_nonzero(match_members(reader, conditions)))
    except TagwellError as error:
        return Segment.of(name, conditions, None, str(error))
    return Segment.of(name, conditions, count)


def _is_saved(reader: AudienceReader, name: str) -> bool:
    return name in saved_segments(reader.home)


def _saved_conditions(reader: AudienceReader, name: str) -> list[Condition]:
    saved = saved_segments(reader.home)
    if name not in saved:
        raise NotFound(
            f"{name[:80]!r} is neither a condition, such as country=DE, nor a saved segment. "
            f"The segments are: {', '.join(saved) or 'none'}."
        )
    return saved[name]

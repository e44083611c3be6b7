"""Saves segments, and queries the visitors and accounts that are in one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import msgspec
import numpy as np
from filelock import FileLock

from tagwell.audience.indexer import decode_profile
from tagwell.audience.profile_terms import ACCOUNT
from tagwell.audience.reader import AudienceReader, NotFound, Rows
from tagwell.audience.segment_conditions import Condition, match_profiles, parse_condition
from tagwell.config.home import Home
from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_streams.events import TOPIC_TASK, Interest, Profile

FORMAT = 1
VALID_NAME = re.compile(r"\w[\w -]{0,63}")
MAX_SHOWN_TOPICS = 5


class _SegmentsFile(msgspec.Struct):
    segments: dict[str, list[Condition]]
    format: int = FORMAT


class Segment(msgspec.Struct, frozen=True):
    name: str
    conditions: list[Condition]
    visitors: int | None
    problem: str | None = None
    """Says why the segment can't be counted now."""


class SegmentMember(msgspec.Struct, frozen=True):
    visitor: str
    last_seen: datetime
    account: str | None
    account_name: str | None
    tags: dict[str, tuple[str, ...]]
    topics: list[str]


class AccountProfile(msgspec.Struct, frozen=True):
    account: str
    name: str
    company: str | None
    people: int
    topics: list[Interest]


def segments(reader: AudienceReader) -> Rows[Segment]:
    """Return the saved segments, each with its number of visitors."""
    saved = sorted(saved_segments(reader.home).items())
    return Rows(
        len(saved),
        lambda start, stop: [_count_segment(reader, *item) for item in saved[start:stop]],
    )


def save_segment(reader: AudienceReader, name: str, where: Sequence[str]) -> Segment:
    """Save conditions under a name, in place of any segment of that name."""
    if not VALID_NAME.fullmatch(name):
        raise TagwellError("A segment's name has up to 64 letters, digits, spaces, _ and -.")
    segment = _count_segment(reader, name, _resolve_conditions(reader, where))
    if segment.problem:
        raise TagwellError(segment.problem)
    _write_segment(reader.home, name, segment.conditions)
    return segment


def delete_segment(reader: AudienceReader, name: str) -> Segment:
    """Delete a saved segment."""
    segment = Segment(name, _saved_conditions(reader.home, name), None)
    _write_segment(reader.home, name, None)
    return segment


def visitors(reader: AudienceReader, where: Sequence[str] = ()) -> Rows[SegmentMember]:
    """Return the visitors who meet all the conditions. Bots never do."""
    mask = match_profiles(reader, _resolve_conditions(reader, where))

    def between(start: int, stop: int) -> list[SegmentMember]:
        found = _load_profiles(reader, np.flatnonzero(mask)[start:stop].tolist())
        return [_to_member(reader, profile) for profile in found]

    return Rows(int(np.count_nonzero(mask)), between)


def accounts(reader: AudienceReader, where: Sequence[str] = ()) -> Rows[AccountProfile]:
    """Return the accounts of the visitors who meet all the conditions, the largest first."""
    mask = match_profiles(reader, _resolve_conditions(reader, where))
    column = reader.columns[ACCOUNT]
    in_segment = mask[column.profiles]
    profile_ids = column.profiles[in_segment]
    account_ids = canonical_accounts(reader)[column.values[in_segment].astype(np.intp)]
    sizes = np.bincount(account_ids)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]

    def between(start: int, stop: int) -> list[AccountProfile]:
        query = "SELECT key, name, company FROM accounts WHERE id=?"
        found = []
        for account_id in order[start:stop].tolist():
            people = _load_profiles(reader, profile_ids[account_ids == account_id].tolist())
            for key, name, company in reader.store.all(query, account_id):
                topics = _top_interests(reader, people)
                found.append(AccountProfile(key, name, company, len(people), topics))
        return found

    return Rows(len(order), between)


def canonical_accounts(reader: AudienceReader) -> np.ndarray:
    """Map each row id of `accounts` to its canonical one, so that a company's accounts are one."""
    canonical = np.arange((reader.store.one("SELECT max(id) FROM accounts") or 0) + 1)
    first: dict[str, int] = {}
    for row, company in reader.store.all(
        "SELECT id, company FROM accounts WHERE company IS NOT NULL "
        "ORDER BY key LIKE 'domain:%', key"
    ):
        canonical[row] = first.setdefault(company, row)
    return canonical


def _load_profiles(reader: AudienceReader, rows: list[int]) -> list[Profile]:
    query = "SELECT event FROM profiles WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return [decode_profile(event) for (event,) in reader.store.all(query, rows) if event]


def _to_member(reader: AudienceReader, profile: Profile) -> SegmentMember:
    return SegmentMember(
        visitor=profile.key,
        last_seen=profile.at,
        account=profile.account.id if profile.account else None,
        account_name=profile.account.name if profile.account else None,
        tags={
            task: reader.taxonomy(task).current(profile.tags.get(task, ()))
            for task in reader.form_tasks
        },
        topics=[
            topic.id for topic in _top_interests(reader, [profile], day=profile.at.toordinal())
        ],
    )


def _top_interests(
    reader: AudienceReader, profiles: Sequence[Profile], day: int | None = None
) -> list[Interest]:
    """Return the profiles' strongest topics, with their scores decayed to a day and summed."""
    if not any(profile.topics for profile in profiles):
        return []
    taxonomy = reader.taxonomy(TOPIC_TASK)
    day = day or reader.store.today
    scores: dict[str, float] = defaultdict(float)
    for profile in profiles:
        decay = 0.5 ** (max(0, day - profile.at.toordinal()) / reader.settings.half_life_days)
        for interest in profile.topics:
            for label in taxonomy.current([interest.id]):
                scores[label] += interest.score * decay
    best = sorted(scores.items(), key=lambda item: (-item[1], item[0]))[:MAX_SHOWN_TOPICS]
    return [Interest(label, round(score, 2)) for label, score in best]


def _count_segment(reader: AudienceReader, name: str, conditions: list[Condition]) -> Segment:
    try:
        return Segment(name, conditions, int(np.count_nonzero(match_profiles(reader, conditions))))
    except TagwellError as error:
        return Segment(name, conditions, None, str(error))


def _resolve_conditions(reader: AudienceReader, where: Sequence[str]) -> list[Condition]:
    """Return the conditions in a list of written conditions and names of saved segments."""
    conditions = []
    for text in where:
        conditions += (
            [parse_condition(reader, text)] if "=" in text else _saved_conditions(reader.home, text)
        )
    return conditions


def _saved_conditions(home: Home, name: str) -> list[Condition]:
    saved = saved_segments(home)
    if name not in saved:
        raise NotFound(
            f"{name[:80]!r} is neither a condition, such as country=DE, nor a saved segment. "
            f"The segments are: {', '.join(saved) or 'none'}."
        )
    return saved[name]


def saved_segments(home: Home) -> dict[str, list[Condition]]:
    if not home.segments_file.exists():
        return {}
    try:
        stored = msgspec.json.decode(home.segments_file.read_bytes(), type=dict)
        check_format(stored.get("format"), FORMAT, str(home.segments_file))
        return msgspec.convert(stored, _SegmentsFile).segments
    except msgspec.DecodeError as error:
        raise TagwellError(f"{home.segments_file} is damaged: {error}.") from error


def _write_segment(home: Home, name: str, conditions: list[Condition] | None) -> None:
    """Save a segment in the home's file, or with None delete it."""
    path = home.segments_file
    with FileLock(path.with_suffix(".lock")):
        saved = saved_segments(home)
        if conditions is None:
            saved.pop(name, None)
        else:
            saved[name] = conditions
        write_atomically(path, msgspec.json.format(msgspec.json.encode(_SegmentsFile(saved))))

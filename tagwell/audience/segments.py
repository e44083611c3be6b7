"""Saved segments, and the visitors and accounts in a segment."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import msgspec
import numpy as np
from filelock import FileLock

from tagwell.audience.conditions import Condition, matching, parse
from tagwell.audience.indexer import read_profile
from tagwell.audience.reader import Reader, Rows, Unknown
from tagwell.audience.terms import ACCOUNT
from tagwell.config.home import Home
from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_streams.events import TOPIC_TASK, Interest, Profile

FORMAT = 1
NAME = re.compile(r"\w[\w -]{0,63}")
SHOWN_TOPICS = 5
Where = Annotated[
    Sequence[str],
    msgspec.Meta(description="Conditions such as `country=DE`, or names of saved segments."),
]


class _File(msgspec.Struct):
    segments: dict[str, list[Condition]]
    format: int = FORMAT


class Segment(msgspec.Struct, frozen=True):
    name: str
    conditions: list[Condition]
    visitors: int | None
    problem: str | None = None
    """Why it can't be counted now."""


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


def segments(reader: Reader) -> Rows[Segment]:
    """The saved segments, each with its number of visitors."""
    saved = sorted(saved_segments(reader.home).items())
    return Rows(len(saved), lambda start, stop: [_count(reader, *x) for x in saved[start:stop]])


def save_segment(reader: Reader, name: str, where: Where) -> Segment:
    """Save conditions under a name, in place of any segment of that name."""
    if not NAME.fullmatch(name):
        raise TagwellError("A segment's name has up to 64 letters, digits, spaces, _ and -.")
    segment = _count(reader, name, _conditions(reader, where))
    if segment.problem:
        raise TagwellError(segment.problem)
    _change(reader.home, name, segment.conditions)
    return segment


def delete_segment(reader: Reader, name: str) -> Segment:
    """Delete a saved segment."""
    segment = Segment(name, _saved(reader.home, name), None)
    _change(reader.home, name, None)
    return segment


def visitors(reader: Reader, where: Where = ()) -> Rows[SegmentMember]:
    """The visitors who meet all the conditions. Bots never do."""
    mask = matching(reader, _conditions(reader, where))

    def between(start: int, stop: int) -> list[SegmentMember]:
        found = _profiles(reader, np.flatnonzero(mask)[start:stop].tolist())
        return [_member(reader, profile) for profile in found]

    return Rows(int(np.count_nonzero(mask)), between)


def profile(reader: Reader, visitor: str) -> Profile:
    """One visitor's profile, as the `profiles` stream has it."""
    return reader.profile(visitor)


def accounts(reader: Reader, where: Where = ()) -> Rows[AccountProfile]:
    """The accounts of the visitors who meet all the conditions, those with the most first."""
    mask, (profiles, rows) = matching(reader, _conditions(reader, where)), reader.columns[ACCOUNT]
    leaders = leading_accounts(reader)[rows[mask[profiles]].astype(np.intp)]
    profiles = profiles[mask[profiles]]
    sizes = np.bincount(leaders)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]

    def between(start: int, stop: int) -> list[AccountProfile]:
        query, found = "SELECT key, name, company FROM accounts WHERE id=?", []
        for leader in order[start:stop].tolist():
            people = _profiles(reader, profiles[leaders == leader].tolist())
            for key, name, company in reader.store.all(query, leader):
                found.append(AccountProfile(key, name, company, len(people), _sum(reader, people)))
        return found

    return Rows(len(order), between)


def leading_accounts(reader: Reader) -> np.ndarray:
    """For each row of `accounts`, the one that speaks for it: a company's accounts are one."""
    leaders = np.arange((reader.store.one("SELECT max(id) FROM accounts") or 0) + 1)
    first: dict[str, int] = {}
    for row, company in reader.store.all(
        "SELECT id, company FROM accounts WHERE company IS NOT NULL "
        "ORDER BY key LIKE 'domain:%', key"
    ):
        leaders[row] = first.setdefault(company, row)
    return leaders


def _profiles(reader: Reader, rows: list[int]) -> list[Profile]:
    query = "SELECT event FROM profiles WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return [read_profile(event) for (event,) in reader.store.all(query, rows) if event]


def _member(reader: Reader, profile: Profile) -> SegmentMember:
    tasks = [n for n, task in reader.home.settings.tasks.items() if task.stream == "registrations"]
    tags = {n: reader.taxonomy(n).current(profile.tags.get(n, ())) for n in tasks}
    key, name = (profile.account.id, profile.account.name) if profile.account else (None, None)
    topics = [x.id for x in _sum(reader, [profile], profile.at.toordinal())]
    return SegmentMember(profile.key, profile.at, key, name, tags, topics)


def _sum(reader: Reader, profiles: Sequence[Profile], day: int | None = None) -> list[Interest]:
    if not any(profile.topics for profile in profiles):
        return []
    taxonomy, day = reader.taxonomy(TOPIC_TASK), day or reader.store.today
    scores: dict[str, float] = defaultdict(float)
    for profile in profiles:
        decay = 0.5 ** (max(0, day - profile.at.toordinal()) / reader.settings.half_life_days)
        for interest in profile.topics:
            for label in taxonomy.current([interest.id]):
                scores[label] += interest.score * decay
    best = sorted(scores.items(), key=lambda x: (-x[1], x[0]))[:SHOWN_TOPICS]
    return [Interest(label, round(score, 2)) for label, score in best]


def _count(reader: Reader, name: str, conditions: list[Condition]) -> Segment:
    try:
        return Segment(name, conditions, int(np.count_nonzero(matching(reader, conditions))))
    except TagwellError as error:
        return Segment(name, conditions, None, str(error))


def _conditions(reader: Reader, where: Sequence[str]) -> list[Condition]:
    found = ([parse(reader, x)] if "=" in x else _saved(reader.home, x) for x in where)
    return [condition for some in found for condition in some]


def _saved(home: Home, name: str) -> list[Condition]:
    if name not in (saved := saved_segments(home)):
        raise Unknown(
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
        return msgspec.convert(stored, _File).segments
    except msgspec.DecodeError as error:
        raise TagwellError(f"{home.segments_file} is damaged: {error}.") from error


def _change(home: Home, name: str, conditions: list[Condition] | None) -> None:
    path = home.segments_file
    with FileLock(path.with_suffix(".lock")):
        saved = {
            k: v for k, v in {**saved_segments(home), name: conditions}.items() if v is not None
        }
        write_atomically(path, msgspec.json.format(msgspec.json.encode(_File(saved))))

"""A profile as the terms that segments filter on, and as counts of reading."""

import math
from collections import Counter
from urllib.parse import urlsplit

from tagwell_core.hashing import digest
from tagwell_streams.events import TOPIC_TASK, Profile

PERSON = "person"
"""Every profile but a bot's has it."""
ACCOUNT = "account"
"""Its value is the account's row."""
ENTITY = "entity"
MAX_A_DAY = 3
"""Of one person's reads of a topic that count towards a surge, so that a binge is none."""
Cell = tuple[int, str, str]
"""A day, a site and a topic."""


def term(field: str, value: str) -> str:
    return f"{field}={value}"


def page_term(url: str) -> str:
    return f"@{digest(url)[:16]}"


def site_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def terms_of(profile: Profile | None, half_life_days: float) -> dict[str, float]:
    """An interest's value is log2 of the score that it would have on day 0, so it never ages."""
    if profile is None or profile.bot:
        return {}
    found = {PERSON: 0.0} | {term(task, x): 0 for task, ids in profile.tags.items() for x in ids}
    for field, interests in ((TOPIC_TASK, profile.topics), (ENTITY, profile.entities)):
        for x in interests:
            found[term(field, x.id)] = math.log2(x.score) + profile.at.toordinal() / half_life_days
    return found | {page_term(x.url): x.at.toordinal() / half_life_days for x in profile.reads}


def reading_of(profile: Profile | None) -> Counter[Cell]:
    cells: Counter[Cell] = Counter()
    for read in profile.reads if profile else ():
        day, site = read.at.toordinal(), site_of(read.url)
        for topic in ("", *read.topics):
            cells[day, site, topic] += 1
    return cells

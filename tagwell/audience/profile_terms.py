"""Turns a profile into the terms that segments filter on, and into counts of reads."""

import math
from collections import Counter
from urllib.parse import urlsplit

from tagwell_core.hashing import digest
from tagwell_streams.events import TOPIC_TASK, Profile

PERSON = "person"
"""The term that every profile has, unless it is a bot's."""
ACCOUNT = "account"
"""The term whose value is the row id of the profile's account."""
ENTITY = "entity"
MAX_DAILY_READS = 3
"""How many of one person's reads of a topic in a day count towards a surge."""
DaySiteTopic = tuple[int, str, str]


def term(field: str, value: str) -> str:
    return f"{field}={value}"


def page_term(url: str) -> str:
    return f"@{digest(url)[:16]}"


def site_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def profile_terms(profile: Profile | None, half_life_days: float) -> dict[str, float]:
    """Return a profile's terms with their values. A bot has none.

    An interest's value is log2 of the score that it would have had on day 0, so that it needs no
    update as it decays. A page that was read is an interest with a score of 1.
    """
    if profile is None or profile.bot:
        return {}
    terms = {PERSON: 0.0}
    for task, labels in profile.tags.items():
        for label in labels:
            terms[term(task, label)] = 0
    half_lives = profile.at.toordinal() / half_life_days
    for field, interests in ((TOPIC_TASK, profile.topics), (ENTITY, profile.entities)):
        for interest in interests:
            terms[term(field, interest.id)] = math.log2(interest.score) + half_lives
    for read in profile.reads:
        terms[page_term(read.url)] = read.at.toordinal() / half_life_days
    return terms


def read_counts(profile: Profile | None) -> Counter[DaySiteTopic]:
    """Count a profile's reads by day, site and topic. The topic "" counts every read."""
    counts: Counter[DaySiteTopic] = Counter()
    for read in profile.reads if profile else ():
        day = read.at.toordinal()
        site = site_of(read.url)
        for topic in ("", *read.topics):
            counts[day, site, topic] += 1
    return counts

"""Scores people's interests from their reads and the current tags of the pages that they read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from tagwell.audience.page_terms import TAGGED, term_values
from tagwell.audience.reader import AudienceReader
from tagwell_streams.events import Interest

MAX_SHOWN_TOPICS = 5
Scores = Mapping[str, float]


def interest_scores(
    reader: AudienceReader, people: Sequence[int], day: int, field: str = TAGGED
) -> Mapping[int, Scores]:
    """Return each person's scores as of a day, for topics or with `field` for entities."""
    return scores_as_of(reader, dict.fromkeys(people, day), field)


def scores_as_of(
    reader: AudienceReader, days: Mapping[int, int], field: str = TAGGED
) -> Mapping[int, Scores]:
    """Return the scores of the people who are the keys of `days`, each as of their own day."""
    query = (
        "SELECT person, day, weight, terms FROM reads CROSS JOIN items ON item = id "
        "WHERE person IN (SELECT value FROM json_each(?))"
    )
    half_life_days = reader.settings.half_life_days
    scores: dict[int, defaultdict[str, float]] = {person: defaultdict(float) for person in days}
    for person, day, weight, terms in reader.store.all(query, list(days)):
        score = weight * 0.5 ** (max(0, days[person] - day) / half_life_days)
        for name in term_values(terms, field):
            scores[person][name] += score
    return scores


def strongest(scores: Iterable[Scores], limit: int | None, digits: int = 2) -> list[Interest]:
    """Sum several people's scores, and return the highest."""
    totals: Counter[str] = Counter()
    for own in scores:
        totals.update(own)
    best = sorted(totals.items(), key=lambda item: (-round(item[1], 9), item[0]))[:limit]
    return [Interest(name, round(score, digits)) for name, score in best]

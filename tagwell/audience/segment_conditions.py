"""Parses a segment's conditions, such as `seniority=director+`, and matches profiles to them."""

import re
from collections.abc import Callable
from itertools import islice, takewhile

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagwell.audience.embeddings import Vector
from tagwell.audience.profile_terms import ACCOUNT, ENTITY, PERSON, page_term, term
from tagwell.audience.reader import AudienceReader
from tagwell.readers.cells import split_list
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_models.entities.companies import company_id
from tagwell_streams.events import TOPIC_TASK

LIKE = "like"
SYNTAX = re.compile(r"\s*(?P<field>[\w-]+)\s*(?P<negated>!?)=(?P<values>.+)", re.DOTALL)
MAX_CONDITIONS = 30
MAX_VALUES = 300
MAX_SIMILAR_PAGES = 2000
PAGE_SIMILARITY_MARGIN = 0.15
"""Added to the setting `closeness`, since two pages are more alike than a phrase and a page."""
Mask = NDArray[np.bool_]


class Condition(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A filter that any one of its values satisfies.

    The values are ids, so that the condition still holds after a label is renamed or merged.
    """

    field: str
    values: tuple[str, ...]
    negated: bool = False


def parse_condition(reader: AudienceReader, written: str) -> Condition:
    """Parse `FIELD=VALUES` or `FIELD!=VALUES`, and resolve the values to ids."""
    tasks = [
        name
        for name, task in reader.home.settings.tasks.items()
        if task.stream and (task.stream != "pages" or name == TOPIC_TASK)
    ]
    fields = [*tasks, ENTITY, ACCOUNT, LIKE]
    by_lower_case = {field.lower(): field for field in fields}
    match = SYNTAX.fullmatch(written)
    if not match or match["field"].lower() not in by_lower_case:
        raise TagwellError(
            f"{written[:80]!r} is no condition. Write FIELD=VALUE or FIELD!=VALUE, "
            f"with one of these fields: {', '.join(fields)}."
        )
    field = by_lower_case[match["field"].lower()]
    text = match["values"].strip()
    if field in reader.settings.ranks and re.search(r"\w (,|$)", match["values"]):
        raise TagwellError(f"{written[:80]!r} has a space after a label. In a URL, write + as %2B.")
    if field == LIKE:
        # This refuses an unknown URL or an overlong phrase before the condition is saved.
        _similarity_query(reader, text)
        values = [text]
    elif field in tasks:
        names = _split_values(text, reader.taxonomy(field).find)
        values = [label for name in names for label in _resolve_labels(reader, field, name)]
    else:
        values = _resolve_ids(reader, field, text)
    return Condition(field, tuple(dict.fromkeys(values)), negated=bool(match["negated"]))


def match_profiles(reader: AudienceReader, conditions: list[Condition]) -> Mask:
    """Return, for each row of `profiles`, whether it meets all the conditions."""
    if len(conditions) > MAX_CONDITIONS:
        raise TagwellError(f"A segment may have {MAX_CONDITIONS} conditions.")
    # Embedding pages may start a new snapshot, and all the masks must come from the same one.
    if any(condition.field == LIKE for condition in conditions):
        reader.ensure_vectors()
    masks = []
    for condition in conditions:
        matched = _match_values(reader, condition)
        masks.append(~matched if condition.negated else matched)
    if all(condition.negated for condition in conditions):
        masks.append(_with_any_term(reader, [PERSON]))
    mask: Mask = np.logical_and.reduce(masks)
    return mask


def _match_values(reader: AudienceReader, condition: Condition) -> Mask:
    """Return the profiles that have any of a condition's values, ignoring its negation."""
    field = condition.field
    if field == LIKE:
        urls = _similar_pages(reader, condition.values[0])
        return _interested_in(reader, [page_term(url) for url in urls])
    if field == ENTITY:
        return _interested_in(reader, [term(field, entity) for entity in condition.values])
    if field == ACCOUNT:
        wanted = "(SELECT value FROM json_each(?1))"
        where = f"key IN {wanted} OR company IN {wanted}"
        return _in_accounts(reader, where, list(condition.values))
    terms = [term(field, label) for label in reader.subtree_ids(field, condition.values)]
    match reader.home.task(field).stream:
        case "pages":
            return _interested_in(reader, terms)
        case "companies":
            tagged = "SELECT company FROM company_terms, json_each(?) WHERE term = value"
            return _in_accounts(reader, f"company IN ({tagged})", terms)
    return _with_any_term(reader, terms)


def _with_any_term(reader: AudienceReader, terms: list[str]) -> Mask:
    mask = np.zeros(reader.columns.size, bool)
    for name in terms:
        mask[reader.columns[name].profiles] = True
    return mask


def _interested_in(reader: AudienceReader, terms: list[str]) -> Mask:
    """Return the profiles whose decayed interest in the terms adds up to `least_interest`."""
    scores = np.zeros(reader.columns.size, np.float32)
    half_lives = reader.store.today / reader.settings.half_life_days
    for name in terms:
        profiles, log_scores = reader.columns[name]
        scores[profiles] += np.exp2(np.minimum(log_scores - half_lives, 30), dtype=np.float32)
    return scores >= reader.settings.least_interest - 1e-4


def _in_accounts(reader: AudienceReader, where: str, values: list[str]) -> Mask:
    """Return the profiles of the accounts that an SQL condition selects."""
    as_json = reader.store.one(f"SELECT json_group_array(id) FROM accounts WHERE {where}", values)
    wanted = np.array(msgspec.json.decode(as_json), np.int64)
    profiles, accounts = reader.columns[ACCOUNT]
    mask = np.zeros(reader.columns.size, bool)
    mask[profiles[np.isin(accounts.astype(np.int64), wanted, kind="table")]] = True
    return mask


def _similarity_query(reader: AudienceReader, text: str) -> tuple[Vector, float]:
    """Return the vector of a URL or a phrase, and the least similarity that a match needs."""
    if re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        return reader.require_page_vector(text), reader.settings.closeness + PAGE_SIMILARITY_MARGIN
    return reader.phrase_vector(text), reader.settings.closeness


def _similar_pages(reader: AudienceReader, text: str) -> list[str]:
    vector, min_similarity = _similarity_query(reader, text)
    similar = takewhile(lambda hit: hit[1] >= min_similarity, reader.index.nearest(vector))
    vector_ids = [vector_id for vector_id, _ in islice(similar, MAX_SIMILAR_PAGES)]
    query = "SELECT url FROM pages WHERE vector IN (SELECT value FROM json_each(?))"
    return [url for (url,) in reader.store.all(query, vector_ids)]


def _split_values(text: str, is_known: Callable[[str], object]) -> list[str]:
    values = split_list(text, is_known) if len(text) <= 100 * MAX_VALUES else []
    if not 0 < len(values) <= MAX_VALUES:
        raise TagwellError(f"A condition has 1 to {MAX_VALUES} values.")
    return values


def _resolve_labels(reader: AudienceReader, task: str, name: str) -> list[str]:
    """Return a label's id, or for `LABEL+` the ids of that label and all that rank higher."""
    taxonomy = reader.taxonomy(task)
    if not name.endswith("+") or taxonomy.find(name):
        return [reader.label(task, name).id]
    lowest = reader.label(task, name[:-1]).id
    ranked = reader.settings.ranks.get(task, ())
    ranks = [taxonomy[label].id for label in ranked if label in taxonomy]
    if lowest not in ranks:
        raise TagwellError(f"{name!r} needs {lowest!r} in the setting audience.ranks.{task}.")
    return ranks[: ranks.index(lowest) + 1]


def _resolve_ids(reader: AudienceReader, field: str, text: str) -> list[str]:
    """Return the ids of the entities or the accounts that a list of ids and names refers to."""
    find = _find_entities if field == ENTITY else _find_accounts
    ids = []
    for name in _split_values(text, lambda name: find(reader, name)):
        found = find(reader, name)
        if not found:
            raise TagwellError(f"No {field} has the id or name {name!r}.")
        ids += found
    return ids


def _find_entities(reader: AudienceReader, name: str) -> list[str]:
    query = "SELECT id FROM entities WHERE id IN (?, ?) OR folded=?"
    return [entity for (entity,) in reader.store.all(query, name, company_id(name), fold(name))]


def _find_accounts(reader: AudienceReader, name: str) -> list[str]:
    query = (
        "SELECT coalesce(company, key) FROM accounts "
        "WHERE key=?1 OR company=?1 OR spelling IN (?2, ?3)"
    )
    rows = reader.store.all(query, name, company_id(name), f"domain:{fold(name)}")
    return [account for (account,) in rows]

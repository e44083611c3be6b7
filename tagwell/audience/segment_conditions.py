"""Parses a segment's conditions, such as `seniority=director+`, and matches people to them."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice, takewhile

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagwell.audience.embeddings import Vector
from tagwell.audience.joined_accounts import with_joined_accounts
from tagwell.audience.page_terms import ENTITY, url_term
from tagwell.audience.profile_terms import (
    ACCOUNT,
    FORM,
    INTERACTION,
    MARKETING_GIVEN,
    MARKETING_REFUSED,
    PERSON,
    SITE,
    activity_term,
    parse_host,
    term,
)
from tagwell.audience.reader import AudienceReader
from tagwell.readers.cells import split_list
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_models.entities.name_ids import company_id
from tagwell_streams.events import TOPIC_TASK, Consent

LIKE = "like"
ACTIVITY_FIELDS = {INTERACTION: INTERACTION, "type": INTERACTION, SITE: SITE, FORM: FORM}
"""The fields on what a person has done, by each of their names."""
SYNTAX = re.compile(r"\s*(?P<field>[\w-]+)\s*(?P<negated>!?)=(?P<values>.+)", re.DOTALL)
MAX_CONDITIONS = 30
MAX_VALUES = 300
MAX_SIMILAR_PAGES = 2000
PAGE_SIMILARITY_MARGIN = 0.15
"""Added to the setting `closeness`, since two pages are more alike than a phrase and a page."""
GIVEN = "(SELECT value FROM json_each(?1))"
COMPANIES_WITH_TERMS = f"(SELECT company FROM company_terms WHERE term IN {GIVEN})"
ACCOUNTS_WITH_IDS = f"key IN {GIVEN} OR company IN {GIVEN} OR company IN {COMPANIES_WITH_TERMS}"
"""A company has its names and domains as terms, so an id from before it was matched finds it."""
Mask = NDArray[np.bool_]


class Condition(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A filter that any one of its values satisfies.

    The values are ids, so that the condition still holds after a label is renamed or merged.
    """

    field: str
    values: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        return f"{self.field}{'!' if self.negated else ''}={','.join(self.values)}"


def condition_field(reader: AudienceReader, written: str) -> str | None:
    """Return the field of a written condition, or None if the text is no condition."""
    match = SYNTAX.fullmatch(written)
    by_lower_case = {field.lower(): field for field in reversed(_fields(reader))}
    return by_lower_case.get(match["field"].lower()) if match else None


def parse_condition(reader: AudienceReader, written: str) -> Condition:
    """Parse `FIELD=VALUES` or `FIELD!=VALUES`, and resolve the values to ids."""
    match = SYNTAX.fullmatch(written)
    field = condition_field(reader, written)
    if not match or not field:
        raise TagwellError(
            f"{written[:80]!r} is no condition. Write FIELD=VALUE or FIELD!=VALUE, "
            f"with one of these fields: {', '.join(_fields(reader))}."
        )
    text = match["values"].strip()
    if field in reader.settings.ranks and re.search(r"\w (,|$)", match["values"]):
        raise TagwellError(f"{written[:80]!r} has a space after a label. In a URL, write + as %2B.")
    if field == LIKE:
        # This refuses an unknown URL or an overlong phrase before the condition is saved.
        _similarity_query(reader, text)
        values = [text]
    elif field in _tasks(reader):
        names = _split_values(text, reader.taxonomy(field).find)
        values = [label for name in names for label in _resolve_labels(reader, field, name)]
    elif field in ACTIVITY_FIELDS:
        values = _resolve_activities(reader, ACTIVITY_FIELDS[field], text)
    else:
        values = _resolve_ids(reader, field, text)
    return Condition(field, tuple(dict.fromkeys(values)), negated=bool(match["negated"]))


def match_people(
    reader: AudienceReader, conditions: Sequence[Condition], day: int | None = None
) -> Mask:
    """Return, for each row of `people`, whether it meets all the conditions.

    Interest is scored as of `day`, which by default is that of the latest read.
    """
    if len(conditions) > MAX_CONDITIONS:
        raise TagwellError(f"A segment may have {MAX_CONDITIONS} conditions.")
    # Embedding pages may start a new snapshot, and all the masks must come from the same one.
    if any(condition.field == LIKE for condition in conditions):
        reader.ensure_vectors()
    masks = []
    for condition in conditions:
        matched = _match_values(reader, condition, day or reader.store.today)
        masks.append(~matched if condition.negated else matched)
    if all(condition.negated for condition in conditions):
        masks.append(with_any_term(reader, [PERSON]))
    mask: Mask = np.logical_and.reduce(masks)
    return mask


def match_members(
    reader: AudienceReader, conditions: Sequence[Condition], day: int | None = None
) -> Mask:
    """Return the people who meet all the conditions, and whose consent allows marketing."""
    return match_people(reader, conditions, day) & allows_marketing(reader)


def allows_marketing(reader: AudienceReader) -> Mask:
    if Consent().allows("marketing", reader.settings.require_opt_in):
        return ~with_any_term(reader, [MARKETING_REFUSED])
    return with_any_term(reader, [MARKETING_GIVEN])


def with_any_term(reader: AudienceReader, terms: Iterable[str]) -> Mask:
    mask = np.zeros(reader.columns.size, bool)
    for name in terms:
        mask[reader.columns[name].people] = True
    return mask


def interested_in(reader: AudienceReader, page_terms: Collection[str], day: int) -> Mask:
    """Return the people whose interest in the pages with any term reaches `least_interest`."""
    people, scores = reader.columns.interest(page_terms, day)
    mask = np.zeros(reader.columns.size, bool)
    mask[people[scores >= reader.settings.least_interest - 1e-4]] = True
    return mask


def similar_pages(reader: AudienceReader, vector: Vector, is_page: bool) -> list[str]:
    """Return the URLs of the pages that are like a phrase's vector or a page's."""
    min_similarity = reader.settings.closeness + (PAGE_SIMILARITY_MARGIN if is_page else 0)
    similar = takewhile(lambda hit: hit[1] >= min_similarity, reader.index.nearest(vector))
    vector_ids = [vector_id for vector_id, _ in islice(similar, MAX_SIMILAR_PAGES)]
    query = "SELECT url FROM json_each(?) CROSS JOIN pages ON vector = value"
    return [url for (url,) in reader.store.all(query, vector_ids)]


def _tasks(reader: AudienceReader) -> list[str]:
    return [
        name
        for name, task in reader.home.settings.tasks.items()
        if task.stream and (task.stream != "pages" or name == TOPIC_TASK)
    ]


def _fields(reader: AudienceReader) -> list[str]:
    return list(dict.fromkeys([*_tasks(reader), ENTITY, ACCOUNT, LIKE, *ACTIVITY_FIELDS]))


def _match_values(reader: AudienceReader, condition: Condition, day: int) -> Mask:
    """Return the people who have any of a condition's values, ignoring its negation."""
    field = condition.field
    if field == LIKE:
        urls = similar_pages(reader, *_similarity_query(reader, condition.values[0]))
        return interested_in(reader, [url_term(url) for url in urls], day)
    if field == ENTITY:
        return interested_in(reader, [term(field, entity) for entity in condition.values], day)
    if field == ACCOUNT:
        ids = with_joined_accounts(reader.store, condition.values)
        return _in_accounts(reader, ACCOUNTS_WITH_IDS, ids)
    if field in ACTIVITY_FIELDS and field not in _tasks(reader):
        terms = [activity_term(ACTIVITY_FIELDS[field], value) for value in condition.values]
        return with_any_term(reader, terms)
    if reader.home.task(field).stream == "pages":
        return interested_in(reader, topic_ids(reader, condition.values), day)
    terms = [term(field, label) for label in reader.subtree_ids(field, condition.values)]
    if reader.home.task(field).stream == "companies":
        return _in_accounts(reader, f"company IN {COMPANIES_WITH_TERMS}", terms)
    return with_any_term(reader, terms)


def topic_ids(reader: AudienceReader, names: Sequence[str]) -> set[str]:
    """Return the topics' ids, with those merged into them, which the store may not have seen."""
    taxonomy = reader.taxonomy(TOPIC_TASK)
    wanted = {reader.label(TOPIC_TASK, name).id for name in names}
    merged = (label.id for label in taxonomy.labels if label.successor)
    return wanted | {label for label in merged if taxonomy[label].id in wanted}


def _in_accounts(reader: AudienceReader, where: str, values: list[str]) -> Mask:
    """Return the people of the accounts that an SQL condition selects."""
    as_json = reader.store.one(f"SELECT json_group_array(id) FROM accounts WHERE {where}", values)
    wanted = np.array(msgspec.json.decode(as_json), np.int64)
    people, accounts = reader.columns[ACCOUNT]
    mask = np.zeros(reader.columns.size, bool)
    mask[people[np.isin(accounts.astype(np.int64), wanted, kind="table")]] = True
    return mask


def _similarity_query(reader: AudienceReader, text: str) -> tuple[Vector, bool]:
    """Return the vector of a URL or a phrase, and whether it is a URL's."""
    if re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        return reader.require_page_vector(text), True
    return reader.phrase_vector(text), False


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


def _resolve_activities(reader: AudienceReader, field: str, text: str) -> list[str]:
    """Return the interaction types, hosts or forms in a list. Nobody need have them yet."""
    query = "SELECT 1 FROM terms WHERE term=? LIMIT 1"
    names = _split_values(text, lambda name: reader.store.one(query, activity_term(field, name)))
    if field == SITE:
        return [parse_host(name) or name for name in names]
    return names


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
    query = f"SELECT coalesce(company, key) FROM accounts WHERE {ACCOUNTS_WITH_IDS} OR spelling=?2"
    ids = with_joined_accounts(reader.store, account_spellings(name))
    rows = reader.store.all(query, ids, company_id(name))
    return [account for (account,) in rows]


def account_spellings(name: str) -> list[str]:
    """Return the ids that an account may have, if `name` is its id, its name or its domain."""
    return [name, company_id(name), f"domain:{fold(name)}"]

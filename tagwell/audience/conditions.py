"""The conditions of a segment, such as `seniority=director+`: reading and matching them."""

import re
from collections.abc import Callable
from itertools import islice, takewhile

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagwell.audience.reader import Reader
from tagwell.audience.terms import ACCOUNT, ENTITY, PERSON, page_term, term
from tagwell.readers.cells import split_list
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_models.entities.companies import company_id
from tagwell_streams.events import TOPIC_TASK

LIKE = "like"
SYNTAX = re.compile(r"\s*(?P<field>[\w-]+)\s*(?P<negated>!?)=(?P<values>.+)", re.DOTALL)
MAX_CONDITIONS, MAX_VALUES, MAX_PAGES = 30, 300, 2000
PAGE_CLOSENESS = 0.15
"""Added to `closeness`: two pages are nearer than a phrase and a page on the same subject."""
Mask = NDArray[np.bool_]


class Condition(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Met by any of its values. They are ids, so a label may be renamed or merged."""

    field: str
    values: tuple[str, ...]
    negated: bool = False


def parse(reader: Reader, written: str) -> Condition:
    tasks = reader.home.settings.tasks
    tagged = [n for n, x in tasks.items() if x.stream and (x.stream != "pages" or n == TOPIC_TASK)]
    fields = [*tagged, ENTITY, ACCOUNT, LIKE]
    spelled = {x.lower(): x for x in fields}
    if not (found := SYNTAX.fullmatch(written)) or found["field"].lower() not in spelled:
        raise TagwellError(
            f"{written[:80]!r} is no condition. Write FIELD=VALUE or FIELD!=VALUE, "
            f"with one of these fields: {', '.join(fields)}."
        )
    field, text = spelled[found["field"].lower()], found["values"].strip()
    if field in reader.settings.ranks and re.search(r"\w (,|$)", found["values"]):
        raise TagwellError(f"{written[:80]!r} has a space after a label. In a URL, write + as %2B.")
    if field == LIKE:
        _like(reader, text)
        values = [text]
    elif field in tagged:
        spellings = _split(text, reader.taxonomy(field).find)
        values = [label for x in spellings for label in _labels(reader, field, x)]
    else:
        find = _entities if field == ENTITY else _accounts
        values = []
        for spelling in _split(text, lambda x: find(reader, x)):
            if not (keys := find(reader, spelling)):
                raise TagwellError(f"No {field} has the id or name {spelling!r}.")
            values += keys
    return Condition(field, tuple(dict.fromkeys(values)), bool(found["negated"]))


def matching(reader: Reader, conditions: list[Condition]) -> Mask:
    """For each row of `profiles`, whether it meets them all."""
    if len(conditions) > MAX_CONDITIONS:
        raise TagwellError(f"A segment may have {MAX_CONDITIONS} conditions.")
    # First, since indexing pages may move the store on, and all masks must be of one moment.
    if any(condition.field == LIKE for condition in conditions):
        reader.need_vectors()
    masks = [~_meets(reader, x) if x.negated else _meets(reader, x) for x in conditions]
    if all(condition.negated for condition in conditions):
        masks.append(_having(reader, [PERSON]))
    mask: Mask = np.logical_and.reduce(masks)
    return mask


def _meets(reader: Reader, condition: Condition) -> Mask:
    field, values = condition.field, condition.values
    if field == LIKE:
        return _interested(reader, [page_term(url) for url in _pages_like(reader, values[0])])
    if field == ENTITY:
        return _interested(reader, [term(field, x) for x in values])
    if field == ACCOUNT:
        wanted = "(SELECT value FROM json_each(?1))"
        return _at(reader, f"key IN {wanted} OR company IN {wanted}", list(values))
    terms = [term(field, x) for x in reader.under(field, values)]
    match reader.home.task(field).stream:
        case "pages":
            return _interested(reader, terms)
        case "companies":
            tagged = "SELECT company FROM company_terms, json_each(?) WHERE term = value"
            return _at(reader, f"company IN ({tagged})", terms)
    return _having(reader, terms)


def _having(reader: Reader, terms: list[str]) -> Mask:
    mask = np.zeros(reader.columns.size, bool)
    for name in terms:
        mask[reader.columns[name].profiles] = True
    return mask


def _interested(reader: Reader, terms: list[str]) -> Mask:
    scores = np.zeros(reader.columns.size, np.float32)
    today = reader.store.today / reader.settings.half_life_days
    for name in terms:
        profiles, values = reader.columns[name]
        scores[profiles] += np.exp2(np.minimum(values - today, 30), dtype=np.float32)
    return scores >= reader.settings.least_interest - 1e-4


def _at(reader: Reader, where: str, values: list[str]) -> Mask:
    chosen = reader.store.one(f"SELECT json_group_array(id) FROM accounts WHERE {where}", values)
    profiles, accounts = reader.columns[ACCOUNT]
    wanted = np.array(msgspec.json.decode(chosen), np.int64)
    mask = np.zeros(reader.columns.size, bool)
    mask[profiles[np.isin(accounts.astype(np.int64), wanted, kind="table")]] = True
    return mask


def _like(reader: Reader, text: str) -> tuple[NDArray[np.float32], float]:
    if re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        return reader.known_vector(text), reader.settings.closeness + PAGE_CLOSENESS
    return reader.phrase_vector(text), reader.settings.closeness


def _pages_like(reader: Reader, text: str) -> list[str]:
    vector, least = _like(reader, text)
    near = islice(takewhile(lambda x: x[1] >= least, reader.index.nearest(vector)), MAX_PAGES)
    query = "SELECT url FROM pages WHERE vector IN (SELECT value FROM json_each(?))"
    return [url for (url,) in reader.store.all(query, [row for row, _ in near])]


def _split(text: str, is_known: Callable[[str], object]) -> list[str]:
    if (
        len(text) > 100 * MAX_VALUES
        or not 0 < len(values := split_list(text, is_known)) <= MAX_VALUES
    ):
        raise TagwellError(f"A condition has 1 to {MAX_VALUES} values.")
    return values


def _labels(reader: Reader, task: str, spelling: str) -> list[str]:
    if not spelling.endswith("+") or reader.taxonomy(task).find(spelling):
        return [reader.label(task, spelling).id]
    lowest, taxonomy = reader.label(task, spelling[:-1]).id, reader.taxonomy(task)
    ranks = [taxonomy[x].id for x in reader.settings.ranks.get(task, ()) if x in taxonomy]
    if lowest not in ranks:
        raise TagwellError(f"{spelling!r} needs {lowest!r} in the setting audience.ranks.{task}.")
    return ranks[: ranks.index(lowest) + 1]


def _entities(reader: Reader, spelling: str) -> list[str]:
    query = "SELECT id FROM entities WHERE id IN (?, ?) OR folded=?"
    return [x for (x,) in reader.store.all(query, spelling, company_id(spelling), fold(spelling))]


def _accounts(reader: Reader, spelling: str) -> list[str]:
    query = (
        "SELECT coalesce(company, key) FROM accounts "
        "WHERE key=?1 OR company=?1 OR spelling IN (?2, ?3)"
    )
    names = spelling, company_id(spelling), f"domain:{fold(spelling)}"
    return [x for (x,) in reader.store.all(query, *names)]

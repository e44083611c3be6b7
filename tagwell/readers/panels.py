"""Reads panels for `tagwell project`: users with their items, and the items' names."""

import math
import unicodedata
from collections.abc import Iterable, Iterator

from tagwell.readers.fields import Problem, build_each, list_field, raise_for_problems, text_field
from tagwell.readers.rows import BadRow, Row, read_rows
from tagwell.readers.sources import name_of
from tagwell_core.errors import TagwellError
from tagwell_trainers.projection.panel import Panel

COLUMNS = ("user", "items", "item", "weight", "attributes")


def read_panel(file: str) -> Panel:
    return panel_of(read_rows(file, COLUMNS), file)


def panel_of(rows: Iterable[Row | BadRow], file: str) -> Panel:
    """Return the whole panel, or raise an error that names the rows to fix."""
    problems: list[Problem] = []

    def users() -> Iterator[tuple[str, list[str], float]]:
        for row in rows:
            built, faults = build_each([row], _user)
            problems.extend(faults)
            yield from (user for _, user in built)

    panel = Panel.of(users())
    raise_for_problems(file, problems)
    if not panel.items:
        raise TagwellError(f"{name_of(file)} has no user with items. A row has `user` and `items`.")
    return panel


def read_names(file: str) -> dict[str, str]:
    def pair(row: Row) -> tuple[str, str]:
        return text_field(row, "id", required=True), text_field(row, "name", required=True)

    pairs, problems = build_each(read_rows(file, ("id", "name")), pair)
    raise_for_problems(file, problems)
    return dict(id_and_name for _, id_and_name in pairs)


def _user(row: Row) -> tuple[str, list[str], float]:
    """Return a row's user, items and weight.

    An attribute, which in a table is any other column, becomes the item `name=value`.
    """
    attributes = row.values.get("attributes") or {}
    if not isinstance(attributes, dict):
        raise ValueError("`attributes` must be an object. In a table, give each its own column.")
    items = list(list_field(row, "items"))
    item = text_field(row, "item")
    if item:
        items.append(item)
    others = {name: value for name, value in row.values.items() if name not in COLUMNS}
    for name, value in (others | attributes).items():
        values = value if isinstance(value, list) else [value]
        items += (f"{name}={each}" for each in values if each not in (None, ""))
    user = text_field(row, "user", required=True)
    if not items and user.lower() in ("total", "totals", "grand total", "sum"):
        raise ValueError("This is a row of totals, which would count as a user. Remove it.")
    # Some systems write an accent as a character of its own.
    return user, [unicodedata.normalize("NFC", item) for item in items], _weight(row)


def _weight(row: Row) -> float:
    written = text_field(row, "weight") or "1"
    whole, comma, decimals = written.partition(",")
    try:
        # With three digits after it, a comma may as well separate thousands.
        weight = float(f"{whole}.{decimals}" if comma and len(decimals) != 3 else written)
    except ValueError:
        weight = math.nan
    if not 0 < weight < 1e12:
        raise ValueError(f"`weight` must be a number above 0, such as 1.25, not {written[:40]!r}.")
    return weight

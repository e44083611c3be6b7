"""Validates the fields of files that are taken whole or not at all, such as taxonomies."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from tagwell.readers.cells import BOOLEANS, BadRow, Row, split_list
from tagwell.readers.sources import name_of
from tagwell_core.errors import TagwellError

T = TypeVar("T")
Problem = tuple[list[int], str]
"""The lines, and what is wrong with them."""

_MAX_SHOWN = 10


def text_field(row: Row, field: str, *, required: bool = False) -> str:
    value = row.values.get(field)
    if isinstance(value, bool | list | dict):
        raise ValueError(f"`{field}` must be text. Put quotes around it.")
    text = "" if value is None else str(value).strip()
    if required and not text:
        found = ", ".join(key for key in row.values if key != field) or "nothing"
        raise ValueError(f"`{field}` is missing or empty. The row has: {found}.")
    return text


def flag_field(row: Row, field: str) -> bool:
    written = str(row.values.get(field) or "no").strip().lower()
    if written not in BOOLEANS:
        raise ValueError(f"`{field}` must be true or false.")
    return BOOLEANS[written]


def list_field(
    row: Row, field: str, is_known: Callable[[str], object] | None = None
) -> tuple[str, ...]:
    value = row.values.get(field)
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise ValueError(f"`{field}` must be a list of texts. Put quotes around each.")
    return tuple(split_list(value, is_known))


def build_each(
    rows: Iterable[Row | BadRow], build: Callable[[Row], T]
) -> tuple[list[tuple[int, T]], list[Problem]]:
    """Return what `build` makes of each row, with its line, and a problem for each ValueError."""
    built = []
    problems = []
    for row in rows:
        if isinstance(row, BadRow):
            problems.append(([row.line], row.cause))
            continue
        try:
            built.append((row.line, build(row)))
        except ValueError as error:
            problems.append(([row.line], str(error)))
    return built, problems


def duplicate_ids(ids: Iterable[tuple[int, str]]) -> list[Problem]:
    """Return a problem for each id that is on more than one line."""
    lines_by_id = defaultdict(list)
    for line, id_ in ids:
        lines_by_id[id_].append(line)
    return [
        (lines, f"The id {id_!r} is used more than once.")
        for id_, lines in lines_by_id.items()
        if len(lines) > 1
    ]


def raise_for_problems(file: str | Path, problems: list[Problem]) -> None:
    """Raise one error for all the problems, if there are any."""
    if not problems:
        return
    report = [f"{name_of(file)} can't be used until this is fixed:"]
    for lines, cause in sorted(problems)[:_MAX_SHOWN]:
        numbers = ", ".join(map(str, lines[:_MAX_SHOWN]))
        if len(lines) > _MAX_SHOWN:
            numbers += f" and {len(lines) - _MAX_SHOWN:,} more"
        report.append(f"  line{'s' if len(lines) > 1 else ''} {numbers}: {cause}")
    if len(problems) > _MAX_SHOWN:
        report.append(f"  and {len(problems) - _MAX_SHOWN} more.")
    raise TagwellError("\n".join(report))

"""Finds each label's parent in a table that has no column for it."""

import re
from collections.abc import Iterator, Sequence

from tagwell.readers.rows import Row
from tagwell_core.text import fold

_RANGE = re.compile(r"(\d\d)-(\d\d)")
"""A NAICS sector such as 31-33 stands for several two-digit codes."""


def parents_by_level(ids: Sequence[str], levels: Sequence[int]) -> list[str | None]:
    """Give each label the nearest one above it in the table that has a lower level."""
    path: list[tuple[int, str]] = []
    parents = []
    for label_id, level in zip(ids, levels, strict=True):
        path = [step for step in path if step[0] < level]
        parents.append(path[-1][1] if path else None)
        path.append((level, label_id))
    return parents


def is_sorted_by_level(levels: Sequence[int]) -> bool:
    """Return whether each level's labels stand together, so that their order shows no parents."""
    return list(levels) == sorted(levels) and any(
        levels.count(level) > 1 for level in set(levels) - {levels[-1]}
    )


def parents_by_standard_code(codes: Sequence[str]) -> list[str | None]:
    """Give each code its prefix. A division of ISIC or NACE gets the lettered section above it."""
    parents = parents_by_prefix(codes)
    section = None
    for index, code in enumerate(codes):
        if code.isalpha():
            section = code
        elif parents[index] is None:
            parents[index] = section
    return parents


def parents_by_outline(codes: Sequence[str]) -> list[str | None]:
    """Give 1.2 the parent 1. Unless every such parent exists, the codes are no outline."""
    parents = [code.rpartition(".")[0] or None for code in codes]
    return parents if {*parents} <= {None, *codes} else [None] * len(codes)


def filled_down(paths: Sequence[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Complete each indented path with the start of the one above it.

    A parent that is typed again in another case keeps its first spelling.
    """
    spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
    above: tuple[str, ...] = ()
    for cells in paths:
        indent = next((level for level, cell in enumerate(cells) if cell), 0)
        above = above[:indent]
        for cell in filter(None, cells):
            above = spellings.setdefault((*above, fold(cell)), (*above, cell))
        yield above


def parents_by_prefix(codes: Sequence[str]) -> list[str | None]:
    """Give each code the longest other code that it starts with."""
    owners = {code: code for code in codes}
    for match in filter(None, map(_RANGE.fullmatch, codes)):
        owners |= {str(number): match[0] for number in range(int(match[1]), int(match[2]) + 1)}

    def parent_of(code: str) -> str | None:
        found = (owners.get(code[:size]) for size in reversed(range(1, len(code))))
        return next((other for other in found if other and other != code), None)

    return list(map(parent_of, codes))


def labels_of_paths(paths: Sequence[tuple[int, tuple[str, ...]]]) -> dict[tuple[str, ...], int]:
    """Return every path and every prefix of one, each with the line on which it first appears."""
    found: dict[tuple[str, ...], int] = {}
    for line, path in paths:
        for size in range(1, len(path) + 1):
            found.setdefault(path[:size], line)
    return found


def isco_groups(rows: Sequence[Row], codes: Sequence[str]) -> Iterator[Row]:
    """Yield a label for each ISCO group above ESCO's occupations. ESCO's file has no names."""
    paths = [(row.line, tuple(code)) for row, code in zip(rows, codes, strict=True)]
    for digits, line in labels_of_paths(paths).items():
        code = "".join(digits)
        yield Row(line, {"id": code, "name": f"ISCO {code}", "parent": code[:-1]})

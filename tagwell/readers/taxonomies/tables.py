"""Reads a taxonomy from a table, as IAB, IPTC, NAICS, ESCO, ISCO or a team has laid it out."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from tagwell.readers.cells import BOOLEANS, WHOLE_NUMBER, unescape_formulas
from tagwell.readers.mapping_tables import columns_of, read_table
from tagwell.readers.rows import BadRow, Row
from tagwell.readers.sources import name_of, suffix_of
from tagwell.readers.taxonomies import hierarchy
from tagwell.readers.taxonomies.columns import HEADER_NAMES, Columns, find_columns
from tagwell.readers.taxonomies.languages import in_main_language, name_fields
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold

PATH_SEPARATOR = " > "
_NESTED_CODES = re.compile(r"(^|_)(naics|isco|isic|nace|sic)(_|\d|$)")
"""In these standards a code starts with its parent's."""
_TRILATERAL_MARK = re.compile(r"(?<=[a-z)])T$")
"""NAICS puts a raised T after the titles that Canada and Mexico share."""
_CROSS_REFERENCE = re.compile(r"^(See industry description for \d+\.?|NULL)$")


def read_table_rows(path: str | Path) -> list[Row | BadRow]:
    """Return a row for each label, with Tagwell's field names."""
    found = read_table(path, HEADER_NAMES)
    if suffix_of(path) == ".csv":
        found = list(map(unescape_formulas, found))
    rows = [row for row in found if isinstance(row, Row)]
    bad = [row for row in found if isinstance(row, BadRow)]
    if not rows:
        return found
    header = list(dict.fromkeys([*columns_of(rows), *rows[0].blank]))
    columns = find_columns(header, rows, name_of(path))
    if "concept_uri" in header:
        return [*_esco_labels(rows, columns), *bad]
    if columns.id:
        return [*_coded_labels(rows, columns, name_of(path)), *bad]
    if columns.levels:
        return [*_path_labels(rows, columns), *bad]
    if columns.names and (columns.parent or columns.descriptions or len(header) == 1):
        return [*_named_labels(rows, columns), *bad]
    raise TagwellError(
        f"{name_of(path)} has no column with the labels' ids. Its columns are: "
        f"{', '.join(header[:20])}. Choose one with --map id=COLUMN."
    )


def _coded_labels(rows: Sequence[Row], columns: Columns, name: str) -> list[Row]:
    """Return the labels of a table that has a code for each."""
    if columns.id != "id":
        # Publishers put notes below the table, in its first column.
        rows = [row for row in rows if columns.id in row.values or len(row.values) > 1]
    labels = [_label_row(row, columns) for row in rows]
    ids = [label.values["id"] for label in labels]
    if columns.id != "id" and all(map(WHOLE_NUMBER.fullmatch, ids)):
        ids = [code.partition(".")[0] for code in ids]
        labels = [Row(x.line, x.values | {"id": code}) for x, code in zip(labels, ids, strict=True)]
    if _is_naics(ids):
        labels = list(map(_without_naics_marks, labels))
    if columns.parent:
        labels = _with_parent_ids(labels, rows, columns)
        return _with_parents(labels, _resolve_parents(labels))
    if columns.levels:
        return _labels_in_levels(labels, rows, columns)
    if _NESTED_CODES.search(str(columns.id)) or _is_naics(ids) or _is_isic(ids):
        return _with_parents(labels, hierarchy.parents_by_standard_code(ids))
    if columns.id == "id":
        # In Tagwell's own layout, a label has no parent unless a column names one.
        return labels
    levels = [re.sub(r"\D", "", _cell(row, "level") or _cell(row, "tier")) for row in rows]
    if all(levels):
        return _with_parents(labels, _parents_by_level(ids, list(map(int, levels)), name))
    return _with_parents(labels, hierarchy.parents_by_outline(ids))


def _is_naics(ids: Sequence[str]) -> bool:
    """Recognise NAICS by its manufacturing sector, for the files whose header doesn't name it."""
    return "31-33" in ids


def _is_isic(ids: Sequence[str]) -> bool:
    """Recognise ISIC, and NACE which follows it, by their first section and division."""
    return list(ids[:2]) == ["A", "01"]


def _with_parent_ids(labels: list[Row], rows: Sequence[Row], columns: Columns) -> list[Row]:
    """Turn parents' codes into ids, in a table such as `ID, Code, Name, Parent Code`."""
    code_column = str(columns.parent).removeprefix("parent_")
    if code_column in (columns.id, columns.parent, *columns.names.values()):
        return labels
    codes = [_cell(row, code_column) for row in rows]
    ids = {code: label.values["id"] for code, label in zip(codes, labels, strict=True) if code}
    parents = [label.values["parent"] for label in labels]
    return _with_parents(labels, [ids.get(parent, parent) for parent in parents])


def _parents_by_level(ids: Sequence[str], levels: Sequence[int], name: str) -> list[str | None]:
    """Return the parents in a table with a column of levels, or raise an error if it's unclear."""
    if not hierarchy.is_sorted_by_level(levels):
        return hierarchy.parents_by_level(ids, levels)
    parents = hierarchy.parents_by_prefix(ids)
    level_of = dict(zip(ids, levels, strict=True))
    if [level_of[parent] + 1 if parent else levels[0] for parent in parents] != list(levels):
        raise TagwellError(
            f"{name} is sorted by level, and its codes don't show each label's parent. "
            "Add a column named Parent."
        )
    return parents


def _without_naics_marks(label: Row) -> Row:
    cleaned = {
        "name": _TRILATERAL_MARK.sub("", label.values["name"]),
        "description": _CROSS_REFERENCE.sub("", label.values["description"]),
    }
    return Row(label.line, label.values | cleaned)


def _labels_in_levels(labels: list[Row], rows: Sequence[Row], columns: Columns) -> list[Row]:
    """Give coded labels their parents from a column for each level, which may be indented."""
    paths = list(hierarchy.filled_down([_path(row, columns) for row in rows]))
    ends_in_itself = [
        bool({label.values["id"], label.values["name"]} & set(path[-1:]))
        for label, path in zip(labels, paths, strict=True)
    ]
    if sum(ends_in_itself) < len(labels) / 2:
        # The columns say something else about the labels.
        return labels
    ids = {path: label.values["id"] for path, label in zip(paths, labels, strict=True) if path}
    lines = hierarchy.labels_of_paths([(x.line, p) for x, p in zip(labels, paths, strict=True)])
    # Often only the lowest level has codes, and a row each.
    uncoded = [path for path in lines if path not in ids]
    ids |= {path: PATH_SEPARATOR.join(path) for path in uncoded}
    added = [Row(lines[path], {"id": ids[path], "name": path[-1]}) for path in uncoded]
    return _with_parents([*added, *labels], [ids.get(path[:-1]) for path in [*uncoded, *paths]])


def _path_labels(rows: Sequence[Row], columns: Columns) -> list[Row]:
    """Return the labels of a table that has only their paths. An empty cell repeats the last."""
    paths = hierarchy.filled_down([_path(row, columns) for row in rows])
    by_path = dict(zip(paths, rows, strict=True))
    lines = hierarchy.labels_of_paths([(row.line, path) for path, row in by_path.items()])
    labels = []
    for path, line in lines.items():
        fields = _label_row(by_path[path], columns).values if path in by_path else {}
        ids = {"id": PATH_SEPARATOR.join(path), "parent": PATH_SEPARATOR.join(path[:-1])}
        labels.append(Row(line, fields | ids | {"name": path[-1]}))
    return labels


def _named_labels(rows: Sequence[Row], columns: Columns) -> list[Row]:
    """Return the labels of a table with no codes. Each name is also the id."""
    named = [_label_row(row, columns) for row in rows]
    labels = [Row(row.line, row.values | {"id": row.values["name"]}) for row in named]
    return _with_parents(labels, _resolve_parents(labels))


def _esco_labels(rows: Sequence[Row], columns: Columns) -> list[Row]:
    """Return ESCO's concepts. An occupation's id is its URI, since its code changes by edition."""
    # Some editions list an occupation twice.
    rows = list({_cell(row, "concept_uri"): row for row in rows}.values())
    labels = [_label_row(row, columns) for row in rows]
    codes = [_cell(row, "code") for row in rows]
    if all(_cell(row, "concepttype") == "ISCOGroup" for row in rows):
        groups = [
            Row(label.line, label.values | {"id": code})
            for label, code in zip(labels, codes, strict=True)
        ]
        return _with_parents(groups, hierarchy.parents_by_prefix(codes))
    # A spreadsheet drops the zero of the armed forces' groups, such as 0110.
    units = [_cell(row, "iscogroup").zfill(4) for row in rows]
    if not all(unit.isdigit() and int(unit) for unit in units):
        return labels
    uris = {code: label.values["id"] for code, label in zip(codes, labels, strict=True) if code}
    parents = [
        uris.get(code.rpartition(".")[0], unit) for code, unit in zip(codes, units, strict=True)
    ]
    return [*hierarchy.isco_groups(rows, units), *_with_parents(labels, parents)]


def _label_row(row: Row, columns: Columns) -> Row:
    """Return a row's own fields under Tagwell's names."""
    names = _texts(row, columns.names)
    path = _path(row, columns)
    retired = _cell(row, columns.retired)
    values = name_fields(names) | {
        "id": _cell(row, columns.id),
        "parent": _cell(row, columns.parent),
        "description": in_main_language(_texts(row, columns.descriptions)),
        "aliases": _aliases(row, columns),
        # Any date in `RetiredDate` means that it is.
        "retired": retired if columns.retired == "retired" else _is_set(retired),
        "successor": row.values.get("successor"),
        "examples": row.values.get("examples"),
    }
    if not names and path:
        values["name"] = path[-1]
    return Row(row.line, values)


def _aliases(row: Row, columns: Columns) -> str | list[str]:
    cell = _cell(row, columns.aliases)
    if "concept_uri" not in row.values:
        return cell
    # ESCO has one on each line, and commas are a part of them.
    return re.split(r"\n|\|", f"{cell}\n{_cell(row, 'hiddenlabels')}")


def _resolve_parents(labels: Sequence[Row]) -> list[str | None]:
    """Return each parent's id. A table may give its name, or mark the top level in its own way."""
    ids = {label.values["id"] for label in labels}
    counts = Counter(fold(label.values["name"]) for label in labels)
    by_name = {fold(label.values["name"]): label.values["id"] for label in labels}
    parents = []
    for label in labels:
        parent = label.values["parent"]
        # pandas writes 1 as 1.0 in a column that has an empty cell.
        number = WHOLE_NUMBER.fullmatch(parent)
        if parent not in ids and number:
            parent = number[1]
        if parent not in ids and counts[fold(parent)] == 1:
            parent = by_name[fold(parent)]
        is_placeholder = parent not in ids and fold(parent) in ("0", "-", "null", "none", "n/a")
        parents.append(None if is_placeholder or parent == label.values["id"] else parent)
    return parents


def _with_parents(labels: Sequence[Row], parents: Sequence[str | None]) -> list[Row]:
    return [
        Row(label.line, label.values | {"parent": parent})
        for label, parent in zip(labels, parents, strict=True)
    ]


def _path(row: Row, columns: Columns) -> tuple[str, ...]:
    """Return a row's cells in the level columns, up to the last that is filled."""
    cells = [_cell(row, column) for column in columns.levels]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _texts(row: Row, by_language: Mapping[str, str]) -> dict[str, str]:
    texts = {language: _cell(row, column) for language, column in by_language.items()}
    return {language: text for language, text in texts.items() if text}


def _cell(row: Row, column: str | None) -> str:
    return str(row.values.get(column) or "") if column else ""


def _is_set(cell: str) -> bool:
    return BOOLEANS.get(cell.lower(), bool(cell))

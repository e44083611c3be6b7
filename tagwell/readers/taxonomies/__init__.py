"""Reads a taxonomy from YAML, JSON, SKOS or a table, in Tagwell's layout or its publisher's."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import msgspec

from tagwell.readers.cells import split_list
from tagwell.readers.fields import (
    Problem,
    build_each,
    duplicate_ids,
    flag_field,
    list_field,
    raise_for_problems,
    text_field,
)
from tagwell.readers.rows import BadRow, Row, read_rows
from tagwell.readers.sources import name_of, suffix_of
from tagwell.readers.taxonomies import concepts
from tagwell.readers.taxonomies.tables import read_table_rows
from tagwell.readers.taxonomies.yaml_rows import read_yaml_rows
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy


def read_taxonomy(path: str | Path) -> Taxonomy:
    """Return the whole taxonomy, or raise an error that names the lines to fix."""
    labels, problems = build_each(_read_rows(path), _label)
    problems += duplicate_ids((line, label.id) for line, label in labels)
    raise_for_problems(path, problems or _broken_links(labels))
    if not labels:
        raise TagwellError(f"{name_of(path)} has no labels. Each needs an id and a name.")
    return Taxonomy(_without_retired_parents([label for _, label in labels]))


def _read_rows(path: str | Path) -> list[Row | BadRow]:
    """Return a row for each label, with Tagwell's field names."""
    suffix = suffix_of(path)
    if suffix in (".yaml", ".yml"):
        return list(read_yaml_rows(path))
    if suffix in concepts.RDF_FORMATS:
        return list(concepts.read_skos(path, concepts.RDF_FORMATS[suffix]))
    if suffix in (".csv", ".tsv", ".txt", ".xlsx", ".parquet"):
        return read_table_rows(path)
    rows = list(read_rows(path, Label.__struct_fields__))
    document = rows[0].values if len(rows) == 1 and isinstance(rows[0], Row) else {}
    if "conceptSet" in document:
        return list(concepts.news_codes(document, name_of(path)))
    if "@graph" in document:
        return list(concepts.read_skos(path, "json-ld"))
    return rows


def _without_retired_parents(labels: list[Label]) -> list[Label]:
    """Move each label in use whose parent is retired to its nearest ancestor that is not."""
    by_id = {label.id: label for label in labels}
    moved = []
    for label in labels:
        parent = label.parent
        in_use = not label.retired and not label.successor
        while in_use and parent and by_id[parent].retired and not by_id[parent].successor:
            parent = by_id[parent].parent
        moved.append(msgspec.structs.replace(label, parent=parent))
    return moved


def _label(row: Row) -> Label:
    label_id = text_field(row, "id", required=True)
    return Label(
        id=label_id,
        name=text_field(row, "name") or label_id,
        parent=text_field(row, "parent") or None,
        description=text_field(row, "description"),
        aliases=list_field(row, "aliases"),
        successor=text_field(row, "successor") or None,
        retired=flag_field(row, "retired"),
        examples=_examples(row),
        translations=_translations(row),
    )


def _translations(row: Row) -> dict[str, str]:
    try:
        return msgspec.convert(row.values.get("translations") or {}, dict[str, str])
    except msgspec.ValidationError:
        raise ValueError(
            "`translations` must give a name for each language: {de: Zahlungen}."
        ) from None


def _examples(row: Row) -> tuple[str, ...]:
    """Return a label's examples. In a cell, commas belong to the sentences and `|` parts them."""
    cell = row.values.get("examples")
    if isinstance(cell, str) and not cell.startswith("["):
        return tuple(split_list([text for line in cell.splitlines() for text in line.split("|")]))
    return list_field(row, "examples")


def _broken_links(labels: list[tuple[int, Label]]) -> list[Problem]:
    """Return a problem for each parent or successor that is unknown, or that forms a cycle."""
    lines = {label.id: line for line, label in labels}
    links = defaultdict(list)
    problems = []
    for line, label in labels:
        for role, other in (("parent", label.parent), ("successor", label.successor)):
            if other is not None and other not in lines:
                problems.append(([line], f"The {role} {other!r} is not the id of any label."))
        following = label.successor or label.parent
        if following:
            links[following].append(label.id)
    try:
        TopologicalSorter(links).prepare()
    except CycleError as error:
        cycle = error.args[1]
        cause = f"These labels form a cycle: {' -> '.join(cycle)}."
        problems.append((sorted({lines[label_id] for label_id in cycle}), cause))
    return problems

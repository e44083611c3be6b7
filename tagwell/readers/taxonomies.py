"""Reads a taxonomy from YAML, JSON or a table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import yaml

from tagwell.readers.cells import split_list, unescape_formulas
from tagwell.readers.fields import (
    Problem,
    build_each,
    duplicate_ids,
    flag_field,
    list_field,
    raise_for_problems,
    text_field,
)
from tagwell.readers.mapping_tables import read_table, with_taxonomy_columns
from tagwell.readers.rows import BadRow, Row, read_rows
from tagwell.readers.sources import decode, name_of, open_bytes, read_whole, suffix_of
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy

_FIELDS = Label.__struct_fields__
_NULLS = ("", "~", "null", "Null", "NULL")


def read_taxonomy(path: str | Path) -> Taxonomy:
    """Return the whole taxonomy, or raise an error that names the lines to fix."""
    rows: Iterable[Row | BadRow]
    if suffix_of(path) in (".yaml", ".yml"):
        rows = _read_yaml(path)
    elif suffix_of(path) in (".csv", ".tsv", ".xlsx"):
        rows = with_taxonomy_columns(read_table(path, _FIELDS))
    else:
        rows = read_rows(path, _FIELDS)
    if suffix_of(path) == ".csv":
        rows = map(unescape_formulas, rows)
    labels, problems = build_each(rows, _label)
    problems += duplicate_ids((line, label.id) for line, label in labels)
    raise_for_problems(path, problems or _broken_links(labels))
    if not labels:
        raise TagwellError(f"{name_of(path)} has no labels. Each needs an id and a name.")
    return Taxonomy(label for _, label in labels)


def _read_yaml(path: str | Path) -> Iterator[Row | BadRow]:
    """Yield a row for each label. YAML's nodes know their line, and keep NO and 007 as text."""
    name = name_of(path)
    with open_bytes(path) as stream:
        text = decode(read_whole(stream, name), name)
    try:
        root = yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise TagwellError(f"{name} is not valid YAML: {cause}") from None
    if root is None:
        return
    if not isinstance(root, yaml.SequenceNode):
        raise TagwellError(f"{name} must be a list of labels, each starting with `- id:`.")
    for node in root.value:
        yield _node_as_row(node)


def _node_as_row(node: yaml.Node) -> Row | BadRow:
    line = node.start_mark.line + 1
    if not isinstance(node, yaml.MappingNode):
        return BadRow(line, "A label must have fields, such as `- id: payments`.", b"")
    values = {str(key.value): _value(value) for key, value in node.value}
    if len(values) < len(node.value):
        return BadRow(line, "A field is there twice. Is the `-` before an id missing?", b"")
    for field, value in values.items():
        if value is None and field not in _FIELDS:
            cause = f"{field!r} is not a field. Put quotes around a value that has a comma."
            return BadRow(line, cause, b"")
    return Row(line, values)


def _value(node: yaml.Node, depth: int = 0) -> object:
    if isinstance(node, yaml.ScalarNode):
        return None if node.value in _NULLS and not node.style else node.value
    if isinstance(node, yaml.SequenceNode) and depth == 0:
        return [_value(item, depth + 1) for item in node.value]
    # No field holds anything deeper, so a mapping is enough to have it refused.
    return {}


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
    )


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

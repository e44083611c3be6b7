"""Reads the labels of a YAML taxonomy as rows."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from tagwell.readers.rows import BadRow, Row
from tagwell.readers.sources import decode, name_of, open_bytes, read_whole
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label

_FIELDS = Label.__struct_fields__
_NULLS = ("", "~", "null", "Null", "NULL")


def read_yaml_rows(path: str | Path) -> Iterator[Row | BadRow]:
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
    if isinstance(node, yaml.MappingNode) and depth == 0:
        return {str(key.value): _value(value, depth + 1) for key, value in node.value}
    # No field holds anything deeper, so a mapping is enough to have it refused.
    return {}

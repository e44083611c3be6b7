"""Changes values in a YAML document, and leaves its comments, order and quotes as they are.

PyYAML says where each node stands in the text, so only the text of a changed value is replaced.
"""

import sys
from collections.abc import Iterator
from textwrap import indent
from typing import Any, NamedTuple

import yaml

from tagwell_core.errors import TagwellError


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def update_yaml(text: str, wanted: dict[str, Any]) -> str:
    """Return the document, edited to read as `wanted`."""
    for prepare in (str, _expand_aliases):
        # An alias shares its text with its anchor. If the edit changes both, they are parted.
        edited = _edit(prepare(text.removesuffix("\n") + "\n"), wanted)
        if _reads_as(edited, wanted):
            return edited
    raise TagwellError(f"The settings can't be edited in place. Write:\n{_block(wanted)}")


def _reads_as(text: str, wanted: dict[str, Any]) -> bool:
    try:
        return bool(yaml.safe_load(text) == wanted)
    except yaml.YAMLError:
        return False


def _edit(text: str, wanted: dict[str, Any]) -> str:
    root = yaml.compose(text, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        # The document is empty, though it may say so with `null`, `---` or `...`.
        comments = [line for line in text.splitlines(keepends=True) if line.lstrip()[:1] in "#"]
        return "".join(comments) + _block(wanted)
    # From the end backwards, so that the earlier positions stay right.
    splices = sorted(_splices(text, root, yaml.safe_load(text), wanted), key=lambda s: s.start)
    for splice in reversed(splices):
        text = text[: splice.start] + splice.text + text[splice.end :]
    return text


def _splices(
    text: str, mapping: yaml.MappingNode, current: dict[str, Any], wanted: dict[str, Any]
) -> Iterator[_Splice]:
    """Yield the replacements that turn the mapping, which reads as `current`, into `wanted`."""
    pairs = {key.value: (key, node) for key, node in mapping.value}
    for name in (pairs.keys() & current.keys()) - wanted.keys():
        key, node = pairs[name]
        line_start = text.rfind("\n", 0, key.start_mark.index) + 1
        yield _Splice(line_start, text.index("\n", _end_of(text, node)) + 1, "")
    added = {}
    for name, value in wanted.items():
        if name in current and current[name] == value:
            continue
        if name not in pairs:
            added[name] = value
            continue
        key, node = pairs[name]
        start = node.start_mark.index
        end = _end_of(text, node)
        if isinstance(node, yaml.MappingNode) and node.value and _keeps_layout(node, value):
            yield from _splices(text, node, current[name], value)
        elif start < end:
            yield _Splice(start, end, _inline(value))
        elif isinstance(value, dict) and not mapping.flow_style:
            yield _lines_after(text, end, value, column=key.start_mark.column + 2)
        else:
            yield _Splice(start, end, f" {_inline(value)}")
    if not added:
        return
    if mapping.flow_style:
        end = _end_of(text, mapping.value[-1][1]) if mapping.value else _end_of(text, mapping) - 1
        separator = ", " if mapping.value else ""
        yield _Splice(end, end, separator + _inline(added)[1:-1])
    else:
        column = mapping.value[0][0].start_mark.column
        yield _lines_after(text, _end_of(text, mapping), added, column)


def _keeps_layout(mapping: yaml.MappingNode, wanted: dict[str, Any]) -> bool:
    """Say whether a mapping can be edited entry by entry. Only whole lines are ever removed."""
    loses_keys = any(key.value not in wanted and key.value != "<<" for key, _ in mapping.value)
    return bool(wanted) and not (loses_keys and mapping.flow_style)


def _end_of(text: str, node: yaml.Node) -> int:
    """Return where the node's own text ends. PyYAML counts the lines after a block as its own."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    start: int = node.start_mark.index
    own = text[start : node.end_mark.index]
    # The blank lines after such a block are part of its value.
    keeps_blank_lines = own.startswith(("|+", ">+"))
    return start + len(own.removesuffix("\n") if keeps_blank_lines else own.rstrip())


def _lines_after(text: str, position: int, entries: dict[str, Any], column: int) -> _Splice:
    """Insert entries below the line at `position`, and below the comments indented under it."""
    position = text.index("\n", position) + 1
    scanned = position
    for line in text[position:].splitlines(keepends=True):
        if line.strip() and not line.lstrip().startswith("#"):
            break
        scanned += len(line)
        if line.strip() and line.index("#") >= column:
            position = scanned
    return _Splice(position, position, indent(_block(entries), " " * column))


def _expand_aliases(text: str) -> str:
    """Replace each alias, such as `*defaults`, by the value that it stands for."""
    splices = []

    class Loader(yaml.SafeLoader):
        def compose_node(self, parent: Any, index: Any) -> Any:
            event = self.peek_event()  # type: ignore[no-untyped-call]
            node = super().compose_node(parent, index)
            if isinstance(event, yaml.AliasEvent):
                value = _inline(yaml.safe_load(yaml.serialize(node)))
                splices.append(_Splice(event.start_mark.index, event.end_mark.index, value))  # type: ignore[union-attr]
            return node

    yaml.compose(text, Loader)
    for splice in reversed(splices):
        text = text[: splice.start] + splice.text + text[splice.end :]
    return text


class _OneLineDumper(yaml.SafeDumper):
    """Writes a template, or any text with a line break, on one line in double quotes."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = '"' if "{" in data or not data.isprintable() else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_OneLineDumper.add_representer(str, _OneLineDumper.represent_str)


def _block(value: object, *, flow: bool = False) -> str:
    return yaml.dump(
        value,
        Dumper=_OneLineDumper,
        default_flow_style=flow,
        allow_unicode=True,
        sort_keys=False,
        width=sys.maxsize,
    )


def _inline(value: object) -> str:
    # Inside a list, a bare value is quoted as a flow mapping needs, and gets no end marker.
    return _block([value], flow=True).strip()[1:-1]

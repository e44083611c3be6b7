"""JSON Lines, and JSON documents that hold rows."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

import msgspec

from tagwell.readers.cells import BadRow, Row
from tagwell_core.errors import TagwellError


def read_json_lines(lines: Iterable[bytes]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        if (raw := line.removeprefix(BOM_UTF8).rstrip(b"\r\n")).strip():
            yield _row(number, raw)


def read_json(data: bytes, name: str) -> Iterator[Row | BadRow]:
    """One array of objects, or one object, over any number of lines; else JSON Lines."""
    try:
        items = _items(data)
    except ValueError as error:
        raise TagwellError(
            f"{name} is not valid JSON ({error}). "
            "It should hold one array of objects, or one object on each line."
        ) from None
    if items is None:
        yield from read_json_lines(data.splitlines())
        return
    line, counted, end = 1, 0, 0
    for raw in map(bytes, items):
        start = data.index(raw, end)
        line += data.count(b"\n", counted, start)
        counted, end = start, start + len(raw)
        yield _row(line, raw)


def split_json(data: bytes) -> list[msgspec.Raw]:
    """The rows of an array, an object or JSON Lines, unread. ValueError if no line is JSON."""
    if (items := _items(data := data.removeprefix(BOM_UTF8))) is not None:
        return items
    return [msgspec.Raw(line) for line in data.splitlines() if line.strip()]


def _items(data: bytes) -> list[msgspec.Raw] | None:
    """Those of an array, or the one object. None for JSON Lines."""
    document = data.strip()
    try:
        if document.startswith(b"["):
            return msgspec.json.decode(document, type=list[msgspec.Raw])
        return [msgspec.json.decode(document, type=msgspec.Raw)]
    except (msgspec.DecodeError, RecursionError) as error:
        lines = document.splitlines()[:1000]
        # The lines of an indented document, or of an array, are not rows by themselves.
        is_indented = not lines or lines[0].strip() in (b"[", b"{")
        if is_indented or not any(isinstance(x, Row) for x in read_json_lines(lines)):
            raise ValueError(str(error)) from error
        return None


def _row(line: int, raw: bytes) -> Row | BadRow:
    try:
        values = msgspec.json.decode(raw)
    except UnicodeDecodeError:
        return BadRow(line, "The line is not UTF-8. Save the file as UTF-8.", raw)
    except msgspec.DecodeError as error:
        return BadRow(line, f"The line is not valid JSON ({error}).", raw)
    except RecursionError:
        return BadRow(line, "The JSON is nested too deeply.", raw)
    if not isinstance(values, dict):
        return BadRow(line, 'A row must be a JSON object, such as {"name": "value"}.', raw)
    return Row(line, values)

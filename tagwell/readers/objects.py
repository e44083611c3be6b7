"""Reads JSON Lines, and JSON documents that hold rows."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

import msgspec

from tagwell.readers.cells import BadRow, Row
from tagwell_core.errors import TagwellError


def read_json_lines(lines: Iterable[bytes]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        raw = line.removeprefix(BOM_UTF8).rstrip(b"\r\n")
        if raw.strip():
            yield _decode_row(number, raw)


def read_json(data: bytes, name: str) -> Iterator[Row | BadRow]:
    """Read one array of objects, or one object, over any number of lines; or else JSON Lines."""
    try:
        items = _document_items(data)
    except ValueError as error:
        raise TagwellError(
            f"{name} is not valid JSON ({error}). "
            "It should hold one array of objects, or one object on each line."
        ) from None
    if items is None:
        yield from read_json_lines(data.splitlines())
        return
    line = 1
    previous_start = 0
    previous_end = 0
    for raw in map(bytes, items):
        start = data.index(raw, previous_end)
        line += data.count(b"\n", previous_start, start)
        previous_start = start
        previous_end = start + len(raw)
        yield _decode_row(line, raw)


def split_json(data: bytes) -> list[msgspec.Raw]:
    """Split an array, an object or JSON Lines into undecoded rows.

    Raises ValueError if no line is JSON.
    """
    data = data.removeprefix(BOM_UTF8)
    items = _document_items(data)
    if items is not None:
        return items
    return [msgspec.Raw(line) for line in data.splitlines() if line.strip()]


def _document_items(data: bytes) -> list[msgspec.Raw] | None:
    """Return the items of an array, or the one object. Returns None for JSON Lines."""
    document = data.strip()
    try:
        if document.startswith(b"["):
            return msgspec.json.decode(document, type=list[msgspec.Raw])
        return [msgspec.json.decode(document, type=msgspec.Raw)]
    except (msgspec.DecodeError, RecursionError) as error:
        lines = document.splitlines()[:1000]
        # The lines of an indented document, or of an array, are not rows by themselves.
        is_indented = not lines or lines[0].strip() in (b"[", b"{")
        if is_indented or not any(isinstance(row, Row) for row in read_json_lines(lines)):
            raise ValueError(str(error)) from error
        return None


def _decode_row(line: int, raw: bytes) -> Row | BadRow:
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

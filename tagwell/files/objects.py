"""JSON Lines, and JSON documents that hold rows."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

import msgspec

from models.errors import TagwellError
from tagwell.files.cells import BadRow, Row


def read_json_lines(lines: Iterable[bytes]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        if (raw := line.removeprefix(BOM_UTF8).rstrip(b"\r\n")).strip():
            yield _row(number, raw)


def read_json(data: bytes, name: str) -> Iterator[Row | BadRow]:
    """One array of objects, or one object, over any number of lines; else JSON Lines."""
    document = data.strip()
    try:
        if document.startswith(b"["):
            items = msgspec.json.decode(document, type=list[msgspec.Raw])
        else:
            items = [msgspec.json.decode(document, type=msgspec.Raw)]
    except (msgspec.DecodeError, RecursionError) as error:
        lines = document.splitlines()
        # The lines of an indented document, or of an array, are not rows by themselves.
        if lines[0].strip() not in (b"[", b"{") and any(
            isinstance(row, Row) for row in read_json_lines(lines)
        ):
            yield from read_json_lines(data.splitlines())
            return
        raise TagwellError(
            f"{name} is not valid JSON ({error}). "
            "It should hold one array of objects, or one object on each line."
        ) from None
    line, counted, end = 1, 0, 0
    for raw in map(bytes, items):
        start = data.index(raw, end)
        line += data.count(b"\n", counted, start)
        counted, end = start, start + len(raw)
        yield _row(line, raw)


def split_json(data: bytes) -> list[msgspec.Raw]:
    """The rows of an array, an object or JSON Lines, unread. ValueError if no line is JSON."""
    document = data.removeprefix(BOM_UTF8).strip()
    try:
        if document.startswith(b"["):
            return msgspec.json.decode(document, type=list[msgspec.Raw])
        return [msgspec.json.decode(document, type=msgspec.Raw)]
    except (msgspec.DecodeError, RecursionError) as error:
        lines = [line for line in document.splitlines() if line.strip()]
        is_indented = not lines or lines[0].strip() in (b"[", b"{")
        if is_indented or not any(isinstance(x, Row) for x in read_json_lines(lines[:1000])):
            raise ValueError(str(error)) from error
        return list(map(msgspec.Raw, lines))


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

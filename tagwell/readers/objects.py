"""Reads JSON Lines, and JSON documents that hold rows."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from tagwell.readers.cells import BadRow, Cells, Row, cell_text
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.tables import Table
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


def with_mapped_keys(
    rows: Iterable[Row | BadRow], names: ColumnNames, name: str
) -> Iterator[Row | BadRow]:
    """Apply `--map` and `--id-source` to objects. Their other keys are kept as they are written."""
    keys = {field: key for field, key in names.mapped.items() if key}
    unseen = set(keys.values())
    for row in rows:
        if isinstance(row, Row) and (names.mapped or names.id_source):
            unseen -= row.values.keys()
            row = _renamed(row, keys, names)
        yield row
    if unseen:
        raise TagwellError(f"No row of {name} has the key {min(unseen)!r}, which --map names.")


def with_usual_keys(rows: Sequence[Row], names: ColumnNames, name: str) -> list[Row]:
    """Rename the keys of objects to fields, as a table's headings would be."""
    table = table_of(rows, names, name)
    keys = {field: table.headings[index] for field, index in table.fields.items()}
    return [_renamed(row, keys, names) for row in rows]


def _renamed(row: Row, keys: Mapping[str, str], names: ColumnNames) -> Row:
    """Return a row in which each field has the value of its key in `keys`."""
    replaced = {*names.mapped, *keys.values()}
    values = {key: value for key, value in row.values.items() if key not in replaced}
    values |= {field: row.values[key] for field, key in keys.items() if key in row.values}
    return Row(row.line, names.with_id_source(values))


def table_of(objects: Iterable[Row | BadRow], names: ColumnNames, name: str) -> Table:
    """Return objects as a table, with a column for each key. A bad row's text is its first cell."""
    rows = list(objects)
    keys = list(dict.fromkeys(key for row in rows if isinstance(row, Row) for key in row.values))

    def cells(row: Row | BadRow) -> Cells:
        if isinstance(row, BadRow):
            return Cells(row.line, [row.raw.decode(errors="replace")], error=row.cause)
        values = [row.values.get(key) for key in keys]
        return Cells(row.line, list(map(cell_text, values)), values)

    last_line = rows[-1].line if rows else 0
    return Table(name, Cells(0, list(map(str, keys))), map(cells, rows), names, last_line)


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

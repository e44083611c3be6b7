"""Reads the rows of a user's file, whatever its format."""

import logging
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import msgspec

from tagwell.readers.cells import BadRow, Row, split_list
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.delimited import read_delimited
from tagwell.readers.objects import read_json, read_json_lines, table_of, with_mapped_keys
from tagwell.readers.sources import decode, name_of, open_bytes, read_whole, suffix_of
from tagwell.readers.tables import Table
from tagwell_core.errors import TagwellError
from tagwell_streams.intake.inputs import Turns, text_or_transcript

__all__ = ["BadRow", "Row", "read_rows", "split_list"]

logger = logging.getLogger(__name__)

MAX_LINE_BYTES = 64 * 2**20
MAX_BLANK = 1000
_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")
_JSON_TURNS = re.compile(r"\[\s*[{\]]")
_XLSX_MAGIC = b"PK\x03\x04"
_PARQUET_MAGIC = b"PAR1\x15"
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"


def read_rows(file: str | Path, expect: Collection[str] | ColumnNames) -> Iterator[Row | BadRow]:
    """Read CSV, TSV, xlsx, Parquet, JSON Lines or a JSON array, gzipped or not, or `-` for stdin.

    `expect` is the column names that the caller knows; a table's header has at least one.
    JSON Lines is read a line at a time. The other formats are held in memory.
    Wherever `text` or `message` is expected so is `turns`, which is yielded as a transcript.
    """
    names = expect if isinstance(expect, ColumnNames) else ColumnNames(expect, file)
    with _open(file, names) as source:
        if isinstance(source, Table):
            _report_columns(source)
            rows = source.named_rows()
        else:
            rows = with_mapped_keys(source, names, name_of(file))
        yield from map(with_transcript, rows) if "turns" in names.expect else rows


def open_table(file: str | Path, names: ColumnNames) -> Table:
    """Open a file of any format as a table. JSON gets a column for each key that any row has."""
    with _open(file, names) as source:
        return source if isinstance(source, Table) else table_of(source, names, name_of(file))


def with_transcript(row: Row | BadRow) -> Row | BadRow:
    """Replace a row's list of `turns`, which in a table is a JSON array, by its transcript."""
    if isinstance(row, BadRow) or "turns" not in row.values:
        return row
    turns = row.values["turns"]
    try:
        if isinstance(turns, str) and _JSON_TURNS.match(turns):
            turns = msgspec.json.decode(turns)
        text = text_or_transcript(None, msgspec.convert(turns, Turns))
    except (msgspec.DecodeError, RecursionError) as error:
        cause = f"bad `turns`: it must be a list of objects with `role` and `text`: {error}"
        return BadRow(row.line, cause, msgspec.json.encode(row.values))
    return Row(row.line, row.values | {"turns": text}, row.blank)


def _report_columns(table: Table) -> None:
    if table.has_renamed_columns:
        logger.info("%s", table.describe_columns())
    for field, heading in table.suggested.items():
        option = shlex.quote(f"{field}={heading}")
        logger.info("To keep %r in events as their `%s`, add --map %s.", heading, field, option)


@contextmanager
def _open(file: str | Path, names: ColumnNames) -> Iterator[Table | Iterator[Row | BadRow]]:
    """Open a file as a table, or if it is JSON as its objects."""
    name = name_of(file)
    suffix = suffix_of(file)
    with open_bytes(file) as stream:
        head = _first_lines(stream)
        if _starts_json_lines(head[-1], suffix):
            yield read_json_lines(_lines(head, stream, name))
            return
        data = b"".join(head) + read_whole(stream, name)
    # openpyxl and pyarrow take longer to import than most commands take to start.
    if data.startswith(_XLSX_MAGIC):
        from tagwell.readers.workbooks import read_workbook

        yield read_workbook(data, names, name)
    elif data.startswith(_PARQUET_MAGIC):
        from tagwell.readers.parquet import read_parquet

        yield read_parquet(data, names, name)
    elif data.startswith(_XLS_MAGIC):
        raise TagwellError(
            f"{name} is an old Excel workbook (.xls), or one with a password. "
            "Save it as xlsx with no password, or as CSV."
        )
    else:
        source = _read_text(data, names, name, suffix)
        del data
        yield source


def _read_text(
    data: bytes, names: ColumnNames, name: str, suffix: str
) -> Table | Iterator[Row | BadRow]:
    text = decode(data, name)
    if not _is_json(text, suffix):
        return read_delimited(text, names, name)
    is_array = text.lstrip().startswith("[")
    # JSON Lines is split as bytes unless it is UTF-16, so that a bad row keeps its own.
    utf8 = text.encode() if is_array or b"\0" in data else data.removeprefix(BOM_UTF8)
    if suffix in _JSON_LINES_SUFFIXES and not is_array:
        return read_json_lines(utf8.splitlines())
    return read_json(utf8, name)


def _first_lines(stream: BufferedIOBase) -> list[bytes]:
    """Read up to and including the first line with content."""
    lines = [stream.readline(MAX_LINE_BYTES + 1)]
    while lines[-1].isspace() and len(lines[-1]) < MAX_BLANK and len(lines) < MAX_BLANK:
        lines.append(stream.readline(MAX_LINE_BYTES + 1))
    return lines


def _lines(head: list[bytes], stream: BufferedIOBase, name: str) -> Iterator[bytes]:
    rest = iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b"")
    for number, chunk in enumerate(chain(head, rest), 1):
        if len(chunk) > MAX_LINE_BYTES:
            raise TagwellError(
                f"Line {number} of {name} is over the limit of {MAX_LINE_BYTES >> 20} MiB. "
                "Remove it, and give the rows from there on again."
            )
        # A stream ends its lines at \n only, and some files end them with \r.
        yield from chunk.splitlines()


def _starts_json_lines(line: bytes, suffix: str) -> bool:
    line = line.removeprefix(BOM_UTF8).strip()
    if suffix in _JSON_LINES_SUFFIXES:
        return b"\0" not in line and not line.startswith(b"[")
    return line.startswith(b'{"') and line.endswith(b"}")


def _is_json(text: str, suffix: str) -> bool:
    if suffix in _TABLE_SUFFIXES or not text.strip():
        return False
    first, *others = text.lstrip().split("\n", 3)
    return (
        suffix in (".json", *_JSON_LINES_SUFFIXES)
        or first.startswith(("{", "["))
        # JSON Lines on standard input, of which the first line is broken.
        or ('"' not in first and bool(others) and others[0].startswith('{"'))
    )

"""Gives a table's row the field names and the values that an input stream has."""

import base64
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import msgspec

from tagwell_streams.intake.field_names import plain_name, snake_case
from tagwell_streams.intake.fields import Fields
from tagwell_streams.intake.inputs import Invalid

UNAVAILABLE = "__debezium_unavailable_value"
"""Stands for a large value that did not change, and that the database's log leaves out."""
TIME_FIELDS = ("at", "updated_at", "published_at")
MAX_DAYS = 100_000
MAX_DIGITS = 1000
"""This is PostgreSQL's largest declared precision."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ColumnNames = Mapping[str, str | tuple[str, ...]]
"""The column that fills each field. Several are joined by slashes."""


def row_fields(row: Fields, names: ColumnNames) -> Fields:
    """Return a row with its names in snake case or as the settings give them, and plain values."""
    columns = {
        snake_case(column): _plain(cell)
        for column, cell in row.items()
        if not column.startswith("__")
    }
    return with_field_types(with_field_names(columns, names))


def with_field_names(row: Fields, names: ColumnNames) -> Fields:
    """Rename the columns that the settings name. The others keep their names."""
    if not names:
        return row
    moved = {plain_name(column) for column in names.values() if isinstance(column, str)}
    others = {name: cell for name, cell in row.items() if plain_name(name) not in moved}
    return others | named_fields(row, names)


def named_fields(row: Fields, names: ColumnNames) -> Fields:
    """Return the fields in the settings whose columns the row has all of."""
    cells = {plain_name(column): cell for column, cell in row.items()}
    fields = {}
    for field, written in names.items():
        columns = [written] if isinstance(written, str) else written
        parts = [cells[name] for name in map(plain_name, columns) if name in cells]
        if len(parts) == len(columns) == 1:
            fields[field] = parts[0]
        elif parts and len(parts) == len(columns):
            fields[field] = None if None in parts else "/".join(map(str, parts))
    return fields


def with_field_types(row: Fields) -> Fields:
    """Convert the times, flags and lists that a database holds as numbers or as text."""
    row = dict(row)
    for field in TIME_FIELDS:
        if type(row.get(field)) is int:
            row[field] = _time_of(row[field])
    if row.get("deleted") in (0, 1):
        row["deleted"] = bool(row["deleted"])
    for field in ("tags", "aliases"):
        if isinstance(row.get(field), str) and row[field] != UNAVAILABLE:
            row[field] = _items(row[field])
    return row


def decimal_of(unscaled: bytes | str, scale: int | str) -> Decimal:
    """Decode Connect's decimal, whose digits are a big-endian integer. JSON has that in base64."""
    try:
        data = base64.b64decode(unscaled) if isinstance(unscaled, str) else unscaled
        # Unlike `scaleb`, the constructor does not round to 28 digits.
        return Decimal(f"{int.from_bytes(data, signed=True)}e{-int(scale)}")
    except (ValueError, TypeError, ArithmeticError) as error:
        raise Invalid("wrong type: a decimal is not bytes with a scale") from error


def _plain(cell: object) -> object:
    """Return a cell as a value that JSON has."""
    if isinstance(cell, dict) and cell.keys() == {"scale", "value"}:
        # This is Debezium's VariableScaleDecimal, for a NUMBER or NUMERIC with no declared scale.
        cell = decimal_of(cell["value"], cell["scale"])
    if not isinstance(cell, Decimal):
        return msgspec.to_builtins(cell, str_keys=True)
    if cell.adjusted() >= MAX_DIGITS:
        raise Invalid(f"too large: a decimal has more than {MAX_DIGITS:,} digits")
    return int(cell) if cell == cell.to_integral_value() else float(cell)


def _time_of(number: int) -> str | int:
    """Convert Debezium's days, microseconds and nanoseconds, told apart by their size."""
    if abs(number) < MAX_DAYS:
        return (_EPOCH + timedelta(days=number)).isoformat()
    if 10**14 <= number < 10**20:
        microseconds = number // 1000 if number >= 10**17 else number
        return (_EPOCH + timedelta(microseconds=microseconds)).isoformat()
    return number


def _items(text: str) -> Sequence[str]:
    """Split a column that holds a JSON array, or a list with commas."""
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.DecodeError:
        return [item.strip() for item in re.split("[,;|]", text) if item.strip()]

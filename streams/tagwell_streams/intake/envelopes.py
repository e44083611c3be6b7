"""Takes a table's rows out of the envelopes of Kafka Connect and Debezium."""

import base64
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from tagwell_streams.intake.inputs import Invalid, parse

KEY_FIELDS = {"pages": "url", "companies": "id"}
"""The field that holds the key, for each stream whose records can be deleted."""
UNAVAILABLE = "__debezium_unavailable_value"
"""Stands for a large value that did not change, and that the database's log leaves out."""
TIME_FIELDS = ("at", "updated_at", "published_at")
MAX_DAYS = 100_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CONNECT_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_KEY_COLUMN = re.compile(r"(company|account|org|organi[sz]ation)_?id")
Fields = dict[str, Any]
ColumnNames = Mapping[str, str | tuple[str, ...]]
"""The column that fills each field. Several are joined by slashes."""


class Change(NamedTuple):
    """One update or delete, with its fields as an input stream has them."""

    fields: Fields
    partial: bool = False
    """Whether the fields that it omits keep their values."""


def is_wrapped(value: Fields) -> bool:
    """Say whether a message is in an envelope, or is a row that Debezium has unwrapped."""
    return _is_connect(value) or _is_debezium(value) or "__deleted" in value


def payload_of(value: object) -> object:
    """Return the payload of a Connect envelope. Any other value is returned as it is."""
    if not isinstance(value, dict) or not _is_connect(value):
        return value
    try:
        return _with_decimals(value["schema"], value["payload"])
    except (
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise Invalid("wrong type: the `payload` does not fit its `schema`") from error


def changes(stream: str, key: object, value: object, names: ColumnNames) -> list[Change]:
    """Return what a connector's message changes. A `value` of None is a tombstone."""
    if value is None:
        return [_delete(stream, key, {}, names)]
    if not isinstance(value, dict):
        raise Invalid("wrong type: the value is not a record")
    if not _is_debezium(value):
        row = _row(value, names)
        if str(value.get("__deleted")).lower() == "true":
            return [_delete(stream, key, row, names)]
        return [_update(stream, key, row, names)]
    before = _row(value.get("before"), names)
    if value["op"] == "d":
        return [_delete(stream, key, before, names)]
    if value["op"] not in ("c", "u", "r") or not value.get("after"):
        raise Invalid(f"no row: Debezium's operation {value['op']!r} came with no `after`")
    after = _row(value["after"], names)
    has_moved = stream == "pages" and before.get("url") not in (None, "", after.get("url"))
    # The delete comes first, since both addresses may be spellings of one page.
    moved = [_delete(stream, None, before, names)] if has_moved else []
    return [*moved, _update(stream, key, after, names)]


def with_field_names(row: Fields, names: ColumnNames) -> Fields:
    """Rename the columns that the settings name. The others keep their names."""
    renamed = {}
    for field, written in names.items():
        columns = [written] if isinstance(written, str) else written
        found = [_spelling_in(row, column) for column in columns]
        if len(found) == 1 and found[0]:
            renamed[field] = row[found[0]]
        elif found and all(found):
            renamed[field] = "/".join(str(row[column]) for column in found if column)
    single = {column.lower() for column in names.values() if isinstance(column, str)}
    return {name: value for name, value in row.items() if name.lower() not in single} | renamed


def _spelling_in(row: Fields, column: str) -> str | None:
    return next((name for name in row if name.lower() == column.lower()), None)


def _is_connect(value: Fields) -> bool:
    return value.keys() == {"schema", "payload"} and isinstance(value["schema"], dict | None)


def _is_debezium(value: Fields) -> bool:
    has_rows = "after" in value or "before" in value or isinstance(value.get("source"), dict)
    return value.get("op") in ("c", "u", "d", "r", "t", "m") and has_rows


def _with_decimals(schema: Any, value: Any) -> Any:
    """Decode the numbers that Connect's JSON holds in base64, as it does Oracle's keys."""
    if schema is None or value is None:
        return value
    if schema.get("name") == _CONNECT_DECIMAL and isinstance(value, str):
        unscaled = int.from_bytes(base64.b64decode(value), signed=True)
        return Decimal(unscaled).scaleb(-int(schema["parameters"]["scale"]))
    if schema.get("type") != "struct":
        return value
    fields = {field["field"]: field for field in schema.get("fields", ())}
    return {name: _with_decimals(fields.get(name), item) for name, item in value.items()}


def _row(value: object, names: ColumnNames) -> Fields:
    """Return a table's row with Tagwell's field names, and with values that JSON has."""
    if isinstance(value, str):
        # MongoDB's connector sends the document as text.
        value = parse(value.encode())
    if not isinstance(value, dict | None):
        raise Invalid("wrong type: Debezium's `before` and `after` must be rows")
    columns = {
        column.lower(): _plain(cell)
        for column, cell in (value or {}).items()
        if not column.startswith("__")
    }
    row = with_field_names(columns, names)
    for field in TIME_FIELDS:
        if type(row.get(field)) is int:
            row[field] = _time_of(row[field])
    if row.get("deleted") in (0, 1):
        row["deleted"] = bool(row["deleted"])
    for field in ("tags", "aliases"):
        if isinstance(row.get(field), str) and row[field] != UNAVAILABLE:
            row[field] = _items(row[field])
    return row


def _plain(value: object) -> object:
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    return msgspec.to_builtins(value, str_keys=True)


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


def _update(stream: str, key: object, row: Fields, names: ColumnNames) -> Change:
    if stream == "registrations" and isinstance(key, dict) and row.get("id") is None:
        row = row | {"id": "/".join(map(str, _row(key, {}).values()))}
    # A company's deletes go by the message's key, so its updates must agree with that.
    if stream == "companies" and isinstance(key, dict):
        keyed = _id_in_key(key, "id", names)
        if keyed is None or str(row.get("id", keyed)) != str(keyed):
            raise _unclear_key(stream, key, "id")
        row = row | {"id": keyed}
    known = {field: value for field, value in row.items() if not _is_unavailable(value)}
    if stream == "pages" and any(field in row.keys() - known for field in ("html", "text")):
        raise Invalid(
            "missing field: the database's log left out the page's unchanged content. "
            "Give its table REPLICA IDENTITY FULL"
        )
    return Change(known, partial=stream == "companies" and len(known) < len(row))


def _is_unavailable(value: object) -> bool:
    return value in (UNAVAILABLE, [UNAVAILABLE])


def _delete(stream: str, key: object, before: Fields, names: ColumnNames) -> Change:
    """Return a delete with no time of its own. A row's `updated_at` is its last update's."""
    field = KEY_FIELDS.get(stream)
    if field is None:
        raise Invalid("no value: only a page or a company can be deleted, keyed by its URL or id")
    keyed = _id_in_key(key, field, names) if isinstance(key, dict) else key
    stated = before.get(field)
    found = keyed if stated in (None, "") else stated
    if isinstance(key, dict) and (found is None or (keyed is None and stream == "companies")):
        raise _unclear_key(stream, key, field)
    if found is None:
        raise Invalid("no value: only a page or a company can be deleted, keyed by its URL or id")
    return Change({field: found, "deleted": True})


def _id_in_key(key: Fields, field: str, names: ColumnNames) -> object:
    """Return the value of a key that has one column, if that column is the record's id."""
    columns = _row(key, {})
    if field in names:
        return with_field_names(columns, names).get(field)
    if len(columns) != 1:
        return None
    [(column, value)] = columns.items()
    is_id = column == field or (field == "id" and _KEY_COLUMN.fullmatch(column))
    return value if is_id else None


def _unclear_key(stream: str, key: Fields, field: str) -> Invalid:
    columns = ", ".join(list(key)[:10])
    return Invalid(
        f"bad key: it has {columns}, and not just the record's `{field}`. "
        f"Name the columns of `{field}` under streams.column_names.{stream}"
    )

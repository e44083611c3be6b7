"""Takes a table's changes out of the envelopes of Kafka Connect and Debezium."""

import re
from typing import Any, NamedTuple

from tagwell_core.hashing import digest
from tagwell_streams.intake.fields import Fields, optional_id
from tagwell_streams.intake.inputs import Invalid
from tagwell_streams.intake.table_rows import (
    UNAVAILABLE,
    ColumnNames,
    decimal_of,
    named_fields,
    row_fields,
)

KEY_FIELDS = {"pages": "url", "companies": "id"}
"""The field that holds the key, for each stream whose records can be deleted."""
_CONNECT_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_COMPANY_ID_COLUMN = re.compile(r"((company|account|org|organi[sz]ation)_?)?id")
_NOTHING_TO_DELETE = "no value: only a page or a company can be deleted, keyed by its URL or id"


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
    except (AttributeError, KeyError, TypeError) as error:
        raise Invalid("wrong type: the `payload` does not fit its `schema`") from error


def changes(stream: str, key: object, value: object, names: ColumnNames) -> list[Change]:
    """Return what a connector's message changes. A `value` of None is a tombstone."""
    if value is None:
        return [_delete(stream, key, {}, names)]
    if not isinstance(value, dict):
        raise Invalid("wrong type: the value is not a record")
    if not _is_debezium(value):
        row = row_fields(value, names)
        if str(value.get("__deleted")).lower() == "true":
            return [_delete(stream, key, row, names)]
        if stream == "registrations" and "__deleted" not in value:
            # Only Debezium's key is known to be one row's. A producer's may be a whole site's.
            key = None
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


def without_unavailable(stream: str, row: Fields) -> Change:
    """Return a row's update, without the unchanged values that the database's log left out."""
    missing = {field for field, value in row.items() if value in (UNAVAILABLE, [UNAVAILABLE])}
    if stream == "pages" and missing & {"html", "text"}:
        raise Invalid(
            "missing field: the database's log left out the page's unchanged content. "
            "Give its table REPLICA IDENTITY FULL"
        )
    known = {field: value for field, value in row.items() if field not in missing}
    return Change(known, partial=stream == "companies" and bool(missing))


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
        return decimal_of(value, schema["parameters"]["scale"])
    if schema.get("type") != "struct":
        return value
    fields = {field["field"]: field for field in schema.get("fields", ())}
    return {name: _with_decimals(fields.get(name), item) for name, item in value.items()}


def _row(value: object, names: ColumnNames) -> Fields:
    if not isinstance(value, dict | None):
        raise Invalid(
            "wrong type: Debezium's `before` and `after` must be rows. "
            "For MongoDB, add the transformation ExtractNewDocumentState"
        )
    return row_fields(value or {}, names)


def _update(stream: str, key: object, row: Fields, names: ColumnNames) -> Change:
    if stream == "registrations" and isinstance(key, dict) and row.get("id") is None:
        joined = "/".join(map(str, row_fields(key, {}).values()))
        # An id is published, and an e-mail address never is.
        row = row | {"id": digest(joined) if "@" in joined else joined}
    if stream == "companies" and isinstance(key, dict):
        # A company's tombstone has only the key, so its updates must agree with that.
        keyed = _company_in_key(key, names)
        for field, value in keyed.items():
            if optional_id(row.get(field, value)) != optional_id(value):
                raise _unclear_key(stream, key, field)
        row = row | keyed
    return without_unavailable(stream, row)


def _delete(stream: str, key: object, before: Fields, names: ColumnNames) -> Change:
    """Return a delete with no time of its own. A row's `updated_at` is its last update's."""
    field = KEY_FIELDS.get(stream)
    if field is None:
        raise Invalid(_NOTHING_TO_DELETE)
    if stream == "companies" and isinstance(key, dict):
        return Change(_company_in_key(key, names) | {"deleted": True})
    found = before.get(field)
    if found in (None, ""):
        found = row_fields(key, names).get(field) if isinstance(key, dict) else key
    if found is None and isinstance(key, dict):
        raise _unclear_key(stream, key, field)
    if found is None:
        raise Invalid(_NOTHING_TO_DELETE)
    return Change({field: found, "id_source": before.get("id_source"), "deleted": True})


def _company_in_key(key: Fields, names: ColumnNames) -> Fields:
    """Return the `id` and `id_source` in a structured key, or raise Invalid if they are unclear."""
    columns = row_fields(key, names)
    source = columns.pop("id_source", None)
    if "id" in names:
        company = named_fields(row_fields(key, {}), names).get("id")
    elif len(columns) == 1 and _COMPANY_ID_COLUMN.fullmatch(next(iter(columns))):
        [company] = columns.values()
    else:
        company = None
    if company is None:
        raise _unclear_key("companies", key, "id")
    return {"id": company, "id_source": source}


def _unclear_key(stream: str, key: Fields, field: str) -> Invalid:
    columns = ", ".join(list(key)[:10])
    if field == "id_source":
        return Invalid(f"bad key: it has {columns}, and must have the row's `id_source` too")
    return Invalid(
        f"bad key: it has {columns}, and not just the record's `{field}`. "
        f"Name the columns of `{field}` under streams.column_names.{stream}"
    )

"""Turns the events of an output stream into flat rows, with one Arrow schema for the stream.

The columns are derived from the event's class, so a new stream or field needs no code here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa
from msgspec import inspect

from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED
from tagwell_streams.intake.inputs import INPUT_TYPES
from tagwell_streams.log import Message
from tagwell_streams.schemas import TYPES
from tagwell_streams.topics import TOPICS

OUTPUT_STREAMS = [name for name, topic in TOPICS.items() if topic.role == "output"]
TIMESTAMP = pa.timestamp("us", tz="UTC")
_SCALAR_TYPES = {
    inspect.BoolType: pa.bool_(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
    inspect.DateTimeType: TIMESTAMP,
}
_LIST_TYPES = (inspect.ListType, inspect.VarTupleType)
_FIELDS_NOT_IN_RECORDS = ("html", "turns", "deleted")
_STREAMS_OF_PEOPLE = ("profiles", "people")

Getter = Callable[[Any], Any]


def _identity(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    get: Getter
    """Returns the cell's value, given the decoded JSON of an event."""


class FlatEvents:
    """The flat layout of one output stream. It depends only on the stream and on the tasks."""

    def __init__(self, stream: str, tasks: Mapping[str, Task]) -> None:
        self._source = stream.removesuffix(".enriched")
        self._tasks = tasks_of(self._source, tasks)
        self._key_column = "id" if TOPICS[stream].key == "event id" else "key"
        self._columns: dict[str, Column] = {}
        for column in self._flatten("", inspect.type_info(TYPES[stream]), _identity):
            name = column.name
            while name in self._columns or name == "deleted":
                name += "_"
            self._columns[name] = column
        types = {"id": pa.string(), "key": pa.string(), "at": TIMESTAMP, "deleted": pa.bool_()}
        types |= {name: column.type for name, column in self._columns.items()}
        self.schema = pa.schema(types)

    def row(self, message: Message) -> dict[str, Any]:
        """Return a message's value for each column. A tombstone has only its key and time."""
        row: dict[str, Any] = dict.fromkeys(self.schema.names)
        row[self._key_column] = message.key and message.key.decode(errors="replace")
        row["at"] = message.time
        row["deleted"] = message.value is None
        if message.value is not None:
            event = msgspec.json.decode(message.value)
            row |= {name: column.get(event) for name, column in self._columns.items()}
        return row

    def table(self, messages: Iterable[Message]) -> pa.Table:
        """Return the messages as a table that has `self.schema`."""
        return pa.Table.from_pylist([self.row(message) for message in messages], self.schema)

    def _flatten(self, name: str, kind: inspect.Type, get: Getter) -> Iterator[Column]:
        """Yield the columns of a value. A list of structs gives a list for each of their fields."""
        kind = _without_null(kind)
        if isinstance(kind, inspect.StructType):
            for field in kind.fields:
                inner = _field_getter(get, field.encode_name)
                path = f"{name}_{field.encode_name}".removeprefix("_")
                is_mapping = isinstance(field.type, inspect.DictType)
                if is_mapping and field.name == "tags":
                    yield from self._tag_columns(inner)
                elif is_mapping and path == "record" and self._source in INPUT_TYPES:
                    yield from self._record_columns(inner)
                else:
                    yield from self._flatten(path, field.type, inner)
        elif isinstance(kind, _LIST_TYPES):
            for item in self._flatten(name, kind.item_type, _identity):
                if not pa.types.is_list(item.type):
                    yield Column(item.name, pa.list_(item.type), partial(_each, get, item.get))
        else:
            arrow_type = _SCALAR_TYPES.get(type(kind), pa.string())
            yield Column(name, arrow_type, lambda event: _scalar(get(event), arrow_type))

    def _record_columns(self, get: Getter) -> Iterator[Column]:
        """Yield a column for each field of the input's schema, and one of JSON for all others."""
        shape = inspect.type_info(INPUT_TYPES[self._source])
        assert isinstance(shape, inspect.StructType)
        fields = [field for field in shape.fields if field.name not in _FIELDS_NOT_IN_RECORDS]
        for field in fields:
            is_time = field.name == "at" or field.name.endswith("_at")
            kind = inspect.DateTimeType() if is_time else field.type
            yield from self._flatten(f"record_{field.name}", kind, _field_getter(get, field.name))
        yield _other_fields("record_other", get, {field.name for field in fields})

    def _tag_columns(self, get: Getter) -> Iterator[Column]:
        for name, task in self._tasks.items():
            tag = _field_getter(get, name)
            if self._source in _STREAMS_OF_PEOPLE:
                # Their events have only the ids of the labels.
                yield Column(f"tagwell_{name}_id", pa.list_(pa.string()), tag)
                continue
            yield from label_columns(name, task, tag)
            for field in ("decision", "reason", "model"):
                yield Column(f"tagwell_{name}_{field}", pa.string(), _field_getter(tag, field))
        yield _other_fields("tags_other", get, set(self._tasks))


def label_columns(name: str, task: Task, get_tag: Getter = _identity) -> Iterator[Column]:
    """Yield the name, id and confidence of a task's label. A multi-label task's are lists."""
    get_labels = _field_getter(get_tag, "labels")
    for suffix, field, arrow_type in (
        ("", "name", pa.string()),
        ("_id", "id", pa.string()),
        ("_confidence", "confidence", pa.float64()),
    ):
        values = partial(_each, get_labels, _field_getter(_identity, field))
        if task.multi_label:
            yield Column(f"tagwell_{name}{suffix}", pa.list_(arrow_type), values)
        else:
            yield Column(f"tagwell_{name}{suffix}", arrow_type, partial(_first, values))


def tasks_of(source: str, tasks: Mapping[str, Task]) -> dict[str, Task]:
    """Return the tasks whose tags a stream's events carry. Whatever was read has a page's."""
    stream = source if source in ENRICHED else "pages"
    if source in _STREAMS_OF_PEOPLE:
        stream = "registrations"
    return {name: task for name, task in tasks.items() if task.stream == stream}


def _without_null(kind: inspect.Type) -> inspect.Type:
    if isinstance(kind, inspect.Metadata):
        return _without_null(kind.type)
    if isinstance(kind, inspect.UnionType):
        members = [member for member in kind.types if not isinstance(member, inspect.NoneType)]
        if len(members) == 1:
            return _without_null(members[0])
    return kind


def _scalar(value: Any, arrow_type: pa.DataType) -> Any:
    if value is None:
        return None
    if arrow_type is TIMESTAMP:
        return datetime.fromisoformat(value)
    if pa.types.is_string(arrow_type) and not isinstance(value, str):
        return msgspec.json.encode(value).decode()
    return value


def _other_fields(name: str, get: Getter, known: set[str]) -> Column:
    def others(event: Any) -> str | None:
        rest = {key: value for key, value in (get(event) or {}).items() if key not in known}
        return msgspec.json.encode(rest).decode() if rest else None

    return Column(name, pa.string(), others)


def _field_getter(get: Getter, field: str) -> Getter:
    return lambda event: (get(event) or {}).get(field)


def _each(get_items: Getter, get: Getter, event: Any) -> list[Any] | None:
    items = get_items(event)
    return None if items is None else [get(item) for item in items]


def _first(get_items: Getter, event: Any) -> Any:
    return next(iter(get_items(event) or ()), None)

"""Defines the messages of the input streams, and the checks that every input passes.

The JSON Schemas are made from these classes, so class names and docstrings here are public.
"""

from typing import Annotated, Any, TypeVar

import msgspec

from tagwell_models.conversations import transcript
from tagwell_streams.topics import MIB

MAX_BYTES = 16 * MIB
"""The size limit of a message. It allows 5 MB of HTML in which JSON escapes every character."""
MAX_RECORD_BYTES = 256 * 1024
"""The size limit of a record's stored fields, apart from a page's text."""
MAX_DEPTH = 32
MAX_TYPE_LENGTH = 100
FETCHED = b"fetched:"
"""Starts the key of each message that the collector's fetcher writes to `pages`."""
SEGMENT = b"\xffsegment:"
"""Starts the key of each row that the collector made of a Segment call. No id has such a byte."""
PUBLIC_SEGMENT = SEGMENT + b"public:"
"""Starts that key if the call came with a public write key."""

Id = Annotated[str, msgspec.Meta(min_length=1, max_length=512)] | int
OptionalId = Annotated[str, msgspec.Meta(max_length=512)] | int | None
Time = Annotated[
    str | int | float | None,
    msgspec.Meta(description="ISO 8601, or seconds or milliseconds since 1970"),
]
IdSource = Annotated[
    Annotated[str, msgspec.Meta(max_length=100)] | int | None,
    msgspec.Meta(description="The system that gave the id. The key becomes ID_SOURCE:ID"),
]
GivenConsent = Annotated[
    Any, msgspec.Meta(description="An object with `analytics` or `marketing`, each true or false")
]
T = TypeVar("T")


class Invalid(Exception):
    """An input can't be used. The message becomes the cause of its dead letter."""


class Turn(msgspec.Struct):
    """What one side of a conversation said. Any other field is dropped."""

    role: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=100)]
    text: str | None


Turns = Annotated[
    list[Turn] | str | int | None,
    msgspec.Meta(description="A conversation, or its transcript. A number is ignored."),
]


def text_or_transcript(text: str | None, turns: Turns) -> str | None:
    """Return the text, or if it is blank the transcript of the turns."""
    if (text or "").strip() or turns is None or isinstance(turns, int):
        return text
    if isinstance(turns, str):
        return turns
    return transcript({"role": turn.role, "text": turn.text} for turn in turns if turn.text)


class Content(msgspec.Struct, kw_only=True):
    url: str
    html: str | None = None
    text: str | None = None
    title: str | None = None
    turns: Turns = None

    def __post_init__(self) -> None:
        self.text = text_or_transcript(self.text, self.turns)


class Page(Content):
    """Needs `html`, `text` or `turns`, unless it is deleted."""

    vertical: str | None = None
    published_at: Time = None
    updated_at: Time = None
    deleted: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.html is None and self.text is None and not self.deleted:
            raise Invalid("missing field: a page needs `html` or `text`")


class PageView(Content):
    """`html` or `text` only fills in a page that is unknown."""

    visitor: Id
    id: OptionalId = None
    at: Time = None
    user_agent: str | None = None
    id_source: IdSource = None
    user_id: Annotated[Any, msgspec.Meta(description="Text or a whole number")] = None
    consent: GivenConsent = None


class Interaction(msgspec.Struct):
    """Needs one of `visitor`, `user_id` and `email`, and one of `url`, `title` and `text`."""

    type: Annotated[str, msgspec.Meta(pattern=r"\w", max_length=MAX_TYPE_LENGTH)]
    visitor: OptionalId = None
    user_id: OptionalId = None
    email: str | None = None
    url: str | None = None
    title: str | None = None
    text: str | None = None
    turns: Turns = None
    id: OptionalId = None
    id_source: IdSource = None
    at: Time = None
    consent: GivenConsent = None

    def __post_init__(self) -> None:
        self.text = text_or_transcript(self.text, self.turns)
        if not any((value or "").strip() for value in (self.url, self.title, self.text)):
            raise Invalid("missing field: an interaction needs `url`, `title` or `text`")


class Registration(msgspec.Struct):
    """Needs one known field. Any other is allowed, and is dropped unless the settings list it."""

    id: OptionalId = None
    visitor: OptionalId = None
    form: str | None = None
    at: Time = None
    job_title: str | None = None
    country: str | None = None
    company: str | None = None
    attendee_type: str | None = None
    message: str | None = None
    turns: Turns = None
    id_source: IdSource = None
    consent: GivenConsent = None

    def __post_init__(self) -> None:
        self.message = text_or_transcript(self.message, self.turns)
        # A record keeps its conversation once, as its message.
        self.turns = None


class Company(msgspec.Struct):
    """Needs `name`, unless it is deleted. Any other field is kept."""

    id: Id
    name: str | None = None
    description: str | None = None
    tags: list[str] | None = None
    domain: str | None = None
    updated_at: Time = None
    deleted: bool | None = None
    id_source: IdSource = None

    def __post_init__(self) -> None:
        if self.name is None and not self.deleted:
            raise Invalid("missing field: a company needs `name`")


class CompanyChanges(Company):
    """Some of a company's fields, as Segment's `group` call gives them."""

    def __post_init__(self) -> None:
        """Allow it to have no name."""


class LabelInput(msgspec.Struct):
    """Needs `text`, `turns` or `key`, and `label` or `labels`. A null `label` withdraws it."""

    task: str
    text: str | None = None
    key: Id | None = None
    label: Id | msgspec.UnsetType | None = msgspec.UNSET
    labels: list[Id] | None = None
    id_source: IdSource = None
    turns: Turns = None

    def __post_init__(self) -> None:
        self.text = text_or_transcript(self.text, self.turns)


INPUT_TYPES: dict[str, type[msgspec.Struct]] = {
    "pages": Page,
    "page-views": PageView,
    "interactions": Interaction,
    "registrations": Registration,
    "companies": Company,
    "labels": LabelInput,
}


def check_size(value: bytes) -> None:
    if len(value) > MAX_BYTES:
        raise Invalid(f"too large: {len(value):,} bytes, and the limit is {MAX_BYTES:,}")


def parse(value: bytes) -> dict[str, Any]:
    """Decode a message as a JSON object, or raise Invalid."""
    check_size(value)
    try:
        fields = msgspec.json.decode(value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Invalid(f"not valid JSON: {error}") from error
    if not isinstance(fields, dict):
        raise Invalid("wrong type: the JSON is not an object")
    return fields


def convert(fields: dict[str, Any], shape: type[T]) -> T:
    """Validate the fields against an input's class, or raise Invalid."""
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        kind = "missing field" if "missing required" in str(error) else "wrong type or length"
        raise Invalid(f"{kind}: {error}") from error


def checked_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that have a value. Raises Invalid if they are too large or too deep."""
    level: list[Any] = [fields]
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
        if not level:
            break
    else:
        raise Invalid(f"nested too deeply: the limit is {MAX_DEPTH} levels")
    size = len(msgspec.json.encode(fields))
    if size > MAX_RECORD_BYTES:
        raise Invalid(f"too large: fields of {size:,} bytes, and the limit is {MAX_RECORD_BYTES:,}")
    return {name: value for name, value in fields.items() if value is not None}

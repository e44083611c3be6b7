"""Turns the bytes of an input into the changes that it stands for, however it is wrapped."""

from contextlib import suppress

import msgspec

from tagwell_streams.intake import envelopes, inputs
from tagwell_streams.intake.envelopes import Change
from tagwell_streams.intake.fields import Fields
from tagwell_streams.intake.inputs import Invalid
from tagwell_streams.intake.schema_registry import SchemaRegistry, is_framed
from tagwell_streams.intake.table_rows import with_field_names, with_field_types
from tagwell_streams.replays import Input
from tagwell_streams.settings import StreamSettings


class Decoder:
    """Reads plain JSON, tombstones, and what Kafka Connect and Confluent's serializers write."""

    def __init__(self, settings: StreamSettings) -> None:
        self.registry = SchemaRegistry(settings.schema_registry_url)
        self._column_names = {str(name): found for name, found in settings.column_names.items()}

    async def changes(self, stream: str, message: Input) -> list[Change]:
        """Return a message's changes, or raise Invalid. Only a page that has moved has two."""
        if message.value is not None and message.is_decoded:
            return [Change(inputs.parse(message.value))]
        try:
            return await self._changes(stream, message)
        except RecursionError:
            raise Invalid("too deep: the row is nested too deeply") from None

    async def _changes(self, stream: str, message: Input) -> list[Change]:
        names = self._column_names.get(stream, {})
        if message.value is None:
            return envelopes.changes(stream, await self._key(message.key), None, names)
        value: object
        if is_framed(message.value):
            inputs.check_size(message.value)
            value = await self.registry.decode(message.value)
        else:
            value = inputs.parse(message.value)
            if not envelopes.is_wrapped(value):
                return [_plain_change(stream, message.key, with_field_names(value, names))]
        key = None
        # A producer may key its messages by anything, such as a binary number.
        with suppress(Invalid):
            key = await self._key(message.key)
        return envelopes.changes(stream, key, envelopes.payload_of(value), names)

    async def _key(self, key: bytes | None) -> object:
        """Return a key's columns if it is structured, and else its text."""
        if not key:
            return None
        if is_framed(key):
            return await self.registry.decode(key)
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            decoded = msgspec.json.decode(key)
            if isinstance(decoded, dict | str):
                return envelopes.payload_of(decoded)
        with suppress(UnicodeDecodeError):
            # Connect's StringConverter writes a structured key as Struct{id=7}.
            if not key.startswith((b"\0", b"Struct{")):
                return key.decode()
        raise Invalid("the key of the tombstone is neither text in UTF-8, nor JSON, nor Avro")


def _plain_change(stream: str, key: bytes | None, fields: Fields) -> Change:
    """Read plain JSON. With a structured key, it may be a row that a connector has unwrapped."""
    if key and key.startswith(b'{"'):
        return envelopes.without_unavailable(stream, with_field_types(fields))
    return Change(fields)

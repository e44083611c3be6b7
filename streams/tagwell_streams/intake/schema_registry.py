"""Decodes Avro and JSON that are framed for a Confluent schema registry."""

import asyncio
import logging
import os
from typing import TYPE_CHECKING

import msgspec

from tagwell_streams import metrics
from tagwell_streams.intake.inputs import Invalid

if TYPE_CHECKING:
    from confluent_kafka.schema_registry import AsyncSchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AsyncAvroDeserializer

logger = logging.getLogger(__name__)
FRAME_BYTES = 5
"""A zero byte, and the schema's id in four."""
NOT_FOUND_CODES = (40401, 40402, 40403)
"""The registry has no such subject, version or schema. A bare 404 may be a proxy's."""
RETRY_SECONDS = 2.0
TIMEOUT_SECONDS = 10
CREDENTIALS = "TAGWELL_SCHEMA_REGISTRY_AUTH"


class _RegistryDown(Exception):
    """The registry did not say what the schema is, nor that there is none."""


def is_framed(data: bytes) -> bool:
    """Say whether these bytes start with a schema's id. Ids count from 1, and are signed."""
    has_id = len(data) > FRAME_BYTES and int.from_bytes(data[1:FRAME_BYTES], signed=True) > 0
    return data.startswith(b"\0") and has_id


class SchemaRegistry:
    """Decodes framed messages with the schemas that it fetches, each once."""

    def __init__(self, url: str | None) -> None:
        self._url = url
        self._client: AsyncSchemaRegistryClient | None = None
        self._avro: AsyncAvroDeserializer | None = None
        self._waiters = 0

    @property
    def waiting(self) -> bool:
        """Whether a message is being decoded, which lasts as long as the registry is down."""
        return self._waiters > 0

    async def decode(self, data: bytes) -> object:
        """Return a framed message's value, or raise Invalid. It waits out an outage."""
        if self._url is None:
            raise Invalid(
                "not valid JSON: it is framed for a schema registry. "
                "Set streams.schema_registry_url, and replay it"
            )
        self._waiters += 1
        try:
            return await self._decode_with_retry(data)
        finally:
            self._waiters -= 1

    async def _decode_with_retry(self, data: bytes) -> object:
        reported = None
        while True:
            try:
                return await self._decode(data)
            except _RegistryDown as error:
                metrics.SCHEMA_REGISTRY_FAILURES.inc()
                if str(error) != reported:
                    logger.error("Input waits for the schema registry: %s", error)
                reported = str(error)
            await asyncio.sleep(RETRY_SECONDS)

    async def _decode(self, data: bytes) -> object:
        schema_id = int.from_bytes(data[1:FRAME_BYTES])
        schema_type = await self._fetch_schema(schema_id)
        if schema_type not in ("AVRO", "JSON"):
            raise Invalid(
                f"wrong type: its schema is {schema_type}, and only Avro and JSON are read"
            )
        try:
            if schema_type == "JSON":
                return msgspec.json.decode(data[FRAME_BYTES:])
            assert self._avro
            return await self._avro(data)
        except Exception as error:
            # fastavro raises whatever its read of bad bytes runs into. The text may quote them.
            kind = type(error).__name__
            raise Invalid(
                f"wrong type: it does not fit its schema, {schema_id} ({kind})"
            ) from error

    async def _fetch_schema(self, schema_id: int) -> str:
        """Have the client cache a schema and those that it refers to, and return its type."""
        from confluent_kafka.schema_registry.error import SchemaRegistryError

        try:
            client = await self._connect()
        except (ValueError, TypeError) as error:
            # The library's own words may quote the URL, with a password in it.
            raise _RegistryDown(
                f"check streams.schema_registry_url, and that {CREDENTIALS} is user:password"
            ) from error
        try:
            schema = await client.get_schema(schema_id)
            references = list(schema.references or ())
            while references:
                reference = references.pop()
                found = await client.get_version(
                    str(reference.subject), reference.version or 1, True
                )
                references += found.schema.references or ()
        except SchemaRegistryError as error:
            if error.error_code in NOT_FOUND_CODES:
                raise Invalid(
                    f"unknown schema: the registry has no schema {schema_id}, "
                    "or lacks one that it refers to"
                ) from error
            raise _RegistryDown(f"it answers HTTP {error.http_status_code}") from error
        except Exception as error:
            # Anything from a refused connection to a proxy's error page.
            raise _RegistryDown(type(error).__name__) from error
        return schema.schema_type or "AVRO"

    async def _connect(self) -> "AsyncSchemaRegistryClient":
        # These take a third of a second to import, and most deployments have no registry.
        from confluent_kafka.schema_registry import AsyncSchemaRegistryClient
        from confluent_kafka.schema_registry.avro import AsyncAvroDeserializer

        if self._client is None:
            config = {"url": self._url, "timeout": TIMEOUT_SECONDS, "max.retries": 0}
            if os.environ.get(CREDENTIALS):
                config["basic.auth.user.info"] = os.environ[CREDENTIALS]
            client = AsyncSchemaRegistryClient(config)
            self._avro = await AsyncAvroDeserializer(client)
            self._client = client
        return self._client

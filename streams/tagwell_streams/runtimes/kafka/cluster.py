"""Says how to reach the Kafka cluster, and what its topics and groups are called."""

import ssl
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tagwell_core.errors import TagwellError
from tagwell_streams.settings import KafkaSettings, TlsSettings
from tagwell_streams.topics import MIB, TOPICS

if TYPE_CHECKING:
    from tagwell_streams.runtimes.kafka.oauth import TokenProvider


@dataclass(frozen=True)
class Cluster:
    """A cluster's addresses and credentials, and the prefix of Tagwell's names on it."""

    servers: str
    settings: KafkaSettings
    password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for server in self.addresses:
            host, _, port = server.rpartition(":")
            if not (host and port.isdigit()) or "/" in host:
                raise TagwellError(f"{server!r} is not a Kafka address. Write it as HOST:PORT.")
        sasl = self.settings.sasl
        if sasl and not sasl.aws_region and not self.password:
            raise TagwellError("kafka.sasl is set, so put its password in TAGWELL_KAFKA_PASSWORD.")

    @property
    def addresses(self) -> list[str]:
        return [server.strip() for server in self.servers.split(",")]

    def topic(self, stream: str) -> str:
        """Return the name of the Kafka topic that carries a stream."""
        return self.settings.prefix + stream

    def group(self, stream: str) -> str:
        """Return the consumer group of the workers that handle a stream."""
        return f"{self.settings.prefix}tagwell.{stream}"

    def max_bytes(self, stream: str) -> int:
        """Return the size limit of a stream's messages on this cluster."""
        return min(TOPICS[stream].max_bytes, self.settings.max_message_mib * MIB)

    @cached_property
    def token_provider(self) -> "TokenProvider | None":
        sasl = self.settings.sasl
        if sasl is None or sasl.mechanism != "OAUTHBEARER":
            return None
        from tagwell_streams.runtimes.kafka.oauth import TokenProvider

        return TokenProvider(sasl, self.password)

    def ssl_context(self) -> ssl.SSLContext | None:
        """Build the TLS context, or return None if TLS is off."""
        tls = self.settings.tls
        if tls is False or (tls is None and self.settings.sasl is None):
            return None
        files = tls if isinstance(tls, TlsSettings) else TlsSettings()
        try:
            context = ssl.create_default_context(cafile=files.ca_file)
            if files.cert_file:
                context.load_cert_chain(files.cert_file, files.key_file)
        except OSError as error:
            raise TagwellError(f"A file named under kafka.tls can't be used: {error}") from error
        return context

    def client_options(self) -> dict[str, Any]:
        """Return the connection arguments that every aiokafka client takes."""
        context = self.ssl_context()
        sasl = self.settings.sasl
        options = {
            "bootstrap_servers": self.addresses,
            "client_id": "tagwell",
            "ssl_context": context,
            "security_protocol": ("SASL_" if sasl else "") + ("SSL" if context else "PLAINTEXT"),
        }
        if sasl is None:
            return options
        return options | {
            "sasl_mechanism": sasl.mechanism,
            "sasl_plain_username": sasl.username,
            "sasl_plain_password": self.password,
            "sasl_oauth_token_provider": self.token_provider,
        }

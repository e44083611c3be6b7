"""The `streams`, `drift`, `audience` and `kafka` sections of the settings."""

from typing import Annotated, Literal

import msgspec

from tagwell_streams.events import Purpose

InputStream = Literal["pages", "page-views", "interactions", "registrations", "companies", "labels"]
Count = Annotated[int, msgspec.Meta(ge=1)]


class StreamSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What intake keeps of an input, and how long a view waits for its page."""

    registration_fields: tuple[str, ...] = ()
    """Form fields to keep, besides the built-in ones and those that a task's template names."""
    ignored_url_parameters: tuple[str, ...] = ()
    """Query parameters that don't make a different page, besides the well-known trackers."""
    page_wait_seconds: Annotated[float, msgspec.Meta(ge=0)] = 60
    """How long a view of an unknown page waits for it."""
    schema_registry_url: Annotated[str, msgspec.Meta(pattern="^https?://")] | None = None
    column_names: dict[InputStream, dict[str, str | tuple[str, ...]]] = {}
    """For each input stream, the column of a producer's table that fills each field."""


class DriftSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """When the drift stage raises an alert."""

    false_alarms_a_week: Annotated[float, msgspec.Meta(gt=0, le=1000)] = 0.5
    """The expected number of false alerts, for all tasks and sites together."""
    least_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.15
    """The smallest change in a share of the records that is worth an alert."""
    least_distance: Annotated[float, msgspec.Meta(gt=0)] = 0.5
    """The smallest shift of the mean embedding that is worth one, in standard deviations."""
    quiet_hours: Annotated[float, msgspec.Meta(ge=0)] = 24
    """The minimum time between two alerts for one task, site and cause."""


SENIORITY = "owner board c-level vp director manager senior staff entry student"
DEFAULT_WEIGHTS = {"email_click": 1, "download": 2, "badge_scan": 2, "session": 3, "meeting": 5}
"""How many page views each type of interaction is worth. Any other type is worth one."""


class AudienceSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How profiles, segments and surges are computed."""

    half_life_days: Annotated[float, msgspec.Meta(ge=1)] = 30
    kept_days: Annotated[int, msgspec.Meta(ge=1, le=36_500)] = 400
    """A profile is removed once its visitor has been away for this long."""
    least_interest: Annotated[float, msgspec.Meta(gt=0)] = 0.5
    """The score from which a visitor counts as interested."""
    closeness: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.3
    """The minimum cosine similarity at which a page matches a phrase."""
    surge_people: Count = 3
    ranks: dict[str, tuple[str, ...]] = msgspec.field(
        default_factory=lambda: {"seniority": tuple(SENIORITY.split())}
    )
    """A task's labels from the top down, for a condition such as `seniority=director+`."""
    contact_fields: tuple[str, ...] = ()
    """The form fields to keep for exports and the console, such as `email`. No event has them."""
    require_opt_in: tuple[Purpose, ...] = ()
    """The purposes that are refused until a person allows them."""
    interaction_weights: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1000)]] = {}
    """Weights by type of interaction, which add to the default ones or replace them."""
    next_pages_a_day: Annotated[int, msgspec.Meta(ge=0)] = 1
    """The cap on `next_page` events for one person in any 24 hours."""

    def weight(self, interaction_type: str) -> float:
        """Return how many page views an interaction of this type is worth."""
        default = DEFAULT_WEIGHTS.get(interaction_type, 1)
        return float(self.interaction_weights.get(interaction_type, default))


class SaslSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How to log in. With OAUTHBEARER, `username` and the password are an OAuth client's."""

    username: str = ""
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "SCRAM-SHA-512"
    token_url: Annotated[str, msgspec.Meta(pattern="^https?://")] | None = None
    scope: str | None = None
    extensions: dict[str, str] = {}
    aws_region: str | None = None
    """Signs tokens with the machine's AWS credentials, in place of `token_url`."""

    def __post_init__(self) -> None:
        sources = bool(self.token_url) + bool(self.aws_region)
        if sources != (self.mechanism == "OAUTHBEARER"):
            raise ValueError("OAUTHBEARER, and no other mechanism, needs token_url or aws_region")
        if not self.username and not self.aws_region:
            raise ValueError("`username` is missing")


class TlsSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


class KafkaSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How to reach Kafka, and how to create its topics."""

    servers: str | None = None
    """HOST:PORT, or several with commas. With none, the embedded runtime is used."""
    prefix: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]*$")] = ""
    partitions: Count | None = None
    """The partitions of each new Kafka topic, in place of the number in topics.yaml."""
    replicas: Count | None = None
    """The replicas of each new Kafka topic. By default 3, or the number of brokers if fewer."""
    max_message_mib: Annotated[int, msgspec.Meta(ge=4)] = 28
    """The largest message that the broker allows. No topic is made with a higher limit."""
    session_timeout_seconds: Annotated[float, msgspec.Meta(ge=6)] = 15
    """How long after a worker dies its partitions move to another."""
    tls: TlsSettings | bool | None = None
    """On by default whenever `sasl` is set, so that a password never travels in the clear."""
    sasl: SaslSettings | None = None

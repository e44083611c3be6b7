"""The `destinations` section of the settings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, Literal

import msgspec

from tagwell_streams.topics import TOPICS

SECRET_VARIABLE = "TAGWELL_WEBHOOK_SECRET"
Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z")]
Variable = Annotated[str, msgspec.Meta(pattern=r"^[A-Z_][A-Z0-9_]*\Z")]


class Destination(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where some output streams are delivered. No error here repeats an address."""

    name: Name
    streams: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    webhook: str | None = None
    """A URL, in which `${NAME}` stands for an environment variable."""
    parquet: str | None = None
    """A folder, relative to the home folder, or a `file://` or `s3://` URL."""
    format: Literal["json", "slack"] = "json"
    start: Literal["now", "beginning"] = "now"
    """Where a stream starts that this destination has no position in."""
    secret_env: Variable | None = None
    """The environment variable that holds the signing secret, in place of `SECRET_VARIABLE`."""
    flush_seconds: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 60
    """The minimum time between two Parquet files of a stream, unless there is a backlog."""
    skip: tuple[str, ...] = ()
    """The ids of events that are not to be delivered, such as one that the receiver refuses."""

    def __post_init__(self) -> None:
        outputs = [name for name, topic in TOPICS.items() if topic.role == "output"]
        for stream in self.streams:
            if stream not in outputs:
                raise ValueError(
                    f"{stream!r} is not an output stream. Choose from {', '.join(outputs)}"
                )
        if len(set(self.streams)) < len(self.streams):
            raise ValueError("A stream is listed twice")
        if bool(self.webhook) == bool(self.parquet):
            raise ValueError("A destination needs either `webhook` or `parquet`")
        if self.webhook and not self.webhook.startswith(("http://", "https://", "${")):
            raise ValueError("`webhook` must be an http:// or https:// URL, or ${VARIABLE}")
        if self.parquet:
            self._check_parquet(self.parquet)

    def _check_parquet(self, location: str) -> None:
        if self.format != "json" or self.secret_env:
            raise ValueError("`format` and `secret_env` apply only to a webhook")
        scheme, is_url, rest = location.partition("://")
        if is_url and scheme not in ("file", "s3"):
            raise ValueError("`parquet` must be a folder, or a file:// or s3:// URL")
        if "@" in rest.partition("/")[0]:
            raise ValueError("Put S3's credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")

    @property
    def kind(self) -> Literal["webhook", "slack", "parquet"]:
        if self.parquet:
            return "parquet"
        return "slack" if self.format == "slack" else "webhook"


def check_destinations(destinations: Sequence[Destination]) -> None:
    """Raise a ValueError if two destinations would share a position, or write the same rows."""
    for name, count in Counter(destination.name for destination in destinations).items():
        if count > 1:
            raise ValueError(f"Two destinations are named {name!r}")
    folders = Counter(
        (PurePosixPath(destination.parquet), stream)
        for destination in destinations
        if destination.parquet
        for stream in destination.streams
    )
    for (_, stream), count in folders.items():
        if count > 1:
            raise ValueError(f"Two destinations write {stream} to the same Parquet folder")

"""Loads the definitions of the streams from topics.yaml."""

from pathlib import Path
from typing import Literal

import msgspec

from tagwell_core.errors import TagwellError

MIB = 1024 * 1024
TOMBSTONE_DAYS = 14
"""How long a compacted stream keeps a tombstone."""


class KafkaTopic(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of topics.yaml."""

    role: Literal["input", "output", "internal"]
    partitions: int
    key: str
    max_mib: int
    compacted: bool = False
    packed: bool = False
    retention_days: int | None = None
    schema: str | None = None

    @property
    def max_bytes(self) -> int:
        return self.max_mib * MIB


class _TopicsFile(msgspec.Struct):
    topics: dict[str, KafkaTopic]


# In a checkout this file is a link to the one at the top of the repository.
TOPICS = msgspec.yaml.decode(
    Path(__file__).with_name("topics.yaml").read_bytes(), type=_TopicsFile
).topics
INPUTS = [name for name, topic in TOPICS.items() if topic.role == "input"]
PUBLIC = [name for name, topic in TOPICS.items() if topic.role != "internal"]


def internal(stream: str) -> str:
    """Return the name of the stream on which intake passes an input's records to their stage."""
    return f"internal.{stream}"


STAGE_INPUTS = [name for name in TOPICS if f"{name}.state" in TOPICS]
VIEW_HTML = internal("view-html")
INTAKE_INPUTS = [*INPUTS, VIEW_HTML]
"""The streams that intake consumes, each in a loop of its own."""
HANDLED = INTAKE_INPUTS + STAGE_INPUTS
"""The streams that a worker consumes."""


def changelog(stage_input: str) -> str:
    """Return the name of the stream that holds a stage's state."""
    return f"{stage_input}.state"


def check_stream(name: str, choices: list[str]) -> None:
    """Raise a TagwellError that lists the choices, unless `name` is one of them."""
    if name not in choices:
        raise TagwellError(f"{name!r} is not one of these streams: {', '.join(choices)}.")

"""The user's settings: tagwell.yaml in the home folder."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import yaml

from tagwell.collector.settings import CollectorSettings
from tagwell.destinations.settings import Destination, check_destinations
from tagwell_core.errors import TagwellError, check_format
from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_streams.settings import AudienceSettings, DriftSettings, KafkaSettings, StreamSettings
from tagwell_trainers.discovery.settings import DiscoverySettings
from tagwell_trainers.settings import RefreshSettings, TrainingSettings

FORMAT = 1
TASK_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
RELEASED_SECTOR_TEMPLATE = "{name}\n{tags}\n{description}"
COMPANY_TEMPLATE = "{name}\n{industry}\n{tags}\n{description}"
Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]


class Ports(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    console: Port = 8080
    collector: Port = 8081
    model_server: Port = 8082
    scheduler: Port = 8083
    collector_metrics: Port = 8084
    destinations: Port = 8085
    worker: Port = 8090


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int = FORMAT
    host: str = "127.0.0.1"
    ports: Ports = Ports()
    model_server_url: str | list[str] | None = None
    store: str | None = None
    models: ModelSettings = ModelSettings()
    streams: StreamSettings = StreamSettings()
    kafka: KafkaSettings = KafkaSettings()
    training: TrainingSettings = TrainingSettings()
    discovery: DiscoverySettings = DiscoverySettings()
    refresh: RefreshSettings = RefreshSettings()
    drift: DriftSettings = DriftSettings()
    audience: AudienceSettings = msgspec.field(default_factory=AudienceSettings)
    collector: CollectorSettings = CollectorSettings()
    destinations: tuple[Destination, ...] = ()
    tasks: Mapping[str, Task] = {}

    def __post_init__(self) -> None:
        check_destinations(self.destinations)


def read_settings(path: Path) -> Settings:
    """Read and validate a settings file. It is YAML 1.1, so a bare `no` or `on` is a boolean."""
    try:
        with path.open("rb") as file:
            written = yaml.safe_load(file) or {}
        if not isinstance(written, dict):
            raise TagwellError(f"{path} must be a mapping of settings, such as `host: 127.0.0.1`.")
        check_format(written.get("format", FORMAT), FORMAT, str(path))
        # A section whose lines are all commented out reads as null.
        sections = {name: value for name, value in written.items() if value is not None}
        settings = msgspec.convert(sections, Settings)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise TagwellError(f"{path}: {error}. The settings are in docs/settings.md.") from error
    for name, task in settings.tasks.items():
        check_task_name(name)
        if not task.fields:
            raise TagwellError(
                f"{path}: the template of task {name!r} names no field. "
                'Write it in quotes, with fields in braces: "{job_title}".'
            )
    return _with_industry(settings)


def _with_industry(settings: Settings) -> Settings:
    """Let `sector` read a company's industry, if its template is still release 1's starter."""
    task = settings.tasks.get("sector")
    if task is None or (task.stream, task.template) != ("companies", RELEASED_SECTOR_TEMPLATE):
        return settings
    sector = msgspec.structs.replace(task, template=COMPANY_TEMPLATE)
    return msgspec.structs.replace(settings, tasks={**settings.tasks, "sector": sector})


def check_task_name(name: str) -> None:
    if not TASK_NAME.fullmatch(name) or name in (ENTITIES, COMPANY_NAMES):
        raise TagwellError(
            f"{name!r} can't name a task. Use up to 64 letters, digits, _ and -, "
            f"and neither {ENTITIES!r} nor {COMPANY_NAMES!r}."
        )

"""The stages that every runtime runs after intake."""

from collections.abc import Mapping

from models.client import Models
from models.tasks import Task
from streams.drift.stage import Drift
from streams.events import ENRICHED
from streams.profiles.stage import Profiles
from streams.settings import AudienceSettings, DriftSettings, StreamSettings
from streams.stages.stage import Stage
from streams.stages.tagging import Tagging
from streams.stages.views import ViewJoin


def stages(
    tasks: Mapping[str, Task],
    settings: StreamSettings,
    drift: DriftSettings,
    audience: AudienceSettings,
    models: Models,
) -> list[Stage]:
    tagging = [Tagging(stream, tasks, models) for stream in ENRICHED]
    return [*tagging, ViewJoin(settings.page_wait_seconds), Profiles(audience), Drift(drift)]

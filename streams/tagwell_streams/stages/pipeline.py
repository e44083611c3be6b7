"""The stages that every runtime runs after intake."""

from collections.abc import Mapping

from tagwell_models.interface import ModelClient
from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED
from tagwell_streams.settings import AudienceSettings, DriftSettings, StreamSettings
from tagwell_streams.stages.base import Stage
from tagwell_streams.stages.drift.stage import Drift
from tagwell_streams.stages.profiles.stage import Profiles
from tagwell_streams.stages.tagging.stage import Tagging
from tagwell_streams.stages.view_join import ViewJoin


def stages(
    tasks: Mapping[str, Task],
    settings: StreamSettings,
    drift: DriftSettings,
    audience: AudienceSettings,
    models: ModelClient,
) -> list[Stage]:
    tagging = [Tagging(stream, tasks, models) for stream in ENRICHED]
    return [*tagging, ViewJoin(settings.page_wait_seconds), Profiles(audience), Drift(drift)]

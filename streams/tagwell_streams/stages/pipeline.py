"""Lists the stages that every runtime runs after intake."""

from collections.abc import Mapping

from tagwell_models.interface import ModelClient
from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED
from tagwell_streams.settings import AudienceSettings, DriftSettings, StreamSettings
from tagwell_streams.stages import view_join
from tagwell_streams.stages.base import Stage
from tagwell_streams.stages.drift import stage as drift_stage
from tagwell_streams.stages.drift.stage import DriftStage
from tagwell_streams.stages.partitioning import StateLayout
from tagwell_streams.stages.people import graph
from tagwell_streams.stages.people.stage import PeopleStage
from tagwell_streams.stages.profiles import stage as profiles
from tagwell_streams.stages.profiles.stage import ProfileStage
from tagwell_streams.stages.tagging import state_layout
from tagwell_streams.stages.tagging.stage import TaggingStage
from tagwell_streams.stages.view_join import ViewJoin
from tagwell_streams.topics import internal

STATE_LAYOUTS: dict[str, StateLayout] = {
    **{internal(stream): state_layout.STATE_LAYOUT for stream in ENRICHED},
    ViewJoin.input: view_join.STATE_LAYOUT,
    ProfileStage.input: profiles.STATE_LAYOUT,
    PeopleStage.input: graph.STATE_LAYOUT,
    DriftStage.input: drift_stage.STATE_LAYOUT,
}
"""How each stage's state is partitioned, by the stage's input stream."""


def stages(
    tasks: Mapping[str, Task],
    settings: StreamSettings,
    drift: DriftSettings,
    audience: AudienceSettings,
    models: ModelClient,
) -> list[Stage]:
    """Create every stage."""
    tagging = [TaggingStage(stream, tasks, models, settings) for stream in ENRICHED]
    return [
        *tagging,
        ViewJoin(settings.page_wait_seconds),
        ProfileStage(audience),
        PeopleStage(audience),
        DriftStage(drift),
    ]

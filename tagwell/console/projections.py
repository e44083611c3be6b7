"""The API's projections. None is stored, since its rows would outlast a forgotten person."""

from tagwell.audience import projecting
from tagwell.audience.projecting import Chance, Sent
from tagwell.audience.reader import Reader, Rows
from tagwell_trainers.projection.panel import Panel
from tagwell_trainers.projection.results import Affinity, Projection, Summary


def projection(
    reader: Reader, source: Sent, destination: Sent, target: str, validate: bool = False
) -> Summary:
    """The size of a projected audience, and with `validate` three checks of it."""
    return _project(reader, source, destination, target, validate)[1].summary


def projected_users(reader: Reader, source: Sent, destination: Sent, target: str) -> Rows[Chance]:
    """Each destination user's probability of belonging to the target."""
    return projecting.chances(*_project(reader, source, destination, target))


def affinities(reader: Reader, source: Sent, destination: Sent, target: str) -> Rows[Affinity]:
    """The items that only the destination has, by their affinity to the projected audience."""
    return Rows.of(_project(reader, source, destination, target)[1].affinities)


def _project(
    reader: Reader, source: Sent, destination: Sent, target: str, validate: bool = False
) -> tuple[Panel, Projection]:
    ours = projecting.sent_panel(reader, source, "source")
    theirs = projecting.sent_panel(reader, destination, "destination")
    return theirs, projecting.project(reader.home, ours, theirs, target, validate)

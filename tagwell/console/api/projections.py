"""The API's handlers for projections. None is stored, since it would outlast a forgotten person."""

from typing import Any

import msgspec
from litestar import Request, Response, post
from litestar.params import JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import projecting
from tagwell.audience.projecting import PanelInput, UserProbability
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.console.context import Context
from tagwell.console.paging import Listing, Pager, Paging
from tagwell_trainers.projection.panel import Panel
from tagwell_trainers.projection.results import Affinity, Projection, Summary


class ProjectionRequest(msgspec.Struct, forbid_unknown_fields=True):
    source: PanelInput
    destination: PanelInput
    target: str
    validate: bool = False


class ProjectionListRequest(Paging):
    source: PanelInput
    destination: PanelInput
    target: str


@post("/projection", status_code=HTTP_200_OK)
async def projection(context: Context, data: JSONBody[ProjectionRequest]) -> Summary:
    """Return the size of a projected audience, and with `validate` three checks of it."""
    _, result = await context.slow_queries.run(
        lambda reader: _project(reader, data, validate=data.validate)
    )
    return result.summary


@post("/projection/users", status_code=HTTP_200_OK)
async def projected_users(
    request: Request[Any, Any, Any], context: Context, data: JSONBody[ProjectionListRequest]
) -> Response[Listing[UserProbability]]:
    """List each destination user's probability of belonging to the target."""
    return await Pager(request, data).query(
        context.slow_queries, lambda reader: projecting.user_probabilities(*_project(reader, data))
    )


@post("/projection/affinities", status_code=HTTP_200_OK)
async def affinities(
    request: Request[Any, Any, Any], context: Context, data: JSONBody[ProjectionListRequest]
) -> Response[Listing[Affinity]]:
    """List the items that only the destination has, by affinity to the projected audience."""

    def query(reader: AudienceReader) -> Rows[Affinity]:
        _, result = _project(reader, data)
        return Rows.of(result.affinities)

    return await Pager(request, data).query(context.slow_queries, query)


def _project(
    reader: AudienceReader, data: ProjectionRequest | ProjectionListRequest, validate: bool = False
) -> tuple[Panel, Projection]:
    """Run a projection, and return the destination's panel with the result."""
    source = projecting.load_panel(reader, data.source, "source")
    destination = projecting.load_panel(reader, data.destination, "destination")
    return destination, projecting.project(reader.home, source, destination, data.target, validate)


HANDLERS = [projection, projected_users, affinities]

"""The API's handlers for projections. None is stored, since it would outlast a forgotten person."""

import asyncio
from contextlib import closing
from typing import Any

import msgspec
from litestar import Request, Response, post
from litestar.params import JSONBody
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import projecting
from tagwell.audience.projecting import PanelInput, UserProbability
from tagwell.audience.reader import AudienceReader
from tagwell.console.access import CHANGES_NOTHING
from tagwell.console.context import ConsoleContext, Context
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


@post("/projection", status_code=HTTP_200_OK, opt=CHANGES_NOTHING)
async def projection(context: Context, data: JSONBody[ProjectionRequest]) -> Summary:
    """Return the size of a projected audience, and with `validate` three checks of it."""
    _, result = await _project(context, data, validate=data.validate)
    return result.summary


@post("/projection/users", status_code=HTTP_200_OK, opt=CHANGES_NOTHING)
async def projected_users(
    request: Request[Any, Any, Any], context: Context, data: JSONBody[ProjectionListRequest]
) -> Response[Listing[UserProbability]]:
    """List each destination user's probability of belonging to the target."""
    rows = projecting.user_probabilities(*await _project(context, data))
    return await Pager(request, data).query(context.fast_queries, lambda _: rows)


@post("/projection/affinities", status_code=HTTP_200_OK, opt=CHANGES_NOTHING)
async def affinities(
    request: Request[Any, Any, Any], context: Context, data: JSONBody[ProjectionListRequest]
) -> Response[Listing[Affinity]]:
    """List the items that only the destination has, by affinity to the projected audience."""
    _, result = await _project(context, data)
    return Pager(request, data).items(result.affinities)


async def _project(
    context: ConsoleContext, data: ProjectionRequest | ProjectionListRequest, validate: bool = False
) -> tuple[Panel, Projection]:
    """Run a projection, and return the destination's panel with the result.

    It has a thread and a connection of its own, so that it delays neither queries nor surges.
    """
    shared = context.fast_queries.reader

    def run() -> tuple[Panel, Projection]:
        with closing(shared.store.another_connection()) as store, store.transaction("DEFERRED"):
            reader = AudienceReader(context.home, store, shared.embed)
            source = projecting.load_panel(reader, data.source, "source", data.target)
            destination = projecting.load_panel(
                reader, data.destination, "destination", data.target
            )
        result = projecting.project(context.home, source, destination, data.target, validate)
        return destination, result

    async with context.projection_lock:
        return await asyncio.to_thread(run)


HANDLERS = [projection, projected_users, affinities]

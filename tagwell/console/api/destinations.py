"""The API's handler for the destinations."""

from litestar import Response, get

from tagwell.console.context import Context
from tagwell.console.paging import Listing, QueryPager
from tagwell.destinations.state import DestinationState, list_destinations


@get("/destinations")
async def destinations(context: Context, pager: QueryPager) -> Response[Listing[DestinationState]]:
    """List how the delivery of each stream to each destination stands."""
    return pager.items(await list_destinations(context.log, context.home.settings.destinations))


HANDLERS = [destinations]

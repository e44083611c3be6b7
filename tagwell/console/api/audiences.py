"""The API's handlers for visitors, accounts, saved segments and surges."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from litestar import Response, delete, get, post
from litestar.params import FromQuery, JSONBody, QueryParameter
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import segments as segment_queries
from tagwell.audience import surges as surge_queries
from tagwell.audience.segments import AccountProfile, Segment, SegmentMember
from tagwell.console.context import Context
from tagwell.console.paging import Listing, QueryPager
from tagwell_streams.events import Profile, Surge

WHERE_HELP = "Conditions such as `country=DE`, or names of saved segments."
Where = Annotated[Sequence[str], QueryParameter(description=WHERE_HELP)]


class SaveSegmentRequest(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    where: Annotated[list[str], msgspec.Meta(description=WHERE_HELP)]


@get("/profile")
async def profile(context: Context, visitor: FromQuery[str]) -> Profile:
    """Return one visitor's profile, as the `profiles` stream has it."""
    return await context.fast_queries.run(lambda reader: reader.profile(visitor))


@get("/visitors")
async def visitors(
    context: Context, pager: QueryPager, where: Where = ()
) -> Response[Listing[SegmentMember]]:
    """List the visitors who meet all the conditions. Bots never do."""
    return await pager.query(
        context.fast_queries, lambda reader: segment_queries.visitors(reader, where)
    )


@get("/accounts")
async def accounts(
    context: Context, pager: QueryPager, where: Where = ()
) -> Response[Listing[AccountProfile]]:
    """List the accounts of the visitors who meet all the conditions, the largest first."""
    return await pager.query(
        context.fast_queries, lambda reader: segment_queries.accounts(reader, where)
    )


@get("/segments")
async def segments(context: Context, pager: QueryPager) -> Response[Listing[Segment]]:
    """List the saved segments, each with its number of visitors."""
    return await pager.query(context.fast_queries, segment_queries.segments)


@post("/segments", status_code=HTTP_200_OK)
async def save_segment(context: Context, data: JSONBody[SaveSegmentRequest]) -> Segment:
    """Save conditions under a name, in place of any segment of that name."""
    return await context.fast_queries.run(
        lambda reader: segment_queries.save_segment(reader, data.name, data.where)
    )


@delete("/segments", status_code=HTTP_200_OK)
async def delete_segment(context: Context, name: FromQuery[str]) -> Segment:
    """Delete a saved segment."""
    return await context.fast_queries.run(
        lambda reader: segment_queries.delete_segment(reader, name)
    )


@get("/surges")
async def surges(context: Context, pager: QueryPager) -> Response[Listing[Surge]]:
    """List the surges of the last 3 weeks, the most significant first."""
    return await pager.query(context.slow_queries, surge_queries.surges)


HANDLERS = [profile, visitors, accounts, segments, save_segment, delete_segment, surges]

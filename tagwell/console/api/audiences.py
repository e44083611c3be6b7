"""The API's handlers for people, accounts, saved segments and surges."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, delete, get, post
from litestar.params import FromQuery, JSONBody, QueryParameter
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import account_queries, person_queries
from tagwell.audience import segments as segment_queries
from tagwell.audience.members import SegmentMember
from tagwell.audience.person_queries import PersonProfile
from tagwell.audience.segments import AccountProfile, Segment
from tagwell.console.access import is_read_only
from tagwell.console.context import ConsoleContext, Context
from tagwell.console.paging import Listing, QueryPager
from tagwell_streams.events import Surge

WHERE_HELP = "Conditions such as `country=DE`, or names of saved segments."
Where = Annotated[Sequence[str], QueryParameter(description=WHERE_HELP)]
WHO_HELP = "A person's id, a visitor's id, a user id, an e-mail address or a registration's id."
Who = Annotated[str, QueryParameter(description=WHO_HELP)]


class SaveSegmentRequest(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    where: Annotated[list[str], msgspec.Meta(description=WHERE_HELP)]
    former_name: Annotated[str | None, msgspec.Meta(description="A segment to rename.")] = None


async def check_identifier(
    request: Request[Any, Any, Any], context: ConsoleContext, who: str
) -> None:
    """Keep the read-only token from learning whose an e-mail address is, or that it is known."""
    if is_read_only(request):
        await context.fast_queries.run(
            lambda reader: person_queries.refuse_hidden_identifier(reader.store, who)
        )


@get("/profile")
async def profile(request: Request[Any, Any, Any], context: Context, visitor: Who) -> PersonProfile:
    """Return a person's profile, with the current tags of the pages that they read."""
    await check_identifier(request, context, visitor)
    return await context.fast_queries.run(lambda reader: person_queries.profile(reader, visitor))


@get("/visitors")
async def visitors(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, where: Where = ()
) -> Response[Listing[SegmentMember]]:
    """List the people who meet all the conditions and allow marketing. Bots never do."""
    with_contacts = not is_read_only(request)
    return await pager.query(
        context.fast_queries,
        lambda reader: segment_queries.visitors(reader, where, with_contacts=with_contacts),
    )


@get("/accounts")
async def accounts(
    context: Context, pager: QueryPager, where: Where = ()
) -> Response[Listing[AccountProfile]]:
    """List the accounts of the people who meet all the conditions, the largest first."""
    return await pager.query(
        context.fast_queries, lambda reader: segment_queries.accounts(reader, where)
    )


@get("/segments")
async def segments(context: Context, pager: QueryPager) -> Response[Listing[Segment]]:
    """List the saved segments, each with its number of people."""
    return await pager.query(context.fast_queries, segment_queries.segments)


@post("/segments", status_code=HTTP_200_OK)
async def save_segment(context: Context, data: JSONBody[SaveSegmentRequest]) -> Segment:
    """Save conditions under a name, in place of any segment of that name."""
    return await context.fast_queries.run(
        lambda reader: segment_queries.save_segment(reader, data.name, data.where, data.former_name)
    )


@delete("/segments", status_code=HTTP_200_OK)
async def delete_segment(context: Context, name: FromQuery[str]) -> Segment:
    """Delete a saved segment."""
    return await context.fast_queries.run(
        lambda reader: segment_queries.delete_segment(reader, name)
    )


@get("/surges")
async def surges(
    context: Context, pager: QueryPager, account: FromQuery[str | None] = None
) -> Response[Listing[Surge]]:
    """List the surges of the last 3 weeks with their current evidence, the strongest first."""
    if account is None:
        return pager.items(await context.surges.current(context))
    _, found = await context.fast_queries.run(
        lambda reader: account_queries.find_account(reader, account)
    )
    return pager.items(await context.surges.current(context, found.account))


HANDLERS = [profile, visitors, accounts, segments, save_segment, delete_segment, surges]

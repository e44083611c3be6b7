"""The API's handlers that open one person, account, topic or segment."""

from typing import Annotated, Any

from litestar import Request, Response, get
from litestar.params import FromQuery, QueryParameter

from tagwell.audience import account_queries, breakdowns, person_queries, segments, topic_queries
from tagwell.audience.account_queries import AccountDetail, AccountPerson, AccountRow
from tagwell.audience.breakdowns import LabelShare
from tagwell.audience.members import SegmentMember
from tagwell.audience.person_queries import (
    InterestKind,
    NamedInterest,
    PersonDetail,
    PersonRead,
    PersonRow,
    ReadKind,
)
from tagwell.audience.segments import Segment
from tagwell.audience.topic_queries import TopicDetail, TopicEntity
from tagwell.audience.trends import WEEKS, TopicTrend
from tagwell.console.access import is_read_only
from tagwell.console.api.audiences import Where, Who
from tagwell.console.context import Context
from tagwell.console.paging import Listing, QueryPager
from tagwell_core.errors import TagwellError

AccountId = Annotated[str, QueryParameter(description="An account's id.")]
Topic = Annotated[str, QueryParameter(description="A topic's id or name.")]
SearchText = Annotated[str, QueryParameter(max_length=512)]
Weeks = Annotated[int, QueryParameter(ge=1, le=520)]


@get("/person")
async def person(request: Request[Any, Any, Any], context: Context, who: Who) -> PersonDetail:
    """Return a person's identifiers, role and consent."""
    with_contacts = not is_read_only(request)
    return await context.fast_queries.run(
        lambda reader: person_queries.person(reader, who, with_contacts=with_contacts)
    )


@get("/person/interests")
async def person_interests(
    context: Context, pager: QueryPager, who: Who, of: FromQuery[InterestKind] = "topics"
) -> Response[Listing[NamedInterest]]:
    """List a person's topics or entities, the strongest first."""
    return await pager.query(
        context.fast_queries, lambda reader: person_queries.interests(reader, who, of)
    )


@get("/person/reads")
async def person_reads(
    context: Context, pager: QueryPager, who: Who, kind: FromQuery[ReadKind] = "all"
) -> Response[Listing[PersonRead]]:
    """List a person's views and interactions, the latest first."""
    return await pager.query(
        context.fast_queries, lambda reader: person_queries.reads(reader, who, kind)
    )


@get("/people/search")
async def search_people(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[PersonRow]]:
    """List the people with an identifier, or else with these words in their contact fields."""
    _refuse_export(request)
    with_contacts = not is_read_only(request)
    return await pager.query(
        context.fast_queries,
        lambda reader: person_queries.search_people(reader, text, with_contacts=with_contacts),
    )


@get("/account")
async def account(context: Context, account: AccountId) -> AccountDetail:
    """Return an account with its company's labels and its reading by week."""
    return await context.fast_queries.run(lambda reader: account_queries.account(reader, account))


@get("/account/people")
async def account_people(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, account: AccountId
) -> Response[Listing[AccountPerson]]:
    """List an account's people with what each reads. `/visitors` exports them."""
    _refuse_export(request)
    with_contacts = not is_read_only(request)
    return await pager.query(
        context.fast_queries,
        lambda reader: account_queries.account_people(reader, account, with_contacts=with_contacts),
    )


@get("/account/interests")
async def account_interests(
    context: Context, pager: QueryPager, account: AccountId, of: FromQuery[InterestKind] = "topics"
) -> Response[Listing[NamedInterest]]:
    """List an account's topics or entities, the strongest first."""
    return await pager.query(
        context.fast_queries, lambda reader: account_queries.account_interests(reader, account, of)
    )


@get("/accounts/search")
async def search_accounts(
    context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[AccountRow]]:
    """List the accounts with an id or a domain, or whose name starts with the text."""
    return await pager.query(
        context.fast_queries, lambda reader: account_queries.search_accounts(reader, text)
    )


@get("/topic")
async def topic(context: Context, topic: Topic, weeks: Weeks = WEEKS) -> TopicDetail:
    """Return a topic with its reads and new pages by week."""
    return await context.fast_queries.run(lambda reader: topic_queries.topic(reader, topic, weeks))


@get("/topic/children")
async def topic_children(
    context: Context, pager: QueryPager, topic: Topic
) -> Response[Listing[TopicTrend]]:
    """List the topics right under a topic, the most read first."""
    return await pager.query(
        context.fast_queries, lambda reader: topic_queries.topic_children(reader, topic)
    )


@get("/topic/entities")
async def topic_entities(
    context: Context, pager: QueryPager, topic: Topic
) -> Response[Listing[TopicEntity]]:
    """List the entities of a topic's 1,000 newest pages, those of the most pages first."""
    return await pager.query(
        context.fast_queries, lambda reader: topic_queries.topic_entities(reader, topic)
    )


@get("/topic/readers")
async def topic_readers(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, topic: Topic
) -> Response[Listing[SegmentMember]]:
    """List the people who are interested in a topic and allow marketing, the keenest first."""
    with_contacts = not is_read_only(request)
    return await pager.query(
        context.fast_queries,
        lambda reader: topic_queries.topic_readers(reader, topic, with_contacts=with_contacts),
    )


@get("/segment")
async def segment(context: Context, name: FromQuery[str]) -> Segment:
    """Return a saved segment with its number of people."""
    return await context.fast_queries.run(lambda reader: segments.segment(reader, name))


@get("/segment/breakdown")
async def segment_breakdown(
    context: Context, pager: QueryPager, by: FromQuery[str], where: Where = ()
) -> Response[Listing[LabelShare]]:
    """Count a segment's people by the labels of a task on registrations or companies."""
    return await pager.query(
        context.fast_queries, lambda reader: breakdowns.breakdown(reader, by, where)
    )


def _refuse_export(request: Request[Any, Any, Any]) -> None:
    """Refuse CSV for a list that shows people whatever their consent."""
    if request.query_params.get("format") == "csv":
        raise TagwellError("This list is not for export. Export a segment from /api/visitors.")


HANDLERS = [
    person,
    person_interests,
    person_reads,
    search_people,
    account,
    account_people,
    account_interests,
    search_accounts,
    topic,
    topic_children,
    topic_entities,
    topic_readers,
    segment,
    segment_breakdown,
]

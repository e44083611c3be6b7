"""The API's handlers that open one person, account, topic, entity or segment."""

import asyncio
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get, post
from litestar.params import FromQuery, JSONBody, QueryParameter
from litestar.status_codes import HTTP_200_OK

from tagwell.audience import (
    account_queries,
    breakdowns,
    person_queries,
    segment_queries,
    segments,
    topic_queries,
)
from tagwell.audience.account_queries import AccountDetail, AccountPerson
from tagwell.audience.breakdowns import LabelShare
from tagwell.audience.person_queries import (
    InterestKind,
    NamedInterest,
    PersonDetail,
    PersonRead,
    PersonRow,
    ReadKind,
)
from tagwell.audience.segment_queries import NamedSegment, SegmentDraft
from tagwell.audience.segments import Segment
from tagwell.audience.topic_queries import EntityDetail, TopicDetail, TopicEntity
from tagwell.audience.trends import WEEKS, TopicTrend
from tagwell.config.task_sync import TaskLocked
from tagwell.console.access import is_read_only
from tagwell.console.api.audiences import Where, Who, check_identifier
from tagwell.console.context import Context
from tagwell.console.paging import Listing, QueryPager, refuse_export
from tagwell.console.wording import plain_words
from tagwell.services.erase import ErasureCounts, forget_people
from tagwell_core.errors import TagwellError
from tagwell_models.serving.guards import RequestRefused

AccountId = Annotated[str, QueryParameter(description="An account's id.")]
Topic = Annotated[str, QueryParameter(description="A topic's id or name.")]
Weeks = Annotated[int, QueryParameter(ge=1, le=520)]
ERASURE_WAIT_SECONDS = 60


class EraseRequest(msgspec.Struct, forbid_unknown_fields=True):
    who: Annotated[str, msgspec.Meta(description="A person's id, a user id or an address.")]


@get("/person")
async def person(request: Request[Any, Any, Any], context: Context, who: Who) -> PersonDetail:
    """Return a person's identifiers, role and consent."""
    await check_identifier(request, context, who)
    with_contacts = not is_read_only(request)
    return await context.fast_queries.run(
        lambda reader: person_queries.person(reader, who, with_contacts=with_contacts)
    )


@get("/person/interests")
async def person_interests(
    request: Request[Any, Any, Any],
    context: Context,
    pager: QueryPager,
    who: Who,
    of: FromQuery[InterestKind] = "topics",
) -> Response[Listing[NamedInterest]]:
    """List a person's topics or entities, the strongest first."""
    await check_identifier(request, context, who)
    return await pager.query(
        context.fast_queries, lambda reader: person_queries.interests(reader, who, of)
    )


@get("/person/reads")
async def person_reads(
    request: Request[Any, Any, Any],
    context: Context,
    pager: QueryPager,
    who: Who,
    kind: FromQuery[ReadKind] = "all",
) -> Response[Listing[PersonRead]]:
    """List a person's views and interactions, the latest first."""
    await check_identifier(request, context, who)
    return await pager.query(
        context.fast_queries, lambda reader: person_queries.reads(reader, who, kind)
    )


@post("/person/erase", status_code=HTTP_200_OK)
async def erase_person(context: Context, data: JSONBody[EraseRequest]) -> dict[str, int]:
    """Erase a person for good, as `tagwell forget` does, and count what was removed."""

    def erase() -> ErasureCounts:
        erasure = forget_people(context.home, context.kafka, [data.who], ERASURE_WAIT_SECONDS)
        return asyncio.run(erasure)

    try:
        # It waits for file locks, and in a thread it also outlasts a closed tab.
        removed = await asyncio.to_thread(erase)
    except TaskLocked:
        raise TagwellError(
            "The person is erased, but not yet their training examples, because a task is being "
            "trained. Erase them again when that has ended."
        ) from None
    return removed._asdict()


@get("/account")
async def account(context: Context, account: AccountId) -> AccountDetail:
    """Return an account with its company's labels and its reading by week."""
    return await context.fast_queries.run(lambda reader: account_queries.account(reader, account))


@get("/account/people")
async def account_people(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, account: AccountId
) -> Response[Listing[AccountPerson]]:
    """List an account's people with what each reads. `/visitors` exports them."""
    refuse_export(request)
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
) -> Response[Listing[PersonRow]]:
    """List the people who are interested in a topic and allow marketing, the keenest first."""
    refuse_export(request)
    with_contacts = not is_read_only(request)
    return await pager.query(
        context.fast_queries,
        lambda reader: topic_queries.topic_readers(reader, topic, with_contacts=with_contacts),
    )


@get("/entity")
async def entity(context: Context, entity: FromQuery[str], weeks: Weeks = WEEKS) -> EntityDetail:
    """Return an entity with the new pages about it by week."""
    return await context.fast_queries.run(
        lambda reader: topic_queries.entity(reader, entity, weeks)
    )


@get("/segment")
async def segment(context: Context, name: FromQuery[str]) -> Segment:
    """Return a saved segment with its number of people."""
    return await context.fast_queries.run(lambda reader: segments.segment(reader, name))


@get("/segments/named")
async def named_segments(context: Context, pager: QueryPager) -> Response[Listing[NamedSegment]]:
    """List the saved segments, with the names of their conditions' values."""
    return await pager.query(context.fast_queries, segment_queries.named_segments)


@get("/segment/draft")
async def segment_draft(context: Context, where: Where = ()) -> SegmentDraft:
    """Return conditions with the names of their values, and their number of people."""
    found = await context.fast_queries.run(lambda reader: segment_queries.draft(reader, where))
    conditions = [
        msgspec.structs.replace(each, problem=plain_words(each.problem, context.home.path))
        if each.problem
        else each
        for each in found.conditions
    ]
    return msgspec.structs.replace(found, conditions=conditions)


@get("/segment/people")
async def segment_people(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, where: Where = ()
) -> Response[Listing[PersonRow]]:
    """List a segment's people, with the latest to arrive first. `/visitors` exports them."""
    refuse_export(request)
    with_contacts = not is_read_only(request)
    return await pager.query(
        context.fast_queries,
        lambda reader: segment_queries.segment_people(reader, where, with_contacts=with_contacts),
    )


@get("/segment/mailing")
async def mailing_list(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, where: Where = ()
) -> Response[Listing[dict[str, Any]]]:
    """List each e-mail address in a segment once, with its contact fields and labels' names."""
    if is_read_only(request):
        raise RequestRefused(403, "This token is read-only, so it sees no contact field.")
    return await pager.query(
        context.fast_queries, lambda reader: segment_queries.mailing_list(reader, where)
    )


@get("/segment/breakdown")
async def segment_breakdown(
    context: Context, pager: QueryPager, by: FromQuery[str], where: Where = ()
) -> Response[Listing[LabelShare]]:
    """Count a segment's people by the labels of a task on registrations or companies."""
    return await pager.query(
        context.fast_queries, lambda reader: breakdowns.breakdown(reader, by, where)
    )


HANDLERS = [
    person,
    person_interests,
    person_reads,
    erase_person,
    account,
    account_people,
    account_interests,
    topic,
    topic_children,
    topic_entities,
    topic_readers,
    entity,
    segment,
    named_segments,
    segment_draft,
    segment_people,
    mailing_list,
    segment_breakdown,
]

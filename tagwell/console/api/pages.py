"""The API's handlers for pages, and for the trends of their topics and entities."""

from typing import Annotated, Any

from litestar import Request, Response, get
from litestar.params import FromQuery, QueryParameter

from tagwell.audience import pages, trends
from tagwell.audience.pages import DemandOrder, PageSummary, TopicDemand
from tagwell.audience.trends import EntityTrend, TopicTrend
from tagwell.console.api.audiences import Who, check_identifier
from tagwell.console.context import Context
from tagwell.console.paging import Listing, QueryPager

Site = Annotated[str | None, QueryParameter(description="Only pages of this host.")]
Topic = Annotated[str | None, QueryParameter(description="Only pages of this topic or one below.")]
EntityId = Annotated[str | None, QueryParameter(description="The id of an entity.")]
Close = Annotated[bool, QueryParameter(description="Only pages within `closeness` of the phrase.")]


@get("/pages/related")
async def related(
    context: Context, pager: QueryPager, url: FromQuery[str], site: Site = None, topic: Topic = None
) -> Response[Listing[PageSummary]]:
    """List the pages nearest in meaning to a page, without copies of it."""
    return await pager.query(
        context.fast_queries, lambda reader: pages.related(reader, url, site, topic)
    )


@get("/pages/search")
async def search(
    context: Context,
    pager: QueryPager,
    phrase: FromQuery[str | None] = None,
    site: Site = None,
    topic: Topic = None,
    entity: EntityId = None,
    close: Close = False,
) -> Response[Listing[PageSummary]]:
    """List the pages nearest in meaning to a phrase, or else a topic's or an entity's newest."""
    return await pager.query(
        context.fast_queries,
        lambda reader: pages.search(reader, phrase, site, topic, entity, close),
    )


@get("/pages/next")
async def next_pages(
    request: Request[Any, Any, Any],
    context: Context,
    pager: QueryPager,
    visitor: Who,
    site: Site = None,
    topic: Topic = None,
) -> Response[Listing[PageSummary]]:
    """List the unread pages nearest to what a person has read recently."""
    await check_identifier(request, context, visitor)
    return await pager.query(
        context.fast_queries, lambda reader: pages.next_pages(reader, visitor, site, topic)
    )


@get("/pages/demand")
async def demand(
    context: Context,
    pager: QueryPager,
    by: FromQuery[DemandOrder] = "reads_a_page",
    site: Site = None,
) -> Response[Listing[TopicDemand]]:
    """List each topic's reads in the last 3 weeks, per page published and against before."""
    return await pager.query(context.fast_queries, lambda reader: pages.demand(reader, by, site))


@get("/topics")
async def topics(context: Context, pager: QueryPager) -> Response[Listing[TopicTrend]]:
    """List the topics that have pages or reads, the most read first."""
    return await pager.query(context.fast_queries, trends.topics)


@get("/entities")
async def entities(context: Context, pager: QueryPager) -> Response[Listing[EntityTrend]]:
    """List the entities, with those that the most pages are about first."""
    return await pager.query(context.fast_queries, trends.entities)


HANDLERS = [related, search, next_pages, demand, topics, entities]

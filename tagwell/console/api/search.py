"""The API's handlers that find things by their words, and that open a form value."""

from typing import Annotated, Any

from litestar import Request, Response, get
from litestar.params import FromQuery, QueryParameter

from tagwell.audience import account_queries, person_queries, search_queries
from tagwell.audience.account_queries import AccountRow
from tagwell.audience.pages import PageSummary
from tagwell.audience.person_queries import PersonRow
from tagwell.audience.search_queries import CompanyRow, FormValue, RegistrationRow
from tagwell.audience.trends import EntityTrend, TopicTrend
from tagwell.console.access import is_read_only
from tagwell.console.context import Context
from tagwell.console.hidden_fields import hidden_fields
from tagwell.console.paging import Listing, QueryPager, refuse_export

SearchText = Annotated[str, QueryParameter(max_length=2000)]
ValueId = Annotated[str, QueryParameter(description="The `id` that `/values/search` gives.")]


@get("/people/search")
async def search_people(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[PersonRow]]:
    """List the people with an identifier, or else with these words in their contact fields."""
    refuse_export(request)
    with_contacts = not is_read_only(request)
    return await pager.query(
        context.fast_queries,
        lambda reader: person_queries.search_people(reader, text, with_contacts=with_contacts),
    )


@get("/accounts/search")
async def search_accounts(
    context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[AccountRow]]:
    """List the accounts with an id or a domain, or whose name starts with the text."""
    return await pager.query(
        context.fast_queries, lambda reader: account_queries.search_accounts(reader, text)
    )


@get("/companies/search")
async def search_companies(
    context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[CompanyRow]]:
    """List the companies with these words in their name, domain or id."""
    return await pager.query(
        context.fast_queries, lambda reader: search_queries.search_companies(reader, text)
    )


@get("/titles/search")
async def search_titles(
    context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[PageSummary]]:
    """List the page with this URL, or else the pages with these words in their title."""
    return await pager.query(
        context.fast_queries, lambda reader: search_queries.search_pages(reader, text)
    )


@get("/topics/search")
async def search_topics(
    context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[TopicTrend]]:
    """List the topics with these words in their name or aliases."""
    return await pager.query(
        context.fast_queries, lambda reader: search_queries.search_topics(reader, text)
    )


@get("/entities/search")
async def search_entities(
    context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[EntityTrend]]:
    """List the entities whose name starts with the text."""
    return await pager.query(
        context.fast_queries, lambda reader: search_queries.search_entities(reader, text)
    )


@get("/values/search")
async def search_values(
    request: Request[Any, Any, Any], context: Context, pager: QueryPager, text: SearchText
) -> Response[Listing[FormValue]]:
    """List the distinct form values with these words, the commonest first."""
    hidden = hidden_fields(request, context.home)
    return await pager.query(
        context.fast_queries, lambda reader: search_queries.search_values(reader, text, hidden)
    )


@get("/value")
async def form_value(
    request: Request[Any, Any, Any], context: Context, field: FromQuery[str], value: ValueId
) -> FormValue:
    """Return a form value with its number of registrations."""
    hidden = hidden_fields(request, context.home)
    return await context.fast_queries.run(
        lambda reader: search_queries.form_value(reader, field, value, hidden)
    )


@get("/value/registrations")
async def value_registrations(
    request: Request[Any, Any, Any],
    context: Context,
    pager: QueryPager,
    field: FromQuery[str],
    value: ValueId,
) -> Response[Listing[RegistrationRow]]:
    """List the registrations that have a form value."""
    refuse_export(request)
    hidden = hidden_fields(request, context.home)
    return await pager.query(
        context.fast_queries,
        lambda reader: search_queries.value_registrations(reader, field, value, hidden),
    )


HANDLERS = [
    search_people,
    search_accounts,
    search_companies,
    search_titles,
    search_topics,
    search_entities,
    search_values,
    form_value,
    value_registrations,
]

"""Sends a list as one page of JSON, or as a CSV file of every row."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Annotated, Any, Generic, Literal, TypeAlias, TypeVar
from urllib.parse import quote

import msgspec
from litestar import Request, Response
from litestar.di import NamedDependency
from litestar.params import QueryParameter, SkipValidation
from litestar.response import Stream

from tagwell.audience.reader import ROW_BATCH_SIZE, AudienceReader, Rows
from tagwell.console.context import QueryExecutor
from tagwell.writers.csv_rows import CsvWriter
from tagwell_core.errors import TagwellError

T = TypeVar("T")
DEFAULT_LIMIT = 100
Format = Literal["json", "csv"]
OFFSET: dict[str, Any] = {"ge": 0, "le": 2**40, "description": "Rows to skip."}
LIMIT: dict[str, Any] = {"ge": 0, "le": 1000, "description": "Rows to give."}
FORMAT: dict[str, Any] = {"description": "CSV has every row."}
FILE: dict[str, Any] = {"max_length": 300, "description": "A name for the CSV file."}


class Paging(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The rows that a request asks for. A POST has these fields in its body."""

    offset: Annotated[int, msgspec.Meta(**OFFSET)] = 0
    limit: Annotated[int, msgspec.Meta(**LIMIT)] = DEFAULT_LIMIT
    format: Annotated[Format, msgspec.Meta(**FORMAT)] = "json"


class Listing(msgspec.Struct, Generic[T]):
    """One page of a list. `next` is the `offset` of the next page, or null after the last."""

    total: int
    next: int | None
    items: Sequence[T]


class Pager:
    """Builds the response to a request for a list."""

    def __init__(self, request: Request[Any, Any, Any], paging: Paging, file: str = "") -> None:
        self._paging = paging
        self._disposition = f'attachment; filename="{request.route_handler.handler_name}.csv"'
        if file:
            self._disposition += f"; filename*=UTF-8''{quote(file, safe='')}.csv"

    async def query(
        self, executor: QueryExecutor, query: Callable[[AudienceReader], Rows[T]]
    ) -> Response[Listing[T]]:
        """Respond with the rows that a query of the read store finds."""
        if self._paging.format == "csv":
            rows = await executor.run(query)
            return self._csv(_query_batches(executor, rows))
        # The page is built in the query's transaction, so that it agrees with the total.
        return Response(await executor.run(lambda reader: self._page(query(reader))))

    def items(self, items: Sequence[T]) -> Response[Listing[T]]:
        """Respond with a list that is already in memory."""
        if self._paging.format == "csv":
            return self._csv(_one_batch(items))
        return Response(self._page(Rows.of(items)))

    def _page(self, rows: Rows[T]) -> Listing[T]:
        start = self._paging.offset
        stop = min(rows.total, start + self._paging.limit)
        items = rows.between(start, stop) if start < stop else []
        return Listing(rows.total, stop if stop < rows.total else None, items)

    def _csv(self, batches: AsyncIterator[Sequence[object]]) -> Response[Any]:
        return Stream(
            _encode_csv(batches),
            media_type="text/csv",
            headers={"Content-Disposition": self._disposition},
        )


QueryPager: TypeAlias = NamedDependency[SkipValidation[Pager]]
"""The annotation with which a handler's `pager` argument is injected."""


async def pager_from_query(
    request: Request[Any, Any, Any],
    offset: Annotated[int, QueryParameter(**OFFSET)] = 0,
    limit: Annotated[int, QueryParameter(**LIMIT)] = DEFAULT_LIMIT,
    format: Annotated[Format, QueryParameter(**FORMAT)] = "json",
    file: Annotated[str, QueryParameter(**FILE)] = "",
) -> Pager:
    return Pager(request, Paging(offset=offset, limit=limit, format=format), file)


def refuse_export(request: Request[Any, Any, Any]) -> None:
    """Refuse CSV for a list of people that is made for the screen, and may ignore their consent."""
    if request.query_params.get("format") == "csv":
        raise TagwellError("This list is not for export. Export a segment from /api/visitors.")


async def _query_batches(executor: QueryExecutor, rows: Rows[T]) -> AsyncIterator[Sequence[T]]:
    """Yield the rows in batches, between which other requests get their turn."""

    async def fetch(start: int) -> Sequence[T]:
        return await executor.run(lambda _: rows.between(start, start + ROW_BATCH_SIZE))

    for start in range(0, rows.total, ROW_BATCH_SIZE):
        yield await fetch(start)


async def _encode_csv(batches: AsyncIterator[Sequence[object]]) -> AsyncIterator[bytes]:
    writer = CsvWriter()
    async for batch in batches:
        yield await asyncio.to_thread(writer.encode, batch)


async def _one_batch(items: Sequence[T]) -> AsyncIterator[Sequence[T]]:
    yield items

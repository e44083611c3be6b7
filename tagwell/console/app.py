"""Builds the console's Litestar app from the API's handlers, the web pages and `/metrics`."""

import asyncio
from pathlib import Path
from typing import Any

import msgspec
from litestar import Litestar, MediaType, Request, Router, route
from litestar.connection import ASGIConnection
from litestar.datastructures import State
from litestar.di import Provide
from litestar.exceptions import NotFoundException, ValidationException
from litestar.static_files import create_static_files_router
from litestar.types import ASGIApp
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from tagwell.config.connections import read_token
from tagwell.console.access import guarded, login_handlers, refuse_change_if_read_only
from tagwell.console.api import (
    audiences,
    corrections,
    dead_letters,
    destinations,
    details,
    enrich,
    live,
    operations,
    pages,
    projections,
    records,
    review,
    search,
    uploads,
)
from tagwell.console.context import ConsoleContext
from tagwell.console.errors import error_response
from tagwell.console.logins import Logins
from tagwell.console.openapi import ApiOperation, openapi_config, openapi_document
from tagwell.console.paging import pager_from_query
from tagwell_models.serving.metrics import exposition
from tagwell_streams.topics import MIB

STATIC = Path(__file__).parent / "static"
STATIC_PATHS = frozenset(f"/static/{file.name}" for file in STATIC.iterdir())
MAX_BODY_BYTES = 32 * MIB
API_MODULES = (
    enrich,
    uploads,
    audiences,
    details,
    search,
    pages,
    review,
    projections,
    live,
    operations,
    corrections,
    dead_letters,
    destinations,
    records,
)


class StrictRequest(Request[Any, Any, Any]):
    """Decodes a JSON body straight into the handler's type. Litestar would take "1" for 1."""

    async def json(self) -> Any:
        body_type = self.route_handler.parsed_fn_signature.parameters["data"].annotation
        try:
            return msgspec.json.decode(await self.body(), type=body_type)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ValidationException(str(error)) from error


def create_app(context: ConsoleContext, token: str | None) -> ASGIApp:
    logins = Logins(token, read_token(), context.home.store)
    handlers = [handler for module in API_MODULES for handler in module.HANDLERS]
    for handler in handlers:
        handler.operation_class = ApiOperation
    api = Router(
        "/api",
        route_handlers=handlers,
        dependencies={
            "context": Provide(lambda: context, sync_to_thread=False),
            "pager": Provide(pager_from_query),
        },
        guards=[refuse_change_if_read_only],
        before_request=_refuse_unknown_parameters,
        request_class=StrictRequest,
    )
    static_files = create_static_files_router(
        "/static", directories=[STATIC], guards=[_refuse_unknown_file]
    )
    app = Litestar(
        [api, openapi_document, _index, static_files, *login_handlers(logins), _metrics],
        exception_handlers={Exception: error_response},
        state=State({"home": context.home.path}),
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=openapi_config(),
        # The role has set up logging already.
        logging_config=None,
    )
    return guarded(app, logins)


async def _refuse_unknown_parameters(request: Request[Any, Any, Any]) -> None:
    """Refuse a query parameter that the OpenAPI document does not list.

    If a misspelt filter were ignored, an export would hold every visitor.
    """
    if request.method not in ("GET", "DELETE"):
        return
    paths = request.app.openapi_schema.paths or {}
    operation = getattr(paths[request.scope["path_template"]], request.method.lower())
    known = {parameter.name for parameter in operation.parameters}
    for name in request.query_params:
        if name not in known:
            raise ValidationException(f"Unknown parameter `{name}`")


async def _refuse_unknown_file(connection: ASGIConnection[Any, Any, Any, Any], _: object) -> None:
    """Answer 404 before the disk is asked, where a name such as `%00` would cause a 500."""
    if connection.scope["path"] not in STATIC_PATHS:
        raise NotFoundException


@route("/", http_method=["GET", "HEAD"], media_type=MediaType.HTML, include_in_schema=False)
async def _index() -> bytes:
    return await asyncio.to_thread((STATIC / "index.html").read_bytes)


@route(
    "/metrics",
    http_method=["GET", "HEAD"],
    response_headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4},
    include_in_schema=False,
)
async def _metrics() -> bytes:
    return await asyncio.to_thread(exposition)

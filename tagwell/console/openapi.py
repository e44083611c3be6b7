"""The API's OpenAPI document, and the docs page that is rendered from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from litestar import Request, get
from litestar.openapi import OpenAPIConfig, spec
from litestar.openapi.plugins import OpenAPIRenderPlugin

from tagwell.console.paging import Listing

TEMPLATE = Path(__file__).parent / "docs.html"
ERROR_SCHEMA = spec.Schema(
    type=spec.OpenAPIType.OBJECT,
    properties={"error": spec.Schema(type=spec.OpenAPIType.STRING)},
    required=["error"],
)


class DocsPage(OpenAPIRenderPlugin):
    """Renders `/api/docs` on the server. Litestar's own pages load their scripts from a CDN."""

    def render(self, request: Request[Any, Any, Any], openapi_schema: dict[str, Any]) -> bytes:
        template: jinja2.Template = jinja2.Template(TEMPLATE.read_text(), autoescape=True)
        return template.render(openapi_schema).encode()


@dataclass
class ApiOperation(spec.Operation):
    """Describes an operation with Tagwell's form of error, and with CSV if it returns a list."""

    def __post_init__(self) -> None:
        self.summary = self.description
        self.description = None
        self.parameters = self.parameters or []
        assert self.responses
        success = self.responses["200"]
        assert isinstance(success, spec.OpenAPIResponse) and success.content
        schema = success.content["application/json"].schema
        if isinstance(schema, spec.Reference) and Listing.__name__ in schema.ref:
            success.content["text/csv"] = spec.OpenAPIMediaType()
        error = spec.OpenAPIResponse(
            description="What is wrong.",
            content={"application/json": spec.OpenAPIMediaType(schema=ERROR_SCHEMA)},
        )
        self.responses = {"200": success, "4XX": error}


def openapi_config() -> OpenAPIConfig:
    bearer = spec.SecurityScheme(type="http", scheme="bearer")
    return OpenAPIConfig(
        title="Tagwell",
        version="1",
        path="/api/docs",
        render_plugins=[DocsPage(path="/")],
        use_handler_docstrings=True,
        operation_id_creator=lambda handler, _method, _path: handler.handler_name,
        components=spec.Components(security_schemes={"token": bearer}),
        security=[{}, {"token": []}],
    )


@get("/api/openapi.json", include_in_schema=False)
async def openapi_document(request: Request[Any, Any, Any]) -> dict[str, Any]:
    return request.app.openapi_schema.to_schema()

"""An endpoint is a typed function. Its signature gives the parameters, checks and OpenAPI."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Generic, Literal, TypeVar, get_args, get_origin

import msgspec
from multidict import MultiMapping

from tagwell.audience.reader import Rows
from tagwell_models.serving.guards import RequestRefused
from tagwell_models.serving.protocol import Refusal

T = TypeVar("T")
MAX_ROWS = 1000


class Paging(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    offset: Annotated[int, msgspec.Meta(ge=0, le=2**40, description="Rows to skip.")] = 0
    limit: Annotated[int, msgspec.Meta(ge=0, le=MAX_ROWS, description="Rows to give.")] = 100
    format: Annotated[Literal["json", "csv"], msgspec.Meta(description="CSV has every row.")] = (
        "json"
    )


class Listing(msgspec.Struct, Generic[T]):
    """`next` is the `offset` of the next page, or null after the last."""

    total: int
    next: int | None
    items: Sequence[T]


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    answer: Callable[..., Any]
    """Takes what it works on, then its parameters: from the query, or in a POST from the body."""

    @cached_property
    def row(self) -> Any:
        """The type of its rows, if it answers with a list."""
        returned = inspect.signature(self.answer).return_annotation
        return get_args(returned)[0] if get_origin(returned) is Rows else None

    @cached_property
    def parameters(self) -> type[msgspec.Struct]:
        _, *own = inspect.signature(self.answer).parameters.values()
        return msgspec.defstruct(
            "".join(word.title() for word in self.answer.__name__.split("_")) + "Request",
            [
                (x.name, x.annotation, msgspec.NODEFAULT if x.default is x.empty else x.default)
                for x in own
            ],
            bases=(Paging,) if self.row else (),
            kw_only=True,
            forbid_unknown_fields=True,
        )

    def read(self, query: MultiMapping[str], body: bytes) -> dict[str, Any]:
        try:
            if self.method == "POST":
                given = msgspec.json.decode(body or b"{}", type=self.parameters)
            else:
                fields = msgspec.inspect.type_info(self.parameters).fields  # type: ignore[attr-defined]
                lists = {x.name for x in fields if _is_list(x.type)}
                values = {x: query.getall(x) if x in lists else query[x] for x in query}
                given = msgspec.convert(values, self.parameters, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise RequestRefused(400, f"{error}. The parameters are at /api/docs.") from error
        return msgspec.structs.asdict(given)


def openapi(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    types: list[Any] = [Refusal]
    for x in endpoints:
        returned = inspect.signature(x.answer).return_annotation
        types += [x.parameters, Listing[x.row] if x.row else returned]  # type: ignore[name-defined]
    template = "#/components/schemas/{name}"
    (refusal, *references), schemas = msgspec.json.schema_components(types, ref_template=template)
    paths: dict[str, dict[str, Any]] = {}
    for x, asked, answered in zip(endpoints, references[::2], references[1::2], strict=True):
        own = schemas[asked["$ref"].rpartition("/")[2]]
        content: dict[str, Any] = _json(answered) | ({"text/csv": {}} if x.row else {})
        operation: dict[str, Any] = {
            "operationId": x.answer.__name__,
            "summary": inspect.getdoc(x.answer),
            "responses": {
                "200": {"description": "The answer.", "content": content},
                "4XX": {"description": "What is wrong.", "content": _json(refusal)},
            },
        }
        if x.method == "POST":
            operation["requestBody"] = {"required": True, "content": _json(asked)}
        else:
            operation["parameters"] = [
                {"name": name, "in": "query", "required": name in own["required"], "schema": schema}
                for name, schema in own["properties"].items()
            ]
        paths.setdefault(x.path, {})[x.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tagwell", "version": "1"},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def _is_list(kind: msgspec.inspect.Type) -> bool:
    inner = kind.type if isinstance(kind, msgspec.inspect.Metadata) else kind
    return isinstance(inner, msgspec.inspect.CollectionType)

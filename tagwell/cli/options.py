"""The arguments and options that several commands take."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

FORMATS = "CSV, TSV, xlsx, Parquet or JSON Lines, gzipped or not, or - for stdin."
OUT_FORMATS = "a .csv, .tsv, .xlsx or .parquet file."
File = Annotated[str, typer.Argument(metavar="FILE", help=FORMATS)]
InputStream = Annotated[
    str,
    typer.Argument(
        metavar="STREAM",
        help="pages, page-views, interactions, registrations, companies or labels.",
    ),
]
Kafka = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        envvar="TAGWELL_KAFKA",
        help="Use this Kafka cluster instead of the embedded runtime.",
    ),
]
Host = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        envvar="TAGWELL_HOST",
        help="Listen here instead of on 127.0.0.1. Needs TAGWELL_TOKEN.",
    ),
]
TaskOption = Annotated[str, typer.Option("--task", metavar="TASK", help="Whose taxonomy.")]
Template = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The columns to read: '{subject}\\n{body}'.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV in place of JSON Lines.")]
Limit = Annotated[int | None, typer.Option("--limit", "-n", min=0, help="Only the first N.")]
Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Read a field from this column, or with FIELD= from none. May be repeated.",
    ),
]
IdSource = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The system that the ids are from, to keep them apart."),
]


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--map` and `--id-source`, which apply to its argument `file`."""

    @functools.wraps(command)
    def with_options(*, mappings: list[str] | None, id_source: str | None, **given: Any) -> None:
        if mappings or id_source:
            if given["file"] is None:
                raise typer.BadParameter("--map and --id-source need a FILE.")
            given["file"] = mapped_file(given["file"], mappings, id_source)
        command(**given)

    signature = inspect.signature(command)
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in (("mappings", Map), ("id_source", IdSource))
    ]
    parameters = [*signature.parameters.values(), *options]
    with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def mapped_file(file: str, mappings: list[str] | None, id_source: str | None = None) -> str:
    """Return a file's name with the values of `--map` and `--id-source` attached."""
    from tagwell.readers.column_names import MappedFile, parse_mappings

    return MappedFile.of(file, parse_mappings(mappings or ()), id_source)

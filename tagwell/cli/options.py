"""The arguments and options that several commands take."""

from typing import Annotated

import typer

FORMATS = "CSV, TSV, xlsx or JSON Lines, gzipped or not, or - for stdin."
File = Annotated[str, typer.Argument(metavar="FILE", help=FORMATS)]
InputStream = Annotated[
    str,
    typer.Argument(metavar="STREAM", help="pages, page-views, registrations, companies or labels."),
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
Visitor = Annotated[str, typer.Argument(metavar="VISITOR", help="The visitor's id.")]

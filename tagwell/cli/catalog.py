"""tagwell catalog"""

from typing import Annotated

import typer

from tagwell.cli.options import File, reads_table
from tagwell.cli.terminal import say
from tagwell_core.plurals import counted

app = typer.Typer(help="The entities that names are linked to.", no_args_is_help=True)


@app.command("import")
@reads_table
def import_(
    file: File,
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove the entities that the file lacks.")
    ] = False,
) -> None:
    """Add entities, and update those with the same id: id, name, aliases, types, description."""
    from tagwell.config.home import Home
    from tagwell.services.catalog import import_catalog

    result = import_catalog(Home.open(), file, replace=replace)
    imported = counted(result.imported, "entity", "entities")
    say(f"Imported {imported}. The catalogue has {result.total:,}.")

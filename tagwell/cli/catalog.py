"""tagwell catalog"""

from typing import Annotated

import typer

from tagwell.cli.options import File

app = typer.Typer(help="The entities that names are linked to.", no_args_is_help=True)


@app.command("import")
def import_(
    file: File,
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove the entities that the file lacks.")
    ] = False,
) -> None:
    """Add entities, and update those with the same id: id, name, aliases, types, description."""
    from filelock import FileLock

    from tagwell.cli.terminal import say
    from tagwell.config.home import Home
    from tagwell.readers.catalogs import read_entries
    from tagwell.services.bootstrap_models import ENTITY_MODELS, ensure_model
    from tagwell_models.entities.catalog import read_catalog, write_catalog

    home, entries = Home.open(), read_entries(file)
    with FileLock(home.catalog_file.with_suffix(".lock")):
        kept = [] if replace else read_catalog(home.catalog_file)
        merged = {entry.id: entry for entry in [*kept, *entries]}
        write_catalog(home.catalog_file, merged.values())
        # A running server moves to the new versions. One not built yet is built when first used.
        for name in filter(home.registry.live, ENTITY_MODELS):
            ensure_model(home, name)
    say(f"Imported {len(entries):,} entities. The catalogue has {len(merged):,}.")

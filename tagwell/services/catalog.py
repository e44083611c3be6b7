"""Imports entities into the catalogue that names are linked to."""

from typing import NamedTuple

from tagwell.config.home import CATALOG, Home
from tagwell.readers.catalogs import read_entries
from tagwell.services.bootstrap_models import ENTITY_MODELS, ensure_model
from tagwell_models.entities.catalog import read_catalog, write_catalog


class CatalogImport(NamedTuple):
    imported: int
    total: int


def import_catalog(home: Home, file: str, *, replace: bool) -> CatalogImport:
    """Add the file's entities, and update those with the same id. `replace` removes the others."""
    entries = read_entries(file)
    with home.store.lock("catalog.lock"):
        kept = [] if replace else read_catalog(home.catalog_file)
        merged = {entry.id: entry for entry in [*kept, *entries]}
        with home.store.writing(CATALOG) as path:
            write_catalog(path, merged.values())
        # A running server moves to the new versions. One not built yet is built when first used.
        for name in filter(home.registry.live, ENTITY_MODELS):
            ensure_model(home, name)
    return CatalogImport(imported=len(entries), total=len(merged))

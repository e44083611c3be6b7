"""Writes a taxonomy as YAML, JSON or CSV, each of which `read_taxonomy` reads back unchanged."""

import csv
from collections.abc import Iterator
from pathlib import Path

import msgspec
import yaml

from tagwell.writers.csv_rows import text_cell
from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy


def export_taxonomy(path: Path, taxonomy: Taxonomy) -> None:
    """Write the taxonomy in the format that the file's suffix names."""
    match path.suffix.lower():
        case ".json":
            path.write_bytes(taxonomy_json(taxonomy) + b"\n")
        case ".yaml" | ".yml":
            write_taxonomy(path, taxonomy)
        case ".csv":
            # With the byte order mark, Excel reads it as UTF-8.
            with path.open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows(_table(taxonomy))
        case _:
            raise TagwellError(f"{path} must end in .yaml, .json or .csv.")


def _table(taxonomy: Taxonomy) -> Iterator[list[str]]:
    """Yield a header and a row for each label, with a column for each language of translations."""
    fields = [field for field in Label.__struct_fields__ if field != "translations"]
    languages = sorted({language for label in taxonomy.labels for language in label.translations})
    yield [*fields, *(f"name ({language})" for language in languages)]
    for label in taxonomy.labels:
        values = [getattr(label, field) for field in fields]
        yield list(map(text_cell, [*values, *map(label.translations.get, languages)]))


def taxonomy_json(taxonomy: Taxonomy) -> bytes:
    return msgspec.json.format(msgspec.json.encode(taxonomy.labels))


def write_taxonomy(path: Path, taxonomy: Taxonomy) -> None:
    """Write the taxonomy as YAML. A reader finds the old file or the new one, never a part."""
    labels = msgspec.json.decode(msgspec.json.encode(taxonomy.labels))
    try:
        with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as out:
            yaml.dump(labels, out, _TaxonomyDumper, allow_unicode=True, sort_keys=False, width=100)
    except OSError as error:
        raise TagwellError(f"{path} can't be written: {error.strerror}.") from None


class _TaxonomyDumper(yaml.SafeDumper):
    """Puts each field of a label on a line, and all its aliases on one."""

    def represent_list(self, data: list[object]) -> yaml.SequenceNode:  # type: ignore[override]
        inline = all(isinstance(item, str) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=inline)


_TaxonomyDumper.add_representer(list, _TaxonomyDumper.represent_list)

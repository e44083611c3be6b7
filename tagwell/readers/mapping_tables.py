"""Finds the columns of a mapping table that has its owner's column names."""

from collections.abc import Collection, Sequence
from pathlib import Path

from tagwell.readers.rows import BadRow, Row, read_rows, split_list
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Taxonomy

MIN_SHARE_OF_LABELS = 0.5
"""A column holds the labels if this share of its cells do. The rest are reported as unknown."""
SAMPLE_SIZE = 500


def read_table(file: str | Path, expect: Collection[str]) -> list[Row | BadRow]:
    """Read all rows. If no header has an expected name, the first row is taken as the header."""
    try:
        return list(read_rows(file, expect))
    except TagwellError:
        if file == "-":
            raise
        # With any other cause, this raises the same error.
        return list(read_rows(file, ()))


def columns_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row.values))


def find_label_column(
    rows: Sequence[Row], taxonomy: Taxonomy | None, text_columns: Collection[str]
) -> str | None:
    """Return the column with the labels, or None if it is unclear.

    That is the one that names the taxonomy's labels most often. With no taxonomy, the table must
    have two columns, of which one repeats its values more than the other.
    """
    columns = columns_of(rows)
    choices = [column for column in columns if column not in text_columns]
    if taxonomy:
        shares = {column: share_of_labels(rows, column, taxonomy) for column in choices}
        # In a tie the later column wins, since a table maps from left to right.
        best = max(reversed(choices), key=shares.__getitem__, default=None)
        return best if best and len(columns) > 1 and shares[best] >= MIN_SHARE_OF_LABELS else None
    if len(columns) != 2:
        return None
    distinct = {column: len({str(row.values.get(column)) for row in rows}) for column in columns}
    fewer, more = sorted(columns, key=distinct.__getitem__)
    return fewer if fewer in choices and distinct[fewer] < distinct[more] else None


def find_text_column(
    rows: Sequence[Row], taxonomy: Taxonomy | None, label_columns: Collection[str]
) -> str | None:
    """Return the only column that holds no labels, or None if there are several."""
    others = [column for column in columns_of(rows) if column not in label_columns]
    if taxonomy and len(others) > 1:
        # A table often gives both a label's code and its name.
        others = [column for column in others if share_of_labels(rows, column, taxonomy) < 1]
    return others[0] if len(others) == 1 else None


def share_of_labels(rows: Sequence[Row], column: str, taxonomy: Taxonomy) -> float:
    """Return the share of a column's filled cells that hold nothing but the taxonomy's labels."""
    cells = [split_list(row.values.get(column), taxonomy.find) for row in rows[:SAMPLE_SIZE]]
    filled = list(filter(None, cells))
    return sum(all(map(taxonomy.find, items)) for items in filled) / max(1, len(filled))


def rename_column(rows: Sequence[Row], old: str, new: str) -> list[Row]:
    def renamed(column: str) -> str:
        return new if column == old else column

    return [
        Row(
            row.line,
            {renamed(column): value for column, value in row.values.items()},
            tuple(map(renamed, row.blank)),
        )
        for row in rows
    ]

"""Reads Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq

from tagwell.readers.cells import Cells, cell_text
from tagwell.readers.column_names import ColumnNames
from tagwell.readers.tables import Table
from tagwell_core.errors import TagwellError

BATCH_ROWS = 1024


def read_parquet(data: bytes, names: ColumnNames, name: str) -> Table:
    """Return the file as a table. Its rows are counted from 1."""
    with _reading(name):
        file = pq.ParquetFile(pa.BufferReader(data))
    header = Cells(0, file.schema_arrow.names)
    table = Table(name, header, _rows(file, name), names, file.metadata.num_rows)
    table.types = file.schema_arrow.types
    return table


def _rows(file: pq.ParquetFile, name: str) -> Iterator[Cells]:
    lines = count(1)
    with _reading(name):
        for batch in file.iter_batches(BATCH_ROWS):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield Cells(next(lines), list(map(cell_text, values)), list(values))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise TagwellError(
            f"{name} is a damaged or incomplete Parquet file ({error}). Copy or export it again."
        ) from None

"""Converts a caller's rows, texts and DataFrames to plain JSON values, and back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from tagwell.api.types import DataFrame, Rows
from tagwell_core.errors import TagwellError


def is_frame(rows: object) -> bool:
    return hasattr(rows, "itertuples")


def plain_rows(rows: Rows) -> list[dict[str, Any]]:
    """Return rows as JSON objects. NaN and pandas' other missing values become None."""
    listed = [rows] if isinstance(rows, Mapping) else list(rows)
    if not all(isinstance(row, Mapping) for row in listed):
        raise TagwellError("Give the rows as a list of dicts, or as a pandas DataFrame.")
    return [_plain({str(key): value for key, value in row.items()}) for row in listed]


def frame_rows(frame: DataFrame) -> list[dict[str, Any]]:
    """Return a DataFrame's rows as JSON objects. Of columns with one name, the first is read."""
    positions: dict[str, int] = {}
    for position, name in enumerate(frame.columns):
        positions.setdefault(str(name), position)
    return [
        _plain({name: row[position] for name, position in positions.items()})
        for row in frame.itertuples(index=False, name=None)
    ]


def with_columns(frame: DataFrame, columns: Mapping[str, Sequence[Any]]) -> Any:
    """Return a copy of a DataFrame with more columns, in the order of its rows."""
    # A confidence is a number even in a column where every row is empty.
    numbers = {
        name: [float("nan")] * len(values)
        for name, values in columns.items()
        if name.endswith("_confidence") and all(value is None for value in values)
    }
    return frame.assign(**{**columns, **numbers})


def plain_texts(texts: Iterable[str | None]) -> list[str]:
    """Return each text as a string, which is empty for a missing value."""
    if is_frame(texts):
        raise TagwellError("Give one column of the DataFrame, such as frame['Job Title'].")
    values = _plain([texts] if isinstance(texts, str) else list(texts))
    if any(isinstance(value, dict | list) for value in values):
        raise TagwellError("Give a list of texts. For whole records, use enrich.")
    return ["" if value is None else str(value) for value in values]


def _plain(value: Any) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_encode_other))
    except (TypeError, ValueError, RecursionError) as error:
        raise TagwellError(f"A value can't be written as JSON: {error}") from None


def _encode_other(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    # NumPy's arrays and scalars have `tolist`.
    return value.tolist() if hasattr(value, "tolist") else str(value)

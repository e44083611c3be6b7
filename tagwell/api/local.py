"""The functions of the Python API, which run the models in this process."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, overload

from tagwell.api.types import Event, Frame, Prediction, Rows


@overload
def enrich(
    stream: str,
    rows: Frame,
    *,
    map: Mapping[str, str] | None = None,
    id_source: str | None = None,
    home: str | PathLike[str] | None = None,
) -> Frame: ...


@overload
def enrich(
    stream: str,
    rows: Rows,
    *,
    map: Mapping[str, str] | None = None,
    id_source: str | None = None,
    home: str | PathLike[str] | None = None,
) -> list[Event]: ...


def enrich(
    stream: str,
    rows: Any,
    *,
    map: Mapping[str, str] | None = None,
    id_source: str | None = None,
    home: str | PathLike[str] | None = None,
) -> Any:
    """Tag rows as `tagwell enrich` does. It needs no services, and works inside an event loop.

    Args:
        stream: An input stream, such as `registrations`, `companies` or `pages`.
        rows: Dicts, or a pandas DataFrame. The usual column names of exports are recognised.
        map: The column to read for a field, such as `{"job_title": "Your role"}`.
        id_source: The system that the ids are from.
        home: The home folder. By default it is `$TAGWELL_HOME`, or else `./.tagwell`.

    Returns:
        For dicts, each row's event, or `{"error": …, "row": …}` if the row is bad.
        For a DataFrame, a copy with the `tagwell_` columns added.
    """
    from tagwell.api import values
    from tagwell.api.session import SESSION
    from tagwell.readers.column_names import MappedFile

    source = MappedFile.of("The rows", map, id_source)
    if values.is_frame(rows):
        added = SESSION.added_columns(home, stream, values.frame_rows(rows), source)
        return values.with_columns(rows, added)
    return SESSION.events(home, stream, values.plain_rows(rows), source)


def predict(
    task: str, texts: Iterable[str | None], *, home: str | PathLike[str] | None = None
) -> list[Prediction]:
    """Return a task's answer for each text, as `tagwell predict` does. Nothing is stored.

    Args:
        task: A task's name, such as `job_title` or `topics`.
        texts: The texts, such as a list or a pandas Series. A missing one counts as empty.
        home: The home folder. By default it is `$TAGWELL_HOME`, or else `./.tagwell`.
    """
    from tagwell.api.session import SESSION
    from tagwell.api.values import plain_texts

    return SESSION.predictions(home, task, plain_texts(texts))

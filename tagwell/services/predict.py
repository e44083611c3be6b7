"""Runs one task's live model over the rows of a file."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

import msgspec
from more_itertools import chunked

from tagwell.config.home import Home
from tagwell.readers.records import task_columns, task_text
from tagwell.readers.rows import BadRow, Row, read_rows
from tagwell.reporting import Reporter, printable
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell_models.interface import ModelClient
from tagwell_models.results import Failure, Prediction
from tagwell_models.tasks import Task
from tagwell_streams.stages.tagging.inference import abstention

BATCH_ROWS = 128


def predict_file(
    home: Home, name: str, file: str, reporter: Reporter
) -> AsyncIterator[dict[str, Any]]:
    """Yield the answer for each row of a file, as `predict_rows` does."""
    rows = reporter.counting(read_rows(file, task_columns(home.task(name), file)), "rows")
    return predict_rows(home, name, rows, OnDemandModels(home), reporter)


async def predict_rows(
    home: Home, name: str, given: Iterable[Row | BadRow], models: ModelClient, reporter: Reporter
) -> AsyncIterator[dict[str, Any]]:
    """Yield each row's tag with its `candidates`. A bad row abstains, and has an `error` too."""
    task = home.task(name)
    for rows in chunked(given, BATCH_ROWS):
        model = await models.live(name)
        texts = [_input_text(task, row) for row in rows]
        results = iter(await models.infer(model, [text for text in texts if isinstance(text, str)]))
        for row, text in zip(rows, texts, strict=True):
            result = next(results) if isinstance(text, str) else text
            if isinstance(result, Prediction):
                yield msgspec.to_builtins(result.tag) | {"candidates": result.candidates}
            elif isinstance(result, Failure):
                reporter.notice(f"line {row.line}: {printable(result.error)}")
                tag = msgspec.to_builtins(
                    abstention(model, "unsure" if isinstance(text, str) else "empty")
                )
                yield tag | {"candidates": [], "error": result.error}


def _input_text(task: Task, row: Row | BadRow) -> str | Failure:
    if isinstance(row, BadRow):
        return Failure(row.cause)
    text = task_text(task, row)
    if text is None:
        wanted = ", ".join(f"`{field}`" for field in dict.fromkeys(["text", *task.fields]))
        return Failure(f"missing field: the row needs one of {wanted}")
    return text

"""Runs one task's live model over the rows of a file."""

import msgspec
from more_itertools import chunked

from tagwell.cli.terminal import counting, emit, printable, say
from tagwell.config.home import Home
from tagwell.readers.records import task_text
from tagwell.readers.rows import BadRow, Row, read_rows
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell_models.results import Failure, Prediction
from tagwell_models.tasks import Task
from tagwell_streams.stages.tagging.inference import abstention

BATCH_ROWS = 128


async def predict_file(home: Home, name: str, file: str) -> bool:
    """Print a line for each row, a bad one too. Returns whether every row was good."""
    task, models, all_good = home.task(name), OnDemandModels(home), True
    columns = ["text", *task.fields, *(["html"] if task.stream == "pages" else [])]
    for rows in chunked(counting(read_rows(file, columns), "rows"), BATCH_ROWS):
        card = await models.live(name)
        texts = [_text(task, row) for row in rows]
        results = iter(await models.infer(card, [text for text in texts if isinstance(text, str)]))
        for row, text in zip(rows, texts, strict=True):
            result = next(results) if isinstance(text, str) else text
            if isinstance(result, Prediction):
                line = msgspec.to_builtins(result.tag) | {"candidates": result.candidates}
            elif isinstance(result, Failure):
                say(f"line {row.line}: {printable(result.error)}")
                all_good = False
                line = msgspec.to_builtins(abstention(card))
                line |= {"candidates": [], "error": result.error}
            emit(msgspec.json.encode(line))
    return all_good


def _text(task: Task, row: Row | BadRow) -> str | Failure:
    if isinstance(row, BadRow):
        return Failure(row.cause)
    if (text := task_text(task, row)) is None:
        wanted = ", ".join(f"`{field}`" for field in dict.fromkeys(["text", *task.fields]))
        return Failure(f"missing field: the row needs one of {wanted}")
    return text

"""Rows of a file as the records that producers send, and as the text that a task reads."""

from collections.abc import Iterator
from typing import Any

from models.tasks import Task
from models.text import tidy
from streams.intake.inputs import SHAPES
from tagwell.files.rows import BadRow, Row, read_rows, split_list

LIST_FIELDS = {"companies": "tags", "labels": "labels"}
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_records(stream: str, file: str) -> Iterator[Row | BadRow]:
    for row in read_rows(file, SHAPES[stream].__struct_fields__):
        yield row if isinstance(row, BadRow) else Row(row.line, as_record(stream, row))


def as_record(stream: str | None, row: Row) -> dict[str, Any]:
    """A table's cells are all text, so lists and flags are given their type here."""
    record = dict(row.values)
    if (field := LIST_FIELDS.get(stream or "")) and isinstance(record.get(field), str):
        record[field] = split_list(record[field])
    if isinstance(flag := record.get("deleted"), str):
        record["deleted"] = TRUTH.get(flag.lower(), flag)
    if stream == "pages" and {"html", "text"} & set(row.blank):
        record.setdefault("text", "")
    return record


def task_text(task: Task, row: Row) -> str | None:
    """The row's `text`, or its fields in the task's template. None if it has neither."""
    record = as_record(task.stream, row)
    if task.stream == "pages" and isinstance(record.get("html"), str) and not record.get("text"):
        from streams.intake.main_text import extract_article

        article = extract_article(record["html"])
        record |= {"text": article.text, "title": record.get("title") or article.title}
    if "text" not in task.fields and record.get("text") is not None:
        return tidy(str(record["text"]))
    text = task.render(record)
    named = {"text", *task.fields}
    return "" if text is None and named & {*row.blank, *record} else text

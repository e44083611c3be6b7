"""Rows of a file as the records that producers send, and as the text that a task reads."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from tagwell.readers.cells import TRUTH
from tagwell.readers.rows import BadRow, Row, read_rows, split_list
from tagwell_core.text import tidy
from tagwell_models.tasks import Task
from tagwell_streams.intake.contacts import is_contact_field
from tagwell_streams.intake.inputs import SHAPES, Invalid

log = logging.getLogger(__name__)

MAX_NAMED = 20
LIST_FIELDS = {"companies": "tags", "labels": "labels"}


def read_records(stream: str, file: str, listed: Sequence[str] = ()) -> Iterator[Row | BadRow]:
    """`listed` is the fields that the settings add to the stream's own."""
    built_in = SHAPES[stream].__struct_fields__
    # Of two names that match one column, the last one gets it.
    known = [*listed, *built_in]
    named: set[str] = set()
    for row in read_rows(file, known):
        if isinstance(row, BadRow):
            yield row
            continue
        # A column such as "Company Name" would otherwise go untagged without a word.
        if stream != "companies" and len(named) < MAX_NAMED:
            unknown = [x for x in [*row.values, *row.blank] if x not in known and x not in named]
            if stream == "registrations":
                unknown = [x for x in unknown if not is_contact_field(x)]
            if unknown:
                log.warning(
                    "Not tagged or kept: %s. The fields of %s are %s.",
                    ", ".join(repr(name[:40]) for name in unknown[:MAX_NAMED]),
                    stream,
                    ", ".join([*built_in, *listed]),
                )
                named.update(unknown)
        yield Row(row.line, as_record(stream, row))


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


def with_main_text(page: dict[str, Any]) -> dict[str, Any]:
    if page.get("text") or not isinstance(page.get("html"), str):
        return page
    from tagwell_streams.intake.main_text import extract_article

    try:
        article = extract_article(page["html"])
    except Invalid as cause:
        log.warning("The page %r is read as empty: %s.", str(page.get("url"))[:200], cause)
        return page | {"text": ""}
    return page | {"text": article.text, "title": page.get("title") or article.title}


def task_text(task: Task, row: Row) -> str | None:
    """The task's template, unless the row lacks one of its fields and has a `text` instead."""
    record = as_record(task.stream, row)
    if task.stream == "pages":
        record = with_main_text(record)
    lacks_field = not {*record, *row.blank} >= set(task.fields)
    if "text" not in task.fields and lacks_field and record.get("text") is not None:
        return tidy(str(record["text"]))
    text = task.render(record)
    named = {"text", *task.fields}
    return "" if text is None and named & {*row.blank, *record} else text

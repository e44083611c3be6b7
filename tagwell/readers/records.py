"""Turns a file's rows into the records that producers send, and into the text that a task reads."""

import logging
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any

from tagwell.readers.cells import BOOLEANS, WHOLE_NUMBER
from tagwell.readers.column_names import ColumnNames, MappedFile
from tagwell.readers.rows import BadRow, Row, read_rows, split_list
from tagwell_core.text import tidy
from tagwell_models.tasks import Task
from tagwell_streams.intake.consent import is_consent_field, is_yes_or_no
from tagwell_streams.intake.email_addresses import is_contact_field
from tagwell_streams.intake.field_names import MAX_NAME_LENGTH, plain_name
from tagwell_streams.intake.inputs import INPUT_TYPES, Invalid
from tagwell_streams.intake.markup import plain_text

logger = logging.getLogger(__name__)

MAX_REPORTED_COLUMNS = 20
FORM_STREAMS = ("registrations", "interactions")
"""The streams whose rows may have a person's address and contact fields."""
PERSON_FIELDS = ("email", "user_id", "consent", "marketing_consent", "analytics_consent")
LIST_FIELDS = {"companies": "tags", "labels": "labels"}


def stream_columns(
    stream: str,
    file: str,
    listed: Sequence[str] = (),
    contact_fields: Sequence[str] = (),
    *,
    for_events: bool = True,
) -> ColumnNames:
    """Return the names by which a table's columns are found as the fields of a stream.

    More is guessed if the rows only get columns added, and do not become events.
    """
    fields = [*listed, *INPUT_TYPES[stream].__struct_fields__]
    optional = [*PERSON_FIELDS, *contact_fields] if stream in FORM_STREAMS else []
    if stream == "companies":
        # Account matching reads these.
        optional = ["parent_id", "aliases", "industry"]
    never_guessed = []
    if stream != "interactions" or not for_events:
        # An ambiguous date would block the row. Only an interaction is misleading with no time.
        never_guessed.append("at")
    if stream == "registrations" and for_events:
        # A message is published, and "Notes" may be a sales team's private ones.
        never_guessed.append("message")
        # A row replaces any other with its id, and two shows may both have an attendee 1001.
        if not (isinstance(file, MappedFile) and file.id_source):
            never_guessed.append("id")
    contact_names = set(map(plain_name, contact_fields))
    return ColumnNames(
        fields,
        file,
        stream=stream,
        optional=optional,
        never_guessed=never_guessed,
        keeps_heading=lambda heading: stream == "companies" or plain_name(heading) in contact_names,
    )


def task_columns(task: Task, file: str, others: Sequence[str] = ()) -> ColumnNames:
    """Return the names by which a table's columns are found as the text that a task reads."""
    fields = ["text", *task.fields, *others, *(["html"] if task.stream == "pages" else [])]
    # A `text` column stands for the whole template, so no other column is guessed beside it.
    stand_in = None if "text" in task.fields else "text"
    return ColumnNames(fields, file, stream=task.stream, usual_unless=stand_in)


def read_records(
    stream: str, file: str, listed: Sequence[str] = (), contact_fields: Sequence[str] = ()
) -> Iterator[Row | BadRow]:
    """Yield the rows as records of a stream. `listed` is the fields that the settings add."""
    built_in = INPUT_TYPES[stream].__struct_fields__
    known = {*built_in, *listed}
    contact_names = set(map(plain_name, contact_fields))

    @lru_cache(maxsize=1024)
    def is_read(name: str) -> bool:
        if name in known:
            return True
        if stream not in FORM_STREAMS:
            return stream == "page-views" and is_consent_field(name, has_questions=False)
        return is_contact_field(name) or plain_name(name) in contact_names or is_consent_field(name)

    reported: set[str] = set()
    reported_answers: set[str] = set()
    reported_point = False
    for row in read_rows(file, stream_columns(stream, file, listed, contact_fields)):
        if isinstance(row, BadRow):
            yield row
            continue
        # A column such as "Employer's name" would otherwise go untagged without a word.
        if stream != "companies" and len(reported) < MAX_REPORTED_COLUMNS:
            columns = [*row.values, *row.blank]
            unknown = [name for name in columns if not is_read(name) and name not in reported]
            if unknown:
                logger.warning(
                    "Not tagged or kept: %s. The fields of %s are %s.",
                    ", ".join(repr(name[:40]) for name in unknown[:MAX_REPORTED_COLUMNS]),
                    stream,
                    ", ".join([*built_in, *listed]),
                )
                reported.update(unknown)
        if stream in FORM_STREAMS and len(reported_answers) < MAX_REPORTED_COLUMNS:
            answers = list(_unread_answers(row, known | reported_answers))
            for name in answers[:MAX_REPORTED_COLUMNS]:
                logger.warning(
                    "The column %r has a yes or a no that is not read. If it is consent to "
                    "marketing, add --map marketing_consent=COLUMN, or its refusals are ignored.",
                    name[:MAX_NAME_LENGTH],
                )
            reported_answers.update(answers)
        # Ids are never rewritten: records that were sent before are stored under this spelling.
        with_point = WHOLE_NUMBER.fullmatch(str(row.values.get("id")))
        if with_point and not reported_point:
            logger.warning(
                "line %d: the id %s is not the same record as %s. A spreadsheet or pandas adds the "
                "point to a column of numbers with an empty cell: export the column as text.",
                row.line,
                with_point[0],
                with_point[1],
            )
            reported_point = True
        yield Row(row.line, as_record(stream, row))


def _unread_answers(row: Row, skipped: Collection[str]) -> Iterator[str]:
    """Yield the columns with a yes or no in words that are neither skipped nor consent."""
    for name, value in row.values.items():
        is_word = isinstance(value, str) and not value[:1].isdigit()
        if name not in skipped and is_word and not is_consent_field(name) and is_yes_or_no(value):
            yield name


def as_record(stream: str | None, row: Row) -> dict[str, Any]:
    """Return a row as a record. A table's cells are all text, so lists and flags are converted."""
    record = dict(row.values)
    field = LIST_FIELDS.get(stream or "")
    if field and isinstance(record.get(field), str):
        record[field] = split_list(record[field])
    flag = record.get("deleted")
    if isinstance(flag, str):
        record["deleted"] = BOOLEANS.get(flag.lower(), flag)
    if stream == "pages" and {"html", "text"} & set(row.blank):
        record.setdefault("text", "")
    return record


def with_main_text(page: dict[str, Any]) -> dict[str, Any]:
    """Return the page with a plain `title` and `text`, from its `html` if it has no text."""
    given = {field: page[field] for field in ("title", "text") if isinstance(page.get(field), str)}
    page = page | {field: plain_text(value) for field, value in given.items()}
    if page.get("text") or not isinstance(page.get("html"), str):
        return page
    from tagwell_streams.intake.main_text import extract_article

    try:
        article = extract_article(page["html"])
    except Invalid as cause:
        logger.warning("The page %r is read as empty: %s.", str(page.get("url"))[:200], cause)
        return page | {"text": ""}
    title = page.get("title") or (article.title and plain_text(article.title))
    return page | {"text": article.text, "title": title}


def task_text(task: Task, row: Row) -> str | None:
    """Return the text that the task reads, or None if the row has none of its fields.

    That is the filled template, unless the row lacks one of its fields and has a `text` instead.
    """
    record = as_record(task.stream, row)
    if record.get("turns") is not None or "turns" in row.blank:
        field = next((name for name in ("turns", "message") if name in task.fields), "text")
        record[field] = record.get(field) or record.get("turns") or ""
    if task.stream == "pages":
        record = with_main_text(record)
    lacks_field = not {*record, *row.blank} >= set(task.fields)
    if "text" not in task.fields and lacks_field and record.get("text") is not None:
        return tidy(str(record["text"]))
    text = task.render(record)
    has_blank_field = {"text", *task.fields} & {*row.blank, *record}
    return "" if text is None and has_blank_field else text

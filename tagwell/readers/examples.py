"""Reads a file of labelled rows as training examples, for `train` and `eval`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from tagwell.readers.cells import WHOLE_NUMBER, unescape_formulas
from tagwell.readers.fields import Problem, raise_for_problems
from tagwell.readers.mapping_tables import (
    columns_of,
    find_label_column,
    find_text_column,
    read_table,
    rename_column,
)
from tagwell.readers.records import task_text
from tagwell.readers.rows import BadRow, Row, split_list
from tagwell.readers.sources import name_of
from tagwell.reporting import Reporter, printable
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_models.tasks import CONTEXT_FIELDS, Task
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import MAX_LISTED_LINES, Example, format_lines

LABEL_COLUMNS = ("label", "labels")
SUMMARY_FIELDS = ("one_liner", "tagline", "headline", "summary")
LAYOUTS = (
    ({"text"}, ("title", "text")),
    ({"description", "tags"}, ("name", "title", *SUMMARY_FIELDS, "tags", "description")),
    (None, ("job_title", "company", "country", "attendee_type", "message")),
    (None, ("name", "title")),
)
"""The columns that mark a kind of record (else any of its fields), and the fields to read."""
TEXT_COLUMNS = [field for _, fields in LAYOUTS for field in fields]


def read_labelled(
    file: str, task: Task, taxonomy: Taxonomy | None, reporter: Reporter
) -> list[Row]:
    """Read every row, or raise an error for the bad ones.

    Where a mapping table has its own names for the value and the label, they are renamed.
    """
    text_columns = [*TEXT_COLUMNS, *task.fields]
    found = read_table(file, [*text_columns, *LABEL_COLUMNS])
    raise_for_problems(file, [([row.line], row.cause) for row in found if isinstance(row, BadRow)])
    rows = [row for row in map(unescape_formulas, found) if isinstance(row, Row)]

    if not any(row.values.get(column) is not None for row in rows for column in LABEL_COLUMNS):
        if any(column in {*row.values, *row.blank} for row in rows for column in LABEL_COLUMNS):
            raise TagwellError(f"{name_of(file)} has no row with a `label`: that column is empty.")
        label_column = find_label_column(rows, taxonomy, [*text_columns, "turns"])
        if label_column is None:
            columns = printable(", ".join(columns_of(rows[:100])))
            advice = f" Its columns are {columns}: rename the one with the labels." if rows else ""
            raise TagwellError(f"{name_of(file)} has no row with a `label` or `labels`.{advice}")
        reporter.notice(printable(f"The labels are read from the column {label_column}."))
        rows = rename_column(rows, label_column, "label")
    if not set(columns_of(rows)) & {*text_columns, "html", "turns"}:
        text_column = find_text_column(rows, taxonomy, LABEL_COLUMNS)
        if text_column:
            reporter.notice(printable(f"The texts are read from the column {text_column}."))
            fields = set(task.fields) - CONTEXT_FIELDS
            rows = rename_column(rows, text_column, fields.pop() if len(fields) == 1 else "text")
    return rows


def template_for(rows: Iterable[Row]) -> str:
    """Return a template of the fields that Tagwell knows. Another column might leak the label."""
    columns = {column for row in rows for column in row.values}
    if "turns" in columns and "message" not in columns:
        columns.add("text")
    for markers, fields in LAYOUTS:
        if columns & set(markers or fields):
            return "\n".join(f"{{{field}}}" for field in fields if field in columns)
    found = printable(", ".join(sorted(columns)))
    raise TagwellError(
        f"No column holds the text to learn from. The columns are {found}. "
        "Call one `text`, or name it: --template '{column}'."
    )


def looks_multi_label(rows: Sequence[Row]) -> bool:
    if any(row.values.get("label") is not None for row in rows):
        return False
    return any(len(split_list(row.values.get("labels"))) > 1 for row in rows)


def taxonomy_from(rows: Iterable[Row], multi_label: bool) -> Taxonomy:
    """Return a flat taxonomy of the rows' labels, each in its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for written in _written_labels(row, multi_label, taxonomy=None) or ():
            spellings[fold(_without_point(written))][written] += 1
    ids = sorted(counts.most_common(1)[0][0] for counts in spellings.values())
    if not any("." in _without_point(label_id) for label_id in ids):
        ids = list(map(_without_point, ids))
    return Taxonomy(Label(label_id, label_id.replace("_", " ")) for label_id in ids)


def as_examples(
    file: str, rows: Sequence[Row], task: Task, taxonomy: Taxonomy, reporter: Reporter
) -> list[Example]:
    """Turn rows into examples, and report those with no label or no text.

    A label that is not in the taxonomy is an error.
    """
    examples = []
    unlabelled = []
    empty = []
    unknown = defaultdict(list)
    for row in rows:
        written = _written_labels(row, task.multi_label, taxonomy)
        if written is None:
            unlabelled.append(row.line)
            continue
        found = {spelling: _find_label(taxonomy, spelling) for spelling in written}
        for spelling, label in found.items():
            if label is None:
                unknown[spelling].append(row.line)
        text = task_text(task, row)
        if text:
            labels = sorted({label.id for label in found.values() if label})
            examples.append(Example(text, tuple(labels), (row.line,)))
        else:
            empty.append(row.line)
    problems = [
        _unknown_label_problem(spelling, lines, taxonomy, suggest=index < MAX_LISTED_LINES)
        for index, (spelling, lines) in enumerate(unknown.items())
    ]
    raise_for_problems(file, problems)
    if not examples:
        wanted = ", ".join(f"`{field}`" for field in dict.fromkeys(["text", *task.fields]))
        raise TagwellError(f"No labelled row of {name_of(file)} has any of {wanted}.")
    columns = {column for row in rows for column in row.values}
    absent = [field for field in task.fields if field not in columns]
    if absent and not columns & {"text", "html", "turns"}:
        reporter.notice(f"No row has {', '.join(map(repr, absent))}, which the template names.")
    for lines, lack in ((unlabelled, "label"), (empty, "text")):
        if lines:
            reporter.notice(f"Left out for having no {lack}: {format_lines(lines)}.")
    return examples


def _without_point(spelling: str) -> str:
    match = WHOLE_NUMBER.fullmatch(spelling)
    return match[1] if match else spelling


def _find_label(taxonomy: Taxonomy, spelling: str) -> Label | None:
    """Find a label as it is spelt or, if it is a whole number, with or without a point."""
    plain = _without_point(spelling)
    return taxonomy.find(spelling) or taxonomy.find(plain) or taxonomy.find(f"{plain}.0")


def _written_labels(row: Row, multi_label: bool, taxonomy: Taxonomy | None) -> list[str] | None:
    """Return the row's labels as they are spelt, or None if it is unlabelled.

    `[]` says that no label applies.
    """
    one = row.values.get("label")
    several = row.values.get("labels")
    known = taxonomy.find if taxonomy else None
    value = several if one is None or (multi_label and several is not None) else one
    if value in ([], "[]"):
        return []
    if multi_label:
        return split_list(value, known) or None
    return split_list(one if isinstance(one, list) else [one]) or split_list(several, known) or None


def _unknown_label_problem(
    spelling: str, lines: list[int], taxonomy: Taxonomy, *, suggest: bool
) -> Problem:
    """Say why a spelling matches no label. `suggest` looks for a close one, which is slow."""
    folded = fold(spelling)
    retired = (label for label in taxonomy.labels if label.retired)
    if any(folded in (fold(label.id), fold(label.name)) for label in retired):
        return lines, f"The label {spelling!r} is retired. Give these rows another, or none."
    same = [label.id for label in taxonomy if fold(label.name) == folded]
    if len(same) > 1:
        return lines, f"Several labels are named {spelling!r}. Use an id: {', '.join(same)}."
    choices = (text for label in taxonomy for text in (label.id, label.name))
    close = get_close_matches(spelling[:100], choices, n=1) if suggest else []
    advice = f"Did you mean {close[0]!r}?" if close else "Correct it, or add it to the taxonomy."
    return lines, f"The label {spelling[:100]!r} is not in the taxonomy. {advice}"

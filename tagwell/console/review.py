"""What a reviewer needs: the tasks, their labels, and the values that they are unsure of."""

import msgspec

from tagwell.audience.reader import Reader, Rows


class TaskSummary(msgspec.Struct, frozen=True):
    name: str
    stream: str | None
    multi_label: bool
    unsure: int


class Choice(msgspec.Struct, frozen=True):
    id: str
    name: str
    parent: str | None


class Unsure(msgspec.Struct, frozen=True):
    """Correct it by `key` if it has one, and else by `text`."""

    text: str
    key: str | None
    records: int


def tasks(reader: Reader) -> Rows[TaskSummary]:
    """The tasks, each with how many distinct values it is unsure of."""
    counts, all_tasks = (
        dict(reader.store.all("SELECT * FROM doubt_counts")),
        reader.home.settings.tasks,
    )
    return Rows.of(
        [TaskSummary(n, x.stream, x.multi_label, counts.get(n, 0)) for n, x in all_tasks.items()]
    )


def taxonomy(reader: Reader, task: str) -> Rows[Choice]:
    """A task's labels that are in use."""
    return Rows.of([Choice(x.id, x.name, x.parent) for x in reader.taxonomy(task)])


def unsure(reader: Reader, task: str) -> Rows[Unsure]:
    """The values on which a task abstained or gave a parent, those with the most records first."""
    reader.home.task(task)
    query = (
        "SELECT text, key, records FROM doubts WHERE task=? "
        "ORDER BY records DESC, id DESC LIMIT ? OFFSET ?"
    )
    return Rows(
        reader.store.one("SELECT doubts FROM doubt_counts WHERE task=?", task) or 0,
        lambda start, stop: [
            Unsure(*x) for x in reader.store.all(query, task, stop - start, start)
        ],
    )

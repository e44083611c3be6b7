"""Adds, lists and removes tasks, and keeps each one's model in step with its taxonomy file."""

from dataclasses import dataclass

import msgspec

from tagwell.config import task_sync
from tagwell.config.home import Home
from tagwell.config.settings import check_task_name
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import ensure_models, ensure_zero_shot
from tagwell.services.promote import PromotionCause, promote
from tagwell.services.taxonomy.edit import check_ids, current_taxonomy, relabel_trained
from tagwell_core.errors import TagwellError
from tagwell_core.plurals import counted
from tagwell_models.tasks import Task
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.intake.stage import listed_fields

DEFAULT_TEMPLATES = {
    "pages": "{title}\n{text}",
    "companies": "{name}\n{industry}\n{tags}\n{description}",
}
"""A task on registrations reads the field that has its name."""
SHOWN_LABELS = 3


@dataclass(frozen=True)
class TaskChanges:
    """What `tasks add` was given. None leaves a setting as it is, or at its default."""

    taxonomy: str | None = None
    stream: str | None = None
    template: str | None = None
    multi_label: bool | None = None
    precision: float | None = None


class TaskSummary(msgspec.Struct, frozen=True):
    """A task, with its live model and the number of its labels in use."""

    name: str
    stream: str | None
    template: str
    multi_label: bool
    precision: float
    taxonomy: str
    labels: int
    model: str | None


def list_tasks(home: Home) -> list[TaskSummary]:
    return [_summary(home, name) for name in home.settings.tasks]


def add_task(home: Home, name: str, options: TaskChanges, reporter: Reporter) -> TaskSummary:
    """Make a task live, or change one. Nothing is stored unless its model can be built."""
    check_task_name(name)
    with task_sync.training_lock(home, name):
        before = home.settings.tasks.get(name)
        taxonomy = _taxonomy(home, name, options.taxonomy)
        task = _with_options(before or Task(_free_path(home, name, taxonomy)), name, options)
        if before is None:
            check_ids(home, name, taxonomy)
        with_task = home.with_tasks({**home.settings.tasks, name: task})
        reporter.notice(f"Building {name} from {_describe_labels(taxonomy)}.")
        live = ensure_zero_shot(with_task, name, taxonomy)
        if before is None:
            home.write_taxonomy(task, taxonomy)
        task_sync.save_task(home, name, task)
        if live.data_hash:
            _relabel_if_edited(Home.open(home.path), name, reporter)
    # Workers drop the new task's fields from the rows that reach them before it does.
    home.store.wait_until_seen()
    _report_new_fields(home, with_task, task, reporter)
    return _summary(with_task, name)


def remove_task(home: Home, name: str) -> None:
    """Switch a task off. Its taxonomy, models and corrections stay, in case it is added again."""
    home.task(name)
    with task_sync.training_lock(home, name):
        task_sync.save_task(home, name, None)


def follow_files(home: Home, name: str, reporter: Reporter) -> None:
    """Make a model live that answers in the task's taxonomy as its file has it now."""
    with task_sync.training_lock(home, name):
        check_ids(home, name, home.taxonomy(name))
        ensure_models(home, [name])
        _relabel_if_edited(home, name, reporter)


def _relabel_if_edited(home: Home, name: str, reporter: Reporter) -> None:
    """Copy a trained version under the edited taxonomy. The user's file is left as it is."""
    live = home.registry.live(name)
    if live is None or not live.data_hash:
        return
    edited = current_taxonomy(home, name)
    if edited.version != live.taxonomy:
        promote(home, relabel_trained(home, live, edited), PromotionCause("edit"), reporter)


def _taxonomy(home: Home, name: str, file: str | None) -> Taxonomy:
    """Return the taxonomy of a new task, or that of an existing one if the file agrees with it."""
    if name not in home.settings.tasks:
        if file is None:
            raise TagwellError(
                f"A new task needs its labels: tagwell tasks add {name} --taxonomy FILE"
            )
        return read_taxonomy(file)
    own = home.taxonomy(name)
    if file and edits.keep_ids(read_taxonomy(file), own).version != own.version:
        raise TagwellError(
            f"There is a task {name} already, with other labels. Choose another name, or replace "
            f"its labels: tagwell taxonomy import FILE --task {name}"
        )
    return own


def _describe_labels(taxonomy: Taxonomy) -> str:
    """Count the labels and name the first few, so that a misread column shows at once."""
    names = [repr(label.name) for label in taxonomy]
    shown = ", ".join(names[:SHOWN_LABELS])
    return f"{counted(len(names), 'label')}, such as {shown}"


def _free_path(home: Home, name: str, taxonomy: Taxonomy) -> str:
    """Return where to keep a new task's taxonomy, so that no file is overwritten."""
    path = f"taxonomies/{name}.yaml"
    is_taken = home.store.modified_at(path) is not None or (home.path / path).exists()
    return f"taxonomies/{name}-{taxonomy.version}.yaml" if is_taken else path


def _with_options(task: Task, name: str, options: TaskChanges) -> Task:
    template = options.template and options.template.replace("\\n", "\n")
    if not template and options.stream and not task.stream and task.fields == ["text"]:
        template = DEFAULT_TEMPLATES.get(options.stream, f"{{{name}}}")
    given = {
        "stream": options.stream,
        "template": template,
        "multi_label": options.multi_label,
        "precision": options.precision,
    }
    fields = msgspec.to_builtins(task) | {key: x for key, x in given.items() if x is not None}
    try:
        changed = msgspec.convert(fields, Task)
    except msgspec.ValidationError:
        raise TagwellError("The stream must be pages, companies or registrations.") from None
    if not changed.fields:
        raise TagwellError("The template must name fields in braces: --template '{job_title}'.")
    return changed


def _report_new_fields(before: Home, after: Home, task: Task, reporter: Reporter) -> None:
    """Say which fields stored records lack. Intake drops those that no task reads."""
    if task.stream not in ("pages", "registrations"):
        return
    kept, wanted = (
        listed_fields(task.stream, home.settings.tasks, home.settings.streams)
        for home in (before, after)
    )
    for field in wanted:
        if field not in kept:
            reporter.notice(
                f"The field `{field}` is kept from now on. "
                f"To tag earlier {task.stream} by it, send them again."
            )


def _summary(home: Home, name: str) -> TaskSummary:
    task = home.task(name)
    live = home.registry.live(name)
    return TaskSummary(
        name=name,
        stream=task.stream,
        template=task.template,
        multi_label=task.multi_label,
        precision=task.precision,
        taxonomy=task.taxonomy,
        labels=len(list(home.taxonomy(name))),
        model=live.card.model if live else None,
    )

"""Turns a message on `labels` into a correction."""

from collections.abc import Mapping

import msgspec

from tagwell_core.text import text_digest, tidy
from tagwell_models.interface import ModelClient
from tagwell_models.results import ScoredLabel
from tagwell_models.tasks import Task
from tagwell_streams.intake.fields import Fields, order_of, page_key, record_key
from tagwell_streams.intake.inputs import Invalid, LabelInput, convert
from tagwell_streams.intake.parser_process import MAX_TEXT
from tagwell_streams.log import Message, Output, Route
from tagwell_streams.messages import Correction, CorrectRecord, CorrectText
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages.tagging.corrections import training_example


class LabelIntake:
    """Checks labels against their task's live taxonomy."""

    def __init__(
        self, tasks: Mapping[str, Task], settings: StreamSettings, models: ModelClient
    ) -> None:
        self._tasks = tasks
        self._settings = settings
        self._models = models

    async def accept(self, fields: Fields, message: Message) -> list[Output]:
        """Turn a label into a correction of one record, or of every record with its text."""
        label = convert(fields, LabelInput)
        task = self._tasks.get(label.task)
        if task is None:
            raise Invalid(f"unknown task {label.task[:80]!r}: not one of {', '.join(self._tasks)}")
        correction = Correction(order_of(None, message), await self._resolve_labels(label, task))
        if label.key is not None:
            if task.stream is None:
                raise Invalid(f"task {label.task!r} has no stream, so it needs `text`, not `key`")
            if task.stream == "pages":
                key = page_key(str(label.key), self._settings.ignored_url_parameters)
            else:
                key = record_key(label.key, label.id_source)
            return [CorrectRecord(key, label.task, correction).to(task.stream)]
        text = tidy(label.text or "")
        if not text:
            raise Invalid("missing field: a label needs `text` or `key`")
        if len(text) > 2 * MAX_TEXT:
            raise Invalid(f"too large: the limit of `text` is {2 * MAX_TEXT:,} characters")
        outputs = [training_example(label.task, None, text, correction)]
        if task.stream:
            everywhere = CorrectText(text_digest(text), label.task, correction)
            outputs.append(everywhere.to(task.stream, Route.EVERY_PARTITION))
        return outputs

    async def _resolve_labels(
        self, label: LabelInput, task: Task
    ) -> tuple[ScoredLabel, ...] | None:
        """Look up a correction's labels in the live taxonomy. Returns None for a withdrawal."""
        if label.labels is not None:
            spellings = label.labels
        elif label.label is msgspec.UNSET:
            raise Invalid("missing field: a label needs `label` or `labels`")
        elif label.label is None:
            return None
        else:
            spellings = [label.label]
        taxonomy = await self._models.taxonomy(await self._models.live(label.task))
        labels = {}
        for spelling in map(str, spellings):
            found = taxonomy.find(spelling)
            if found is None:
                raise Invalid(f"unknown label {spelling!r}: not in the taxonomy of {label.task!r}")
            labels[found.id] = ScoredLabel(found.id, found.name, 1.0)
        if len(labels) > 1 and not task.multi_label:
            raise Invalid(f"too many labels: task {label.task!r} takes one")
        return tuple(labels.values())

"""A task: a taxonomy, a template that turns a record into text, and single or multiple labels."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from tagwell_core.text import tidy

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
CONTEXT_FIELDS = frozenset({"form"})
"""Fields that qualify a value but are nothing to tag by themselves."""


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    taxonomy: str
    """The taxonomy's file, relative to the home folder."""
    stream: Literal["pages", "companies", "registrations"] | None = None
    """The records that get this task's tag. With none, the task is only for `predict`."""
    template: str = "{text}"
    multi_label: bool = False
    precision: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.9
    matcher: Literal["meaning", "phrases", "country"] = "meaning"
    """How text is matched to labels until the task is trained."""

    @property
    def fields(self) -> list[str]:
        return PLACEHOLDER.findall(self.template)

    def render(self, record: Mapping[str, object]) -> str | None:
        """Return the model's input, or None if the record has none of the fields to tag.

        Each field is put on one line, so the only line breaks are the template's own. They separate
        the fields for models that have a separator token.
        """
        if all(record.get(field) is None for field in self.fields if field not in CONTEXT_FIELDS):
            return None
        values = {field: _one_line(record.get(field)) for field in self.fields}
        if not any(value for field, value in values.items() if field not in CONTEXT_FIELDS):
            return ""
        return tidy(PLACEHOLDER.sub(lambda match: values[match[1]], self.template))


def _one_line(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(_one_line, value)))
    return "" if value is None else " ".join(str(value).split())

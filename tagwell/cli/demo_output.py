"""Prints the demo's events, each as one short line, and its summary."""

from typing import Any

import msgspec
from rich.console import Console
from rich.text import Text

from tagwell.demo.demo import DemoSummary
from tagwell_streams.log import Message

KINDS_AND_STYLES = {
    "pages.enriched": ("page", "green"),
    "page-views.enriched": ("view", "dim"),
    "registrations.enriched": ("form", "cyan"),
    "companies.enriched": ("company", "magenta"),
    "dead-letters": ("dead", "red"),
}
FORM_FIELDS = ("job_title", "country", "attendee_type")
MAX_ENTITIES = 3


def print_event(stream: str, message: Message) -> None:
    Console(highlight=False).print(_event_line(stream, message), soft_wrap=True)


def print_summary(summary: DemoSummary) -> None:
    written = ", ".join(f"{count} {stream}" for stream, count in summary.written.items())
    print(f"\n{summary.sent} events in. Out: {written}.")
    print(
        f"Inferences: {summary.inferences['run']} run, {summary.inferences['skipped']} skipped "
        "because their input had not changed."
    )


def _event_line(stream: str, message: Message) -> Text:
    kind, style = KINDS_AND_STYLES[stream]
    line = Text.assemble((f"{kind:8}", style))
    if message.value is None:
        return line + f"{(message.key or b'').decode()} deleted"
    event: dict[str, Any] = msgspec.json.decode(message.value)
    if kind == "dead":
        return line + f"{event['stream']}: {event['cause']}"
    record = event["record"]
    if kind == "view":
        tags = event["page"]["tags"] if event["page"] else {}
        return line + Text(f"{record['visitor']} → {_labels(tags) or 'unknown page'}", "dim")
    form = " / ".join(repr(record[field]) for field in FORM_FIELDS if field in record)
    line.append(f"{form or record.get('title') or record.get('name') or event['key']} → ")
    line.append(_labels(event["tags"]), "bold")
    entities = [entity["name"] for entity in event["entities"][:MAX_ENTITIES]]
    if entities:
        line.append(f"  [{', '.join(entities)}]")
    if not event["inferred"]:
        line.append("  no inference", "yellow")
    return line


def _labels(tags: dict[str, Any]) -> str:
    notes = {"parent": " (parent)", "corrected": " (corrected)"}
    return " · ".join(
        (", ".join(label["name"] for label in tag["labels"]) or f"{task} unsure")
        + notes.get(tag["decision"], "")
        for task, tag in tags.items()
    )

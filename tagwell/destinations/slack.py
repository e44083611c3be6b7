"""Describes an event as a Slack message, in which no user's text can mention, link or format."""

import html
from collections.abc import Iterator
from typing import Any

from tagwell.reporting import printable

MAX_LINE_LENGTH = 500
"""Escaping can make a line five times as long, and a block may have 3,000 characters."""
MAX_LINES = 20
RECORD_FIELDS = ("title", "name", "url", "form", "job_title", "company", "message")
Event = dict[str, Any]


def slack_message(stream: str, event: Event) -> dict[str, Any]:
    """Return the body of a request to an incoming webhook."""
    lines = [_headline(stream, event), *_details(event)][:MAX_LINES]
    texts = [_as_text(line) for line in lines]
    blocks = [
        {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
        for text in texts
    ]
    return {
        # Notifications show this in place of the blocks.
        "text": texts[0],
        "blocks": blocks,
        "mrkdwn": False,
        "parse": "none",
        "link_names": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _as_text(line: str) -> str:
    """Keep a line short and on one line, and escape Slack's three control characters."""
    if len(line) > MAX_LINE_LENGTH:
        line = line[: MAX_LINE_LENGTH - 1] + "…"
    return html.escape(printable(line), quote=False)


def _headline(stream: str, event: Event) -> str:
    match event:
        case {"deleted": True, "key": key}:
            return f"Deleted from {stream}: {key}"
        case {"account": {"name": account}, "topic_name": topic, "people": people, "reads": reads}:
            return f"{account} is surging on {topic}: {reads} reads by {people} people in 3 weeks"
        case {"task": task, "summary": summary}:
            return f"Drift in {task}: {summary}"
        case {"stream": source, "cause": cause}:
            return f"Dead letter on {source}: {cause}"
        case {"type": "segment.entered", "segment": segment}:
            return f"{_person(event)} entered the segment {segment}"
        case {"type": "segment.left", "segment": segment}:
            return f"{_person(event)} left the segment {segment}"
        case {"type": "segment.id_changed", "segment": segment}:
            return f"{_person(event)} stays in the segment {segment} under another id"
        case {"type": "next_page", "page": page}:
            return f"Next page for {_person(event)}: {page.get('title') or page['url']}"
        case {"key": key, "change": change, "task": task, "label": {"name": name}}:
            return f"{key} {change} the {task} label {name}"
        case {"key": key, "change": change, "entity": {"name": name}}:
            return f"{key} {change} the entity {name}"
    return f"{stream}: {event.get('key') or event['id']}"


def _person(event: Event) -> str:
    who = event.get("user_id") or event["person"]
    return f"{who} of {event['account']['name']}" if event.get("account") else str(who)


def _details(event: Event) -> Iterator[str]:
    record = event.get("record") or {}
    for field in RECORD_FIELDS:
        if record.get(field):
            yield f"{field}: {record[field]}"
    page = event.get("page") or {}
    tags = []
    for task, tag in (event.get("tags") or page.get("tags") or {}).items():
        # A profile has only the ids of its labels.
        names = [label["name"] for label in tag["labels"]] if isinstance(tag, dict) else tag
        if names:
            tags.append(f"{task} = {', '.join(names)}")
    if tags:
        yield f"Tags: {'; '.join(tags)}"
    if page.get("url"):
        yield page["url"]
    yield from event.get("pages") or ()

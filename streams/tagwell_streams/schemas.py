"""Generates the JSON Schemas of the public streams from the classes that read and write them."""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from tagwell_streams import events
from tagwell_streams.audience_events import AudienceEvent
from tagwell_streams.intake.inputs import INPUT_TYPES
from tagwell_streams.topics import TOPICS

TYPES: dict[str, type[msgspec.Struct]] = {
    **INPUT_TYPES,
    **{f"{stream}.enriched": event for stream, event in events.ENRICHED.items()},
    "page-views.enriched": events.ViewEnriched,
    "interactions.enriched": events.InteractionEnriched,
    "events.topics": events.TopicEvent,
    "events.entities": events.EntityEvent,
    "events.drift": events.DriftEvent,
    "events.surges": events.Surge,
    "events.audience": AudienceEvent,
    "profiles": events.Profile,
    "people": events.Person,
    "training-examples": events.TrainingExample,
    "dead-letters": events.DeadLetter,
}
PUBLISHED_NAMES = {"LabelInput": "Label"}
"""The classes whose name in a schema differs from their name in the code."""


def json_schema(stream: str) -> dict[str, Any]:
    """Return the JSON Schema of a public stream's messages."""
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    text = json.dumps(msgspec.json.schema(TYPES[stream]))
    for class_name, published_name in PUBLISHED_NAMES.items():
        text = text.replace(class_name, published_name)
    return {**header, "title": TOPICS[stream].schema, **json.loads(text)}


def write_schemas(folder: Path) -> None:
    """Write a file named STREAM.json for each public stream."""
    for stream in TYPES:
        text = msgspec.json.format(msgspec.json.encode(json_schema(stream))) + b"\n"
        (folder / f"{stream}.json").write_bytes(text)


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))

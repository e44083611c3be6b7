"""Keeps the saved segments in a file of the home folder."""

import msgspec
from filelock import FileLock

from tagwell.audience.segment_conditions import Condition
from tagwell.config.home import Home
from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format

FORMAT = 1


class _SegmentsFile(msgspec.Struct):
    segments: dict[str, list[Condition]]
    format: int = FORMAT


def saved_segments(home: Home) -> dict[str, list[Condition]]:
    if not home.segments_file.exists():
        return {}
    try:
        stored = msgspec.json.decode(home.segments_file.read_bytes(), type=dict)
        check_format(stored.get("format"), FORMAT, str(home.segments_file))
        return msgspec.convert(stored, _SegmentsFile).segments
    except msgspec.DecodeError as error:
        raise TagwellError(f"{home.segments_file} is damaged: {error}.") from error


def write_segment(home: Home, name: str, conditions: list[Condition] | None) -> None:
    """Save a segment in the home's file, or with None delete it."""
    path = home.segments_file
    with FileLock(path.with_suffix(".lock")):
        saved = saved_segments(home)
        if conditions is None:
            saved.pop(name, None)
        else:
            saved[name] = conditions
        write_atomically(path, msgspec.json.format(msgspec.json.encode(_SegmentsFile(saved))))

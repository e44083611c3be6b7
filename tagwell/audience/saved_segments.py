"""Keeps the saved segments in the store."""

import msgspec

from tagwell.audience.segment_conditions import Condition
from tagwell.config.home import SEGMENTS, Home
from tagwell_core.errors import TagwellError, check_format

FORMAT = 1


class _SegmentsFile(msgspec.Struct):
    segments: dict[str, list[Condition]]
    format: int = FORMAT


def saved_segments(home: Home) -> dict[str, list[Condition]]:
    return _decode(home, home.store.read(SEGMENTS))


def write_segment(home: Home, name: str, conditions: list[Condition] | None) -> None:
    """Save a segment, or with None delete it."""

    def change(data: bytes | None) -> bytes:
        saved = _decode(home, data)
        if conditions is None:
            saved.pop(name, None)
        else:
            saved[name] = conditions
        return msgspec.json.format(msgspec.json.encode(_SegmentsFile(saved)))

    home.store.update(SEGMENTS, change)


def _decode(home: Home, data: bytes | None) -> dict[str, list[Condition]]:
    if data is None:
        return {}
    where = home.store.locate(SEGMENTS)
    try:
        stored = msgspec.json.decode(data, type=dict)
        check_format(stored.get("format"), FORMAT, where)
        return msgspec.convert(stored, _SegmentsFile).segments
    except msgspec.DecodeError as error:
        raise TagwellError(f"{where} is damaged: {error}.") from error

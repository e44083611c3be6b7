"""Scores entities against the `ner` and `entities` data sets.

`found` holds, for each row, the `entities` list of its enriched event. The event's `record.text`
must be the row's `text`, since offsets are compared.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from benchmarks.datasets import load

Row = Mapping[str, Any]
Entities = Sequence[Mapping[str, Any]]
SCORED_TYPES = ("PER", "ORG", "LOC")
OTHER_LANGUAGE_SETS = ("ner_de", "ner_pt")


def other_languages(
    data: Path, find_entities: Callable[[list[Any]], Sequence[Entities]]
) -> Iterator[tuple[str, float]]:
    """Yield the name and the F1 of each set that is not in English.

    `find_entities` takes the rows, and returns the entities of each.
    """
    for name in OTHER_LANGUAGE_SETS:
        rows = load(data, f"{name}/test")
        yield name, recognition_f1(rows, find_entities(rows))


def recognition_f1(rows: Sequence[Row], found: Sequence[Entities]) -> float:
    """Micro-F1 of exact span and type. The data marks no MISC, so those are left out."""
    gold, given = set(), set()
    for n, (row, entities) in enumerate(zip(rows, found, strict=True)):
        gold |= {(n, span["start"], span["end"], span["type"]) for span in row["spans"]}
        for start, end, entity in _mentions(entities):
            if entity["type"] in SCORED_TYPES:
                given.add((n, start, end, entity["type"]))
    return _f1(gold, given)


def linking_f1(
    rows: Sequence[Row], found: Sequence[Entities], *, alternatives: bool = False
) -> float:
    """Micro-F1 of exact span and catalogue id, over the spans that are named and not optional.

    A link on exactly one of the other marked spans is neither right nor wrong. Any other link is
    wrong, also on a name that the data leaves unlinked.

    The data also lists other valid ways to mark some names. With `alternatives`, a link that is one
    of those is not wrong, though the main span still counts as missed.
    """
    gold, given = set(), set()
    for n, (row, entities) in enumerate(zip(rows, found, strict=True)):
        scored = [span for span in row["spans"] if span["named"] and not span["optional"]]
        gold |= {(n, span["start"], span["end"], span["link"]) for span in scored if span["link"]}
        ignored = _places(row["spans"]) - _places(scored)
        others = row["alternatives"] if alternatives else []
        excused = {(n, span["start"], span["end"], span["link"]) for span in others} - gold
        for start, end, entity in _mentions(entities):
            link = (n, start, end, entity["id"])
            if entity["linked"] and (start, end) not in ignored and link not in excused:
                given.add(link)
    return _f1(gold, given)


def _places(spans: Sequence[Row]) -> set[tuple[int, int]]:
    return {(span["start"], span["end"]) for span in spans}


def _mentions(entities: Entities) -> Iterator[tuple[int, int, Row]]:
    for entity in entities:
        for mention in entity["mentions"]:
            if mention["field"] == "text":
                yield mention["start"], mention["end"], entity


def _f1(gold: Set[object], given: Set[object]) -> float:
    return 2 * len(gold & given) / (len(gold) + len(given)) if gold or given else 0.0

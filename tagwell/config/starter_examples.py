"""Finds the starter's model-labelled examples for a taxonomy that grew from a starter one.

The examples stay in the package, so every home gets those of the installed release.
"""

import csv
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from tagwell.readers.taxonomies import read_taxonomy
from tagwell_core.hashing import digest, remembered_file_hash
from tagwell_core.text import fold
from tagwell_models.classifiers.zero_shot.examples import (
    NO_EXAMPLES,
    ExampleSet,
    LabelledTexts,
    StarterTopics,
)
from tagwell_models.classifiers.zero_shot.phrases import has_phrase
from tagwell_models.taxonomy.tree import Label, Taxonomy

MIN_UNEDITED_LABELS = 3
"""So many labels with a starter's id and description are no coincidence."""


class Source(NamedTuple):
    file: str
    fields: tuple[str, ...]
    """The columns that make the text, one a line."""
    one_encoder_for_english: bool = False
    """Set where a second encoder gets under 1% more of the held-out English examples right."""


SOURCES = {
    "topics": Source("pages.tsv", ("title", "text")),
    "sector": Source("companies.tsv", ("name", "tags", "description")),
    "job_title": Source("job_titles.tsv", ("text",), one_encoder_for_english=True),
    "seniority": Source("job_titles.tsv", ("text",), one_encoder_for_english=True),
    "attendee_type": Source("attendee_types.tsv", ("text",)),
    "intent": Source("messages.tsv", ("text",)),
}
"""Each starter taxonomy's examples. The column of its name has their labels, or `-` for none."""


def examples_for(taxonomy: Taxonomy, starter_folder: Path) -> ExampleSet:
    """Return the examples of the starter that has most in common with a taxonomy, if any has."""
    starters = {name: _starter(starter_folder, name) for name in SOURCES}
    unedited = {name: _count_unedited(taxonomy, starter) for name, starter in starters.items()}
    name = max(unedited, key=unedited.__getitem__)
    is_starter = unedited[name] >= MIN_UNEDITED_LABELS
    own = _example_set(starter_folder, name, taxonomy) if is_starter else NO_EXAMPLES
    return msgspec.structs.replace(own, background=_starter_topics(starter_folder))


@cache
def _starter_topics(starter_folder: Path) -> StarterTopics:
    topics = _starter(starter_folder, "topics")
    return StarterTopics(topics, _example_set(starter_folder, "topics", topics))


def _example_set(starter_folder: Path, name: str, taxonomy: Taxonomy) -> ExampleSet:
    starter = _starter(starter_folder, name)
    successors = _successors(starter, taxonomy)
    # A label of the user's own that took in a starter label means more than those examples.
    covered = tuple(label.id for label in taxonomy if successors.get(label.id) == label.id)
    added = _added_aliases(starter, taxonomy, covered)
    path = starter_folder / "examples" / SOURCES[name].file
    edits = msgspec.json.encode((successors, added, covered))
    return ExampleSet(
        read=partial(_read_examples, path, name, successors, added),
        digest=digest(remembered_file_hash(path), name, edits) if covered else None,
        covered=covered,
        added_aliases=added,
        one_encoder_for_english=SOURCES[name].one_encoder_for_english,
    )


def _read_examples(
    path: Path, name: str, successors: dict[str, str | None], added: dict[str, tuple[str, ...]]
) -> LabelledTexts:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    texts = tuple("\n".join(filter(None, map(row.get, SOURCES[name].fields))) for row in rows)
    labels = {cell: _labels(cell, successors) for cell in {row[name] for row in rows}}
    # The user's alias overrules what the starter made of the same words.
    agreed = (
        None if _contradicts(text, labels[row[name]], added) else labels[row[name]]
        for text, row in zip(texts, rows, strict=True)
    )
    return LabelledTexts(texts, tuple(agreed))


def _added_aliases(
    starter: Taxonomy, taxonomy: Taxonomy, covered: tuple[str, ...]
) -> dict[str, tuple[str, ...]]:
    added = {}
    for label_id in covered:
        original = {starter[label_id].name, *starter[label_id].aliases}
        added[label_id] = tuple(x for x in taxonomy[label_id].aliases if x not in original)
    return {label_id: aliases for label_id, aliases in added.items() if aliases}


def _contradicts(
    text: str, labels: tuple[str, ...] | None, added: dict[str, tuple[str, ...]]
) -> bool:
    others = (aliases for label_id, aliases in added.items() if label_id not in (labels or ())[:1])
    return any(has_phrase(text, alias) for aliases in others for alias in aliases)


@cache
def _starter(starter_folder: Path, name: str) -> Taxonomy:
    return read_taxonomy(starter_folder / "taxonomies" / f"{name}.yaml")


def _count_unedited(taxonomy: Taxonomy, starter: Taxonomy) -> int:
    return sum(x.id in starter and starter[x.id].description == x.description for x in taxonomy)


def _successors(starter: Taxonomy, taxonomy: Taxonomy) -> dict[str, str | None]:
    """Return the label that now takes each starter label's examples.

    A label that is gone is left out. None means that the user's edits leave it in doubt.
    """
    kept = {x.id for x in taxonomy.resolving if x.id in starter and _is_same(x, starter[x.id])}
    successors: dict[str, str | None] = {}
    for label in starter:
        if taxonomy.current([label.id]):
            current = taxonomy[label.id].id
            successors[label.id] = current if {label.id, current} <= kept else None
        elif label.parent in kept and not taxonomy.children(taxonomy[label.parent].id):
            # The user kept only the parent, which stands for all that was under it.
            successors[label.id] = successors[label.parent]
    return successors


def _is_same(label: Label, original: Label) -> bool:
    """Say whether an edited label still has the starter's description, or its name."""
    names = map(fold, (label.name, *label.aliases))
    return label.description == original.description or fold(original.name) in names


def _labels(cell: str, successors: dict[str, str | None]) -> tuple[str, ...] | None:
    """Return the labels of an example, or None if it must be skipped."""
    current = [successors[label] for label in cell.split("|") if label in successors]
    if not cell or (current and current[0] is None):
        return None
    return tuple(dict.fromkeys(filter(None, current)))

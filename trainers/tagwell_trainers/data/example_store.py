"""Stores the examples that each version was trained on, so that later runs can reuse them."""

import gzip
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from tagwell_core.atomic import delete_abandoned, write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_models.registry import Manifest
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example, data_hash
from tagwell_trainers.evaluation import gate

FORMAT = 1
MAX_PER_LABEL = 200


class _StoredExamples(msgspec.Struct, frozen=True):
    examples: Sequence[Example]
    format: int = FORMAT


def save(workspace: Path, examples: Sequence[Example]) -> None:
    """Store the examples under their data hash, which a version's manifest records."""
    # Line numbers would point into a file that a later run does not have.
    without_lines = [msgspec.structs.replace(example, lines=()) for example in examples]
    _write(_file(workspace, data_hash(examples)), without_lines)


def load(workspace: Path, version: Manifest | None, taxonomy: Taxonomy) -> list[Example]:
    """Return a version's examples, with their labels as `taxonomy` now has them.

    An example whose labels are all retired is dropped.
    """
    if not version:
        return []
    path = _file(workspace, version.data_hash)
    if not path.is_file():
        return []
    examples = []
    for example in _read(path):
        labels = taxonomy.current(example.labels)
        if labels or not example.labels:
            examples.append(msgspec.structs.replace(example, labels=labels))
    return examples


def load_required(workspace: Path, version: Manifest, taxonomy: Taxonomy) -> list[Example]:
    """Return a version's examples, or fail if they are gone, since a run would unlearn them."""
    if version.data_hash and not _file(workspace, version.data_hash).is_file():
        raise TagwellError(
            f"The examples that {version.card.model} learnt from are gone from {workspace}. "
            "Restore them, or run `tagwell train` again."
        )
    return load(workspace, version, taxonomy)


def delete(workspace: Path, version: Manifest) -> None:
    """Delete a version's examples."""
    _file(workspace, version.data_hash).unlink(missing_ok=True)


def remove(workspace: Path, texts: Collection[str], corrected: Collection[str]) -> set[str]:
    """Take `texts` out of every version's examples, and undo the corrections of `corrected`.

    Both are keys of texts. Returns those that are no longer there.
    """
    delete_abandoned(workspace)
    removed = set()
    for path in workspace.glob(_file(workspace, "*").name):
        kept = []
        stored = _read(path)
        for example in stored:
            undone = example.corrects == "record" and example.key in corrected
            if example.key in texts or (undone and example.overrules is None):
                removed.add(example.key)
            else:
                kept.append(Example(example.text, example.overrules or ()) if undone else example)
        if kept != stored:
            _write(path, kept)
    gate.remove(workspace / gate.FILE, {*texts, *removed})
    return removed


def top_up(examples: Sequence[Example], earlier: Sequence[Example], enough: int) -> list[Example]:
    """Return the earlier examples to add for labels with fewer than `enough`, so none is lost."""
    counts = Counter(label for example in examples for label in example.labels)
    well_covered = {label for label, count in counts.items() if count >= enough}
    taken = {example.key for example in examples}
    added = []
    for example in earlier:
        wanted = any(
            label not in well_covered and counts[label] < MAX_PER_LABEL for label in example.labels
        )
        if wanted and example.key not in taken:
            counts.update(example.labels)
            added.append(example)
    return added


def _file(workspace: Path, digest: str | None) -> Path:
    return workspace / f"examples-{digest}.json.gz"


def _read(path: Path) -> list[Example]:
    stored = msgspec.json.decode(gzip.decompress(path.read_bytes()), type=_StoredExamples)
    check_format(stored.format, FORMAT, str(path))
    return list(stored.examples)


def _write(path: Path, examples: Sequence[Example]) -> None:
    write_atomically(path, gzip.compress(msgspec.json.encode(_StoredExamples(examples)), 1))

"""The examples that each version learnt from, so that a later one can be taught them again."""

import gzip
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_models.registry import Manifest
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.examples import Example, data_hash
from tagwell_trainers.evaluation import gate

FORMAT = 1
MAX_A_LABEL = 200


class _Stored(msgspec.Struct, frozen=True):
    examples: Sequence[Example]
    format: int = FORMAT


def keep(workspace: Path, examples: Sequence[Example]) -> None:
    # Line numbers would point into a file that a later run does not have.
    bare = [msgspec.structs.replace(example, lines=()) for example in examples]
    _write(_file(workspace, data_hash(examples)), bare)


def recall(workspace: Path, version: Manifest | None, taxonomy: Taxonomy) -> list[Example]:
    """With the labels as `taxonomy` has them. An example that is left with none is dropped."""
    if not version or not (path := _file(workspace, version.data_hash)).is_file():
        return []
    return [
        msgspec.structs.replace(example, labels=labels)
        for example in _read(path)
        if (labels := taxonomy.current(example.labels)) or not example.labels
    ]


def recall_all(workspace: Path, version: Manifest, taxonomy: Taxonomy) -> list[Example]:
    """For a run that would unlearn whatever is missing."""
    if version.data_hash and not _file(workspace, version.data_hash).is_file():
        raise TagwellError(
            f"The examples that {version.card.model} learnt from are gone from {workspace}. "
            "Restore them, or run `tagwell train` again."
        )
    return recall(workspace, version, taxonomy)


def forget(workspace: Path, version: Manifest) -> None:
    _file(workspace, version.data_hash).unlink(missing_ok=True)


def remove(workspace: Path, texts: Collection[str], corrected: Collection[str]) -> set[str]:
    """Take `texts` out of every version's examples, and undo the corrections of `corrected`.

    Both are keys of texts. Returns those that are no longer there.
    """
    removed = set()
    for path in workspace.glob(_file(workspace, "*").name):
        kept = []
        for x in (stored := _read(path)):
            undone = x.corrects == "record" and x.key in corrected
            if x.key in texts or (undone and not x.overrules):
                removed.add(x.key)
            else:
                kept.append(Example(x.text, x.overrules or ()) if undone else x)
        if kept != stored:
            _write(path, kept)
    gate.remove(workspace / gate.FILE, {*texts, *removed})
    return removed


def top_up(examples: Sequence[Example], earlier: Sequence[Example], enough: int) -> list[Example]:
    """Earlier examples of the labels that have fewer than `enough`, so that none is forgotten."""
    counts = Counter(label for example in examples for label in example.labels)
    ample = {label for label, count in counts.items() if count >= enough}
    taken, more = {example.key for example in examples}, []
    for example in earlier:
        wanted = any(x not in ample and counts[x] < MAX_A_LABEL for x in example.labels)
        if wanted and example.key not in taken:
            counts.update(example.labels)
            more.append(example)
    return more


def _file(workspace: Path, digest: str | None) -> Path:
    return workspace / f"examples-{digest}.json.gz"


def _read(path: Path) -> list[Example]:
    stored = msgspec.json.decode(gzip.decompress(path.read_bytes()), type=_Stored)
    check_format(stored.format, FORMAT, str(path))
    return list(stored.examples)


def _write(path: Path, examples: Sequence[Example]) -> None:
    write_atomically(path, gzip.compress(msgspec.json.encode(_Stored(examples)), 1))

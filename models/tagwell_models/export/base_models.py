"""Exports base models on first use, and caches them for every home of the user."""

import logging
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from tagwell_core.cache import cached
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.hashing import digest, remembered_file_hash
from tagwell_core.memory import memory_limit
from tagwell_models.export.spec import (
    DENSE,
    FLOAT_GRAPH,
    FORMAT,
    INT8_GRAPH,
    SPEC,
    TOKENIZER,
    WEIGHTS,
    Head,
    NetworkSpec,
)

log = logging.getLogger(__name__)

REVISION = 5
"""Raise it when an export's files change, so that no cached export is used."""
EXPORT_BYTES = 3 * 2**30
"""What one export needs at its peak, for the largest of the default models."""

_export_slots = threading.Semaphore(max(1, memory_limit() // EXPORT_BYTES))


def read_spec(folder: Path) -> NetworkSpec:
    spec = msgspec.json.decode((folder / SPEC).read_bytes(), type=NetworkSpec)
    check_format(spec.format, FORMAT, str(folder / SPEC))
    return spec


def identify(folder: Path) -> str:
    """Return a digest of the files that an export is run from."""
    paths = (folder / name for name in (FLOAT_GRAPH, INT8_GRAPH, TOKENIZER, WEIGHTS, DENSE))
    return digest(*(remembered_file_hash(path) for path in paths if path.is_file()))


def source_key(source: str | Path) -> str:
    """Changes when the base model does. It needs no network, so a name stands for one model."""
    folder = Path(source).expanduser()
    if not folder.is_dir():
        return digest(REVISION, str(source))
    files = sorted(p for p in folder.rglob("*") if p.suffix in (".json", ".safetensors", ".txt"))
    stamps = (f"{p.relative_to(folder)} {p.stat().st_size} {p.stat().st_mtime_ns}" for p in files)
    return digest(REVISION, str(folder.resolve()), *stamps)


def export_base(source: str | Path, head: Head) -> Path:
    """The cached export of a model on Hugging Face or in a folder."""

    def build(into: Path) -> None:
        log.info("Preparing %s (first use only)...", source)
        export(source, head, into)

    folder = cached("onnx", f"{head}-{source_key(source)}", build)
    # A new version's checksums would vouch for whatever it is given.
    with suppress(FileNotFoundError, msgspec.DecodeError):
        if identify(folder) == read_spec(folder).identity:
            return folder
    raise TagwellError(f"{folder} is damaged. Delete it, and it is prepared again.")


def export(source: str | Path, head: Head, into: Path) -> None:
    """Export with no cache, in a process of its own so that this one never holds PyTorch."""
    into.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "tagwell_models.export.convert", str(source), head, str(into)]
    environment = {
        **os.environ,
        # Or transformers asks a service on the hub to convert a model that only has a pickle.
        "DISABLE_SAFETENSORS_CONVERSION": "1",
        # Its few texts gain nothing from threads, and another export may be running.
        "OMP_NUM_THREADS": "1",
    }
    with _export_slots:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    if done.returncode != 0:
        cause = done.stdout.strip() or done.stderr.strip()[-500:] or f"exit code {done.returncode}"
        raise TagwellError(
            f"Could not prepare the model {str(source)!r}: {cause}\n"
            "It must be a name on Hugging Face, which needs the network on first use, or a "
            "folder, with safetensors weights and no code of its own."
        )


def link_network(exported: Path, into: Path, registry_root: Path) -> None:
    """Put an export into a registry draft. Across file systems, the registry holds one copy."""
    if exported.stat().st_dev != registry_root.stat().st_dev:
        spec = (exported / SPEC).read_bytes()
        twins = (x.parent for x in registry_root.glob(f"[!.]*/**/{SPEC}") if x.read_bytes() == spec)
        whole = (twin for twin in twins if identify(twin) == read_spec(exported).identity)
        source = next(whole, exported)
    else:
        source = exported
    into.mkdir(parents=True, exist_ok=True)
    for path in exported.iterdir():
        _link_file(source / path.name, into / path.name)


def link_files(exported: Path, into: Path) -> None:
    """Put a cached folder into a registry draft, so that the version outlives the cache."""
    into.mkdir(parents=True, exist_ok=True)
    for path in exported.iterdir():
        if path.is_dir():
            link_files(path, into / path.name)
        else:
            _link_file(path, into / path.name)


def _link_file(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)

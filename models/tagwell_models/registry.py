"""A folder of immutable model versions, and an atomic pointer to each model's live one.

ROOT/NAME/3/manifest.json   and the files of version 3: safetensors, ONNX and JSON
ROOT/NAME/live.json
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock

from tagwell_core.atomic import publish_folder, write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.hashing import remembered_file_crc
from tagwell_models.interface import ModelRef
from tagwell_models.model_config import CONFIG_TAGS, ModelConfig, TrainedConfig
from tagwell_models.taxonomy.tree import Label, Taxonomy

FORMAT = 1
MANIFEST = "manifest.json"
TAXONOMY = "taxonomy.json"
ADDED_LABELS = "added"
T = TypeVar("T")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    version: int = 0
    """Given by the registry when the version is published."""
    created_at: datetime | None = None
    kind: str
    """Which predictor opens the version's files."""
    identity: str
    taxonomy: str
    calibrated: bool = False
    data_hash: str | None = None
    """A digest of the training examples. None for a version that was built without any."""
    scores: dict[str, float] = {}
    thresholds: dict[str, float] = {}
    config: ModelConfig | None = None
    """None for a kind that this release does not know."""
    checksums: dict[str, int] = {}
    """The CRC-32 of each file. Damaged weights would still load, and give wrong answers."""

    @property
    def card(self) -> ModelRef:
        return ModelRef(self.name, self.version, self.identity, self.taxonomy, self.calibrated)

    @property
    def trained(self) -> TrainedConfig | None:
        """The config, if this version learnt from labels."""
        return self.config if isinstance(self.config, TrainedConfig) else None

    def config_as(self, kind: type[T]) -> T:
        """Return the config, which the caller knows to be of this kind."""
        if not isinstance(self.config, kind):
            raise TagwellError(f"The manifest of {self.card.model} has no {kind.__name__}.")
        return self.config


class Pointer(msgspec.Struct, frozen=True, kw_only=True):
    """The content of `live.json`, which says which version of a model is live."""

    format: int = FORMAT
    epoch: int
    """Rises with every promotion and rollback."""
    history: tuple[int, ...]
    """The versions that a rollback steps through, the live one last."""


class Registry:
    def __init__(self, root: Path) -> None:
        self.root = root

    def names(self) -> list[str]:
        return sorted({path.parts[-3] for path in self.root.glob("[!.]*/[0-9]*/manifest.json")})

    def versions(self, name: str) -> list[int]:
        return sorted(int(p.parent.name) for p in (self.root / name).glob("[0-9]*/manifest.json"))

    def folder(self, manifest: Manifest) -> Path:
        return self.root / manifest.name / str(manifest.version)

    def manifest(self, name: str, version: int) -> Manifest:
        path = self.root / name / str(version) / MANIFEST
        if not path.is_file():
            known = ", ".join(map(str, self.versions(name))) or "none"
            raise TagwellError(f"There is no model {name}@{version}. Its versions: {known}.")
        return read_manifest(path)

    def taxonomy(self, manifest: Manifest) -> Taxonomy:
        """Read the taxonomy that a version answers in, with any labels that were added to it."""
        added = self.folder(manifest) / ADDED_LABELS
        return read_version_taxonomy(added if added.is_dir() else added.parent)

    def verify(self, manifest: Manifest) -> None:
        """Raise an error if a file of the version is missing or fails its checksum."""
        for name, checksum in manifest.checksums.items():
            path = self.folder(manifest) / name
            if not path.is_file() or remembered_file_crc(path) != checksum:
                raise TagwellError(f"{path} is damaged or missing. Restore it from a backup.")

    def pointer(self, name: str) -> Pointer:
        path = self.root / name / "live.json"
        if not path.is_file():
            return Pointer(epoch=0, history=())
        with _reading(path) as stored:
            return msgspec.convert(stored, Pointer)

    def live(self, name: str) -> Manifest | None:
        history = self.pointer(name).history
        return self.manifest(name, history[-1]) if history else None

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield an empty folder to fill and publish. If it is not published, it is removed."""
        self.root.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=".draft-", dir=self.root))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(self, draft: Path, manifest: Manifest, taxonomy: Taxonomy | None) -> Manifest:
        """Make the draft the model's next version, in one rename. It is not live yet."""
        if taxonomy is not None:
            (draft / TAXONOMY).write_bytes(msgspec.json.encode(taxonomy.labels))
        checksums = {
            path.relative_to(draft).as_posix(): remembered_file_crc(path)
            for path in sorted(draft.rglob("*"))
            if path.is_file() and path != draft / MANIFEST
        }
        with self._lock(manifest.name):
            version = max(self.versions(manifest.name), default=0) + 1
            now = datetime.now(UTC).replace(microsecond=0)
            manifest = msgspec.structs.replace(
                manifest, version=version, created_at=now, checksums=checksums
            )
            _write(draft / MANIFEST, manifest)
            publish_folder(draft, self.folder(manifest))
        return manifest

    def promote(self, name: str, version: int) -> None:
        """Make a version live, and keep the one before it as the rollback target."""
        self.manifest(name, version)
        with self._lock(name):
            old = self.pointer(name)
            if old.history[-1:] != (version,):
                new = Pointer(epoch=old.epoch + 1, history=(*old.history, version))
                _write(self.root / name / "live.json", new)

    def rollback(self, name: str) -> Manifest:
        """Make the version that was live before this one live again."""
        with self._lock(name):
            old = self.pointer(name)
            if len(old.history) < 2:
                raise TagwellError(f"No earlier version of {name} was live: nothing to roll back.")
            new = Pointer(epoch=old.epoch + 1, history=old.history[:-1])
            _write(self.root / name / "live.json", new)
        return self.manifest(name, new.history[-1])

    def remove(self, manifest: Manifest) -> bool:
        """Delete a version. Returns False if it is live or is the rollback target."""
        name = manifest.name
        version = manifest.version
        with self._lock(name), self.draft() as trash:
            old = self.pointer(name)
            if version in old.history[-2:]:
                return False
            history = tuple(x for x in old.history if x != version)
            _write(self.root / name / "live.json", Pointer(epoch=old.epoch, history=history))
            self.folder(manifest).rename(trash / "removed")
        return True

    def _lock(self, name: str) -> FileLock:
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / name / ".lock")


def read_manifest(path: Path) -> Manifest:
    with _reading(path) as stored:
        # The kind says which config this is. The first release stored no tag in the config.
        tag = CONFIG_TAGS.get(stored.get("kind", ""))
        config = stored.get("config")
        stored["config"] = {**config, "type": tag} if tag and config else None
        return msgspec.convert(stored, Manifest)


def read_version_taxonomy(folder: Path) -> Taxonomy:
    """Read the taxonomy that the model in this folder was built for."""
    return Taxonomy(msgspec.json.decode((folder / TAXONOMY).read_bytes(), type=list[Label]))


@contextmanager
def _reading(path: Path) -> Iterator[dict[str, Any]]:
    """Yield a JSON file's content, and report a decoding error in the block as damage."""
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        check_format(stored.get("format"), FORMAT, str(path))
        yield stored
    except msgspec.DecodeError as error:
        raise TagwellError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def _write(path: Path, value: msgspec.Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value)))

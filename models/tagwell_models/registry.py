"""Immutable model versions in the store, and a pointer to each model's live one.

models/NAME/3/manifest.json   and the files of version 3: safetensors, ONNX and JSON
models/NAME/live.json
"""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.hashing import remembered_file_crc
from tagwell_core.store.base import Lock, Store
from tagwell_core.store.folder import FolderStore
from tagwell_models.interface import ModelRef
from tagwell_models.model_config import CONFIG_TAGS, ModelConfig, TrainedConfig, ZeroShotConfig
from tagwell_models.taxonomy.tree import Label, Taxonomy

FORMAT = 1
MANIFEST = "manifest.json"
POINTER = "live.json"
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

    @property
    def template(self) -> str | None:
        """The template that turns a stream's record into this version's input.

        One that was trained on a file alone has none, since its own names that file's columns.
        """
        if self.trained:
            return self.trained.task.template if self.trained.task.stream else None
        return self.config.template if isinstance(self.config, ZeroShotConfig) else None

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
    def __init__(self, location: Store | Path) -> None:
        """Open the models of a store, or a folder that holds nothing else."""
        is_folder = isinstance(location, Path)
        self._store = FolderStore(location) if isinstance(location, Path) else location
        self._prefix = "" if is_folder else "models/"
        self.root = self._store.work_folder / self._prefix
        """The folder on this machine in which drafts are made."""

    def refresh(self) -> bool:
        """Catch up with what other processes wrote. Returns False if the store is down."""
        return self._store.refresh()

    def names(self) -> list[str]:
        keys = self._store.glob(self._key("[!.]*", "[0-9]*", MANIFEST))
        return sorted({key.split("/")[-3] for key in keys})

    def versions(self, name: str) -> list[int]:
        keys = self._store.glob(self._key(glob.escape(name), "[0-9]*", MANIFEST))
        return sorted(int(key.split("/")[-2]) for key in keys)

    def folder(self, manifest: Manifest) -> Path:
        """Return the folder of a version's files, after fetching those that this machine lacks."""
        return self._store.folder(self._key(manifest.name, manifest.version))

    def manifest(self, name: str, version: int) -> Manifest:
        key = self._key(name, version, MANIFEST)
        data = self._store.read(key)
        if data is None:
            known = ", ".join(map(str, self.versions(name))) or "none"
            raise TagwellError(f"There is no model {name}@{version}. Its versions: {known}.")
        return _decode_manifest(data, self._store.locate(key))

    def has_taxonomy(self, manifest: Manifest) -> bool:
        key = self._key(manifest.name, manifest.version, TAXONOMY)
        return self._store.modified_at(key) is not None

    def taxonomy(self, manifest: Manifest) -> Taxonomy:
        """Read the taxonomy that a version answers in, with any labels that were added to it."""
        key = self._key(manifest.name, manifest.version, ADDED_LABELS, TAXONOMY)
        if self._store.modified_at(key) is None:
            key = self._key(manifest.name, manifest.version, TAXONOMY)
        return read_version_taxonomy(self._store.file(key).parent)

    def verify(self, manifest: Manifest) -> None:
        """Raise an error if a file of the version is missing or fails its checksum."""
        if self._damaged_file(manifest):
            self._store.evict(self._key(manifest.name, manifest.version))
            path = self._damaged_file(manifest)
            if path:
                raise TagwellError(f"{path} is damaged or missing. Restore it from a backup.")

    def pointer(self, name: str) -> Pointer:
        key = self._key(name, POINTER)
        data = self._store.read(key)
        if data is None:
            return Pointer(epoch=0, history=())
        with _decoding(data, self._store.locate(key)) as stored:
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
        """Make the draft the model's next version, in one step. It is not live yet."""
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
            write_atomically(draft / MANIFEST, _encode(manifest))
            self._store.add_folder(self._key(manifest.name, version), draft)
        return manifest

    def promote(self, name: str, version: int) -> None:
        """Make a version live, and keep the one before it as the rollback target."""
        with self._lock(name):
            # Under the lock, so that the version can't be removed before it is live.
            self.manifest(name, version)
            old = self.pointer(name)
            if old.history[-1:] != (version,):
                self._point(name, Pointer(epoch=old.epoch + 1, history=(*old.history, version)))

    def rollback(self, name: str) -> Manifest:
        """Make the version that was live before this one live again."""
        with self._lock(name):
            old = self.pointer(name)
            if len(old.history) < 2:
                raise TagwellError(f"No earlier version of {name} was live: nothing to roll back.")
            new = Pointer(epoch=old.epoch + 1, history=old.history[:-1])
            self._point(name, new)
        return self.manifest(name, new.history[-1])

    def remove(self, manifest: Manifest) -> bool:
        """Delete a version. Returns False if it is live or is the rollback target."""
        name = manifest.name
        version = manifest.version
        with self._lock(name):
            old = self.pointer(name)
            if version in old.history[-2:]:
                return False
            history = tuple(x for x in old.history if x != version)
            self._point(name, Pointer(epoch=old.epoch, history=history))
            self._store.delete(self._key(name, version))
        return True

    def build_lock(self, name: str) -> Lock:
        """Take the lock that keeps two processes from building the same version."""
        self.root.mkdir(parents=True, exist_ok=True)
        return self._store.lock(self._key(f".{name}.build.lock"))

    def promotion_lock(self, name: str) -> Lock:
        """Take the lock that is held until a task's taxonomy file has followed its pointer."""
        return self._store.lock(self._key(f".{name}.promotion.lock"))

    def _lock(self, name: str) -> Lock:
        return self._store.lock(self._key(name, ".lock"))

    def _key(self, *parts: str | int) -> str:
        return self._prefix + "/".join(map(str, parts))

    def _point(self, name: str, pointer: Pointer) -> None:
        """Write the pointer. On S3, the write is conditional on still holding the model's lock."""
        self._store.write(self._key(name, POINTER), _encode(pointer))

    def _damaged_file(self, manifest: Manifest) -> Path | None:
        folder = self.folder(manifest)
        for name, checksum in manifest.checksums.items():
            path = folder / name
            if not path.is_file() or remembered_file_crc(path) != checksum:
                return path
        return None


def read_manifest(path: Path) -> Manifest:
    return _decode_manifest(path.read_bytes(), str(path))


def _decode_manifest(data: bytes, where: str) -> Manifest:
    with _decoding(data, where) as stored:
        # The kind says which config this is. The first release stored no tag in the config.
        tag = CONFIG_TAGS.get(stored.get("kind", ""))
        config = stored.get("config")
        stored["config"] = {**config, "type": tag} if tag and config else None
        return msgspec.convert(stored, Manifest)


def read_version_taxonomy(folder: Path) -> Taxonomy:
    """Read the taxonomy that the model in this folder was built for."""
    return Taxonomy(msgspec.json.decode((folder / TAXONOMY).read_bytes(), type=list[Label]))


@contextmanager
def _decoding(data: bytes, where: str) -> Iterator[dict[str, Any]]:
    """Yield a JSON file's content, and report a decoding error in the block as damage."""
    try:
        stored = msgspec.json.decode(data, type=dict[str, Any])
        check_format(stored.get("format"), FORMAT, where)
        yield stored
    except msgspec.DecodeError as error:
        raise TagwellError(f"{where} is damaged ({error}). Restore it from a backup.") from error


def _encode(value: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value))

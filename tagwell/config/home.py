"""The home folder, with its settings and state, and the store that its roles share."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from tagwell.config import taxonomy_files
from tagwell.config.settings import Settings, read_settings
from tagwell.config.starter_examples import examples_for
from tagwell.config.task_store import read_stored_tasks
from tagwell.config.taxonomy_files import STARTER
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_core.store.base import Store
from tagwell_core.store.folder import FolderStore
from tagwell_core.store.locations import normalize_url, open_store
from tagwell_models.classifiers.zero_shot.examples import ExampleSet
from tagwell_models.registry import Registry
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy

CATALOG = "catalog.json"
SEGMENTS = "segments.json"
WRITE_KEY = "write-key"
MOVED_TO = "store-url"
"""The file in which `tagwell move --store` leaves the URL, since it never edits the settings."""
GITIGNORE = """# Records, with their personal data.
streams.db*
streams.cache/
enrich.db*
state/
audience/
fetched/
write-key
webhook-secrets/
training/
discovery/
reports/
store-cache/
store-id
audits/
*.lock
# Models, which are large and hold known values from your rows.
models/
"""
"""By default the home is in the current folder, which is often a repository."""


@dataclass(frozen=True)
class Home:
    """The folder that holds a deployment's files, with the settings as they were when opened."""

    path: Path
    settings: Settings

    @classmethod
    def open(cls, path: Path | None = None, *, is_moving: bool = False) -> "Home":
        """Open $TAGWELL_HOME or ./.tagwell, and fill it with the starter files on first use."""
        path = (path or Path(os.environ.get("TAGWELL_HOME") or ".tagwell")).resolve()
        # It will hold form submissions, so other users of the machine are kept out.
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path / ".lock"):
            _add_starter_files(path)
        settings = read_settings(path / "tagwell.yaml")
        home = cls(path, settings).with_store(_store_url(path, settings))
        store = home.store
        store.refresh()
        if not is_moving:
            _check_nothing_is_left_behind(home)
        home = home.with_tasks(read_stored_tasks(store).in_force(settings.tasks or starter_tasks()))
        home.share_taxonomy_edits()
        taxonomy_files.add_starter_taxonomies(store)
        return home

    def with_tasks(self, tasks: Mapping[str, Task]) -> "Home":
        return Home(self.path, msgspec.structs.replace(self.settings, tasks=tasks))

    def with_current_tasks(self) -> "Home":
        """Return this home with the tasks that the settings file and the store have now."""
        return self.with_tasks(read_stored_tasks(self.store).in_force(self.listed_tasks()))

    def with_store(self, url: str | None) -> "Home":
        """Return this home with the store at a normalized URL, or with None as its own store."""
        elsewhere = None if url == self.path.as_uri() else url
        return Home(self.path, msgspec.structs.replace(self.settings, store=elsewhere))

    @property
    def store(self) -> Store:
        """All that roles share. Only the store's own methods may change it."""
        url = self.settings.store
        if url is None:
            return FolderStore(self.path)
        return open_store(url, self.path)

    @property
    def settings_file(self) -> Path:
        return self.path / "tagwell.yaml"

    @property
    def catalog_file(self) -> Path:
        return self.store.file(CATALOG)

    @property
    def segments_file(self) -> Path:
        return self.store.file(SEGMENTS)

    @property
    def registry(self) -> Registry:
        return Registry(self.store)

    def training_folder(self, name: str) -> Path:
        """Return the folder to read a task's stored examples and gate set from."""
        return self.store.folder(f"training/{name}")

    def checkpoint_folder(self, name: str) -> Path:
        """Return this machine's folder for what an interrupted run of a task resumes from."""
        return self.path / "training" / name

    def listed_tasks(self) -> Mapping[str, Task]:
        """Return the tasks as the settings file has them now, without what commands changed."""
        return read_settings(self.settings_file).tasks or starter_tasks()

    def task(self, name: str) -> Task:
        if name not in self.settings.tasks:
            raise TagwellError(
                f"There is no task {name!r}. The tasks are {', '.join(self.settings.tasks)}; "
                "`tagwell tasks add` adds one."
            )
        return self.settings.tasks[name]

    def check_model(self, name: str) -> None:
        """Raise an error unless the name is a task's, or that of a model in the registry."""
        if name not in self.registry.names():
            self.task(name)

    def taxonomy(self, name: str) -> Taxonomy:
        task = self.task(name)
        key = self.taxonomy_key(task)
        if self.settings.store and self.store.modified_at(key) is None:
            # Its error says whether the file is missing from the home too, or what is wrong in it.
            return read_taxonomy(self.path / task.taxonomy)
        return read_taxonomy(self.store.file(key))

    def taxonomy_key(self, task: Task) -> str:
        """Return the key of a task's taxonomy file in the store."""
        return taxonomy_files.shared_key(task.taxonomy) if self.settings.store else task.taxonomy

    def taxonomy_file(self, task: Task) -> Path:
        """Return the path to read a task's taxonomy from."""
        return self.store.file(self.taxonomy_key(task))

    def write_taxonomy(self, task: Task, taxonomy: Taxonomy) -> None:
        with self.store.writing(self.taxonomy_key(task)) as path:
            write_taxonomy(path, taxonomy)

    def share_taxonomy_edits(self) -> None:
        """If the store is elsewhere, give it the taxonomy files that were edited in this home."""
        if self.settings.store:
            paths = (task.taxonomy for task in self.settings.tasks.values())
            taxonomy_files.share_edits(self.path, self.store, paths)

    def starter_examples(self, taxonomy: Taxonomy) -> ExampleSet:
        """Return the starter examples of a taxonomy's labels, if it grew from a starter one."""
        return examples_for(taxonomy, STARTER)


def starter_tasks() -> Mapping[str, Task]:
    """Return the tasks that are in force when the settings list none."""
    return read_settings(STARTER / "tagwell.yaml").tasks


def _store_url(home: Path, settings: Settings) -> str | None:
    url = os.environ.get("TAGWELL_STORE") or settings.store
    if not url and (home / MOVED_TO).is_file():
        url = (home / MOVED_TO).read_text().strip()
    return normalize_url(url) if url else None


def _check_nothing_is_left_behind(home: Home) -> None:
    """Refuse an empty store if the home has trained models, as zero-shot ones would go live."""
    if not home.settings.store or home.registry.names() or (home.path / MOVED_TO).exists():
        return
    own = home.with_store(None).registry
    trained = [live.name for live in map(own.live, own.names()) if live and live.trained]
    if trained:
        url = home.store.url
        raise TagwellError(
            f"The store {url} has no models, but {home.path} has trained ones: "
            f"{', '.join(trained)}. Move them first, with `tagwell move --store {url}`. "
            "To start without them, use another home folder."
        )


def _add_starter_files(home: Path) -> None:
    if not (home / "tagwell.yaml").exists():
        shutil.copyfile(STARTER / "tagwell.yaml", home / "tagwell.yaml")
    _update_gitignore(home / ".gitignore")
    taxonomy_files.replace_superseded_countries(home)


def _update_gitignore(path: Path) -> None:
    """Append the patterns that the file lacks, except one that the user has negated with `!`."""
    if not path.exists():
        path.write_text(GITIGNORE)
        return
    written = path.read_bytes()
    present = {line.strip().removeprefix(b"!") for line in written.splitlines()}
    patterns = [line for line in GITIGNORE.encode().splitlines() if not line.startswith(b"#")]
    missing = [pattern for pattern in patterns if pattern not in present]
    if missing:
        path.write_bytes(b"\n".join([written.removesuffix(b"\n"), *missing, b""]))

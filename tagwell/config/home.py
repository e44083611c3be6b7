"""The home folder: settings, taxonomies, the catalogue, models and state."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from tagwell.config.settings import Settings, read_settings
from tagwell.config.starter_examples import examples_for
from tagwell.config.task_store import read_stored_tasks
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import file_hash
from tagwell_models.classifiers.zero_shot.examples import ExampleSet
from tagwell_models.registry import Registry
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy

STARTER = Path(__file__).parents[1] / "starter"
SUPERSEDED_COUNTRIES = "14fd22cfe9ce8c9f7ed83c897ea996e0a1e75bae9185e3e033ae3937a75c5dfc"
"""The SHA-256 of the first release's country.yaml, which lacks Kosovo."""
GITIGNORE = """# Records, with their personal data.
streams.db*
enrich.db*
state/
audience/
fetched/
write-key
webhook-secrets/
training/
discovery/
reports/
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
    def open(cls, path: Path | None = None) -> "Home":
        """Open $TAGWELL_HOME or ./.tagwell, and fill it with the starter files on first use."""
        path = (path or Path(os.environ.get("TAGWELL_HOME") or ".tagwell")).resolve()
        # It will hold form submissions, so other users of the machine are kept out.
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path / ".lock"):
            _add_starter_files(path)
        settings = read_settings(path / "tagwell.yaml")
        listed = settings.tasks or starter_tasks()
        merged = {**listed, **read_stored_tasks(path), **settings.tasks}
        tasks = {name: task for name, task in merged.items() if task}
        return cls(path, settings).with_tasks(tasks)

    def with_tasks(self, tasks: Mapping[str, Task]) -> "Home":
        return Home(self.path, msgspec.structs.replace(self.settings, tasks=tasks))

    @property
    def settings_file(self) -> Path:
        return self.path / "tagwell.yaml"

    @property
    def catalog_file(self) -> Path:
        return self.path / "catalog.json"

    @property
    def segments_file(self) -> Path:
        return self.path / "segments.json"

    @property
    def write_key_file(self) -> Path:
        return self.path / "write-key"

    @property
    def registry(self) -> Registry:
        return Registry(self.path / "models")

    def training_folder(self, name: str) -> Path:
        return self.path / "training" / name

    def discovery_folder(self, name: str) -> Path:
        return self.path / "discovery" / name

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
        return read_taxonomy(self.path / self.task(name).taxonomy)

    def starter_examples(self, taxonomy: Taxonomy) -> ExampleSet:
        """Return the starter examples of a taxonomy's labels, if it grew from a starter one."""
        return examples_for(taxonomy, STARTER)


def starter_tasks() -> Mapping[str, Task]:
    """Return the tasks that are in force when the settings list none."""
    return read_settings(STARTER / "tagwell.yaml").tasks


def _add_starter_files(home: Path) -> None:
    """Add what is missing. A file is replaced only if it is an older starter's, unedited."""
    (home / "taxonomies").mkdir(exist_ok=True)
    for source in STARTER.rglob("*.yaml"):
        target = home / source.relative_to(STARTER)
        if not target.exists():
            shutil.copyfile(source, target)
    _update_gitignore(home / ".gitignore")
    countries = home / "taxonomies" / "country.yaml"
    if not countries.exists() or file_hash(countries).hex() == SUPERSEDED_COUNTRIES:
        from tagwell_models.countries import country_taxonomy

        write_taxonomy(countries, country_taxonomy())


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

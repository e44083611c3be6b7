"""Puts taxonomy files into the store: the starter's, and those that a user keeps in a home."""

import logging
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import msgspec

from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.hashing import digest, file_hash
from tagwell_core.store.base import Store

logger = logging.getLogger(__name__)
STARTER = Path(__file__).parents[1] / "starter"
COUNTRIES = "taxonomies/country.yaml"
SUPERSEDED_COUNTRIES = "14fd22cfe9ce8c9f7ed83c897ea996e0a1e75bae9185e3e033ae3937a75c5dfc"
"""The SHA-256 of the first release's country.yaml, which lacks Kosovo."""
SETTINGS_LOCK = ".settings.lock"
"""It is held while a task's settings or its taxonomy file are replaced."""
SOURCES = "taxonomy-sources.json"
FORMAT = 1


class _Sources(msgspec.Struct):
    """In the store, all contents that came from homes. In a home, those that it had last."""

    digests: dict[str, list[str]] = {}
    format: int = FORMAT


def shared_key(path: str) -> str:
    """Return the key of a task's file in a store that is not the home."""
    parsed = PurePosixPath(path)
    if parsed.is_absolute() or ".." in parsed.parts:
        return f"taxonomies/{digest(path)[:8]}-{parsed.name}"
    return parsed.as_posix()


def add_starter_taxonomies(store: Store) -> None:
    """Add the starter taxonomies that the store lacks."""
    keys = [COUNTRIES, *(f"taxonomies/{path.name}" for path in STARTER.glob("taxonomies/*.yaml"))]
    if all(store.modified_at(key) is not None for key in keys):
        return
    with store.lock(".lock"):
        for key in keys:
            if store.modified_at(key) is None:
                with store.writing(key) as path:
                    write_atomically(path, _starter_content(key) or b"")


def replace_superseded_countries(home: Path) -> None:
    """Replace an older starter's list of countries, unless it was edited."""
    path = home / COUNTRIES
    if path.exists() and file_hash(path).hex() == SUPERSEDED_COUNTRIES:
        write_atomically(path, _starter_content(COUNTRIES) or b"")


def share_edits(home: Path, store: Store, paths: Iterable[str]) -> None:
    """Copy the taxonomy files that are new or edited in a home to a store that is elsewhere.

    A home's copy that is merely old changes nothing.
    """
    record = home / f".{SOURCES}"
    seen = _decode(record.read_bytes() if record.exists() else None, str(record))
    for path in dict.fromkeys(paths):
        key = shared_key(path)
        if not (home / path).is_file():
            continue
        content = (home / path).read_bytes()
        last_seen = seen.digests.get(key)
        if last_seen == [digest(content)] and store.modified_at(key) is not None:
            continue
        if _share(store, home / path, key, content, has_changed=last_seen is not None):
            seen.digests[key] = [digest(content)]
            with suppress(OSError):
                write_atomically(record, msgspec.json.encode(seen))


def _share(store: Store, path: Path, key: str, content: bytes, *, has_changed: bool) -> bool:
    """Copy one file if it is an edit. Returns False if it is one that can't be used."""

    def is_from_a_home(data: bytes) -> bool:
        known = _decode(store.read(SOURCES), store.locate(SOURCES)).digests.get(key, [])
        return digest(data) in known or data == _starter_content(key)

    def remember(data: bytes | None) -> bytes:
        sources = _decode(data, store.locate(SOURCES))
        sources.digests[key] = sorted({*sources.digests.get(key, []), digest(content)})
        return msgspec.json.encode(sources)

    stored = store.read(key)
    if stored is not None and not has_changed and is_from_a_home(content):
        return True
    if stored not in (None, content) and not is_from_a_home(stored or b""):
        _warn_once(
            f"The edits of {path} are not in use, because a command has changed the store's copy "
            "since. Use `tagwell taxonomy export` and `import` instead, and delete the file."
        )
        return False
    try:
        read_taxonomy(path)
    except TagwellError as error:
        _warn_once(f"The edits of {path} are not in use: {error}")
        return False
    with store.lock(SETTINGS_LOCK):
        if store.read(key) not in (stored, content):
            return False
        store.update(SOURCES, remember)
        if stored != content:
            store.write(key, content)
    return True


@cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


@cache
def _starter_content(key: str) -> bytes | None:
    if key != COUNTRIES:
        return (STARTER / key).read_bytes() if (STARTER / key).is_file() else None
    from tagwell_models.countries import country_taxonomy

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "country.yaml")
        write_taxonomy(path, country_taxonomy())
        return path.read_bytes()


def _decode(data: bytes | None, where: str) -> _Sources:
    sources = msgspec.json.decode(data, type=_Sources) if data else _Sources()
    check_format(sources.format, FORMAT, where)
    return sources

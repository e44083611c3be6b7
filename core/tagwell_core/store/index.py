"""The one object of an S3 store that changes: the list of its files and of the locks' holders."""

from fnmatch import fnmatchcase

import msgspec

from tagwell_core.errors import TagwellError, check_format

FORMAT = 1
NAME = "index.json"


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """Where a file's content is. Files with the same content share one object."""

    object: str
    """An object that never changes. It is deleted once no entry names it."""
    sha256: str
    size: int
    modified_at: int


class Index(msgspec.Struct):
    format: int = FORMAT
    generation: int = 0
    commits: list[str] = []
    """The ids of the latest changes. A writer that got no answer looks for its own here."""
    locks: dict[str, str] = {}
    files: dict[str, Entry] = {}

    def objects(self) -> set[str]:
        return {entry.object for entry in self.files.values()}


class _Header(msgspec.Struct):
    format: int


def decode_index(data: bytes, where: str) -> Index:
    try:
        check_format(msgspec.json.decode(data, type=_Header).format, FORMAT, where)
        return msgspec.json.decode(data, type=Index)
    except msgspec.DecodeError as error:
        raise TagwellError(f"{where} is damaged ({error}). Restore it from a backup.") from None


class Snapshot:
    """The index at one moment. A model server asks the same of it for each request."""

    def __init__(self, index: Index, etag: str | None) -> None:
        self.index = index
        self.etag = etag
        self._under: dict[str, dict[str, Entry]] = {}
        self._matches: dict[str, list[str]] = {}

    def under(self, key: str) -> dict[str, Entry]:
        """Return the entries of the file with this key, or of all the files in that folder."""
        if key in self._under:
            return self._under[key]
        found = entries_under(self.index, key)
        if found:
            self._under[key] = found
        return found

    def glob(self, pattern: str) -> list[str]:
        if pattern in self._matches:
            return self._matches[pattern]
        depth = pattern.count("/")
        keys = (key for key in self.index.files if key.count("/") == depth)
        found = sorted(key for key in keys if fnmatchcase(key, pattern))
        if found:
            self._matches[pattern] = found
        return found


def entries_under(index: Index, key: str) -> dict[str, Entry]:
    if key in index.files:
        return {key: index.files[key]}
    prefix = f"{key}/"
    return dict(sorted(item for item in index.files.items() if item[0].startswith(prefix)))

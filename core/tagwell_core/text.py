"""Normal forms of text, and the digests that identify it."""

import hashlib
import unicodedata
from functools import lru_cache
from pathlib import Path


def tidy(text: str) -> str:
    """The form that a model reads: NFC, single spaces, no empty lines."""
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    return "\n".join(line for line in lines if line)


def fold(text: str) -> str:
    """The form in which two values count as the same: letter case and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def digest(*parts: str | bytes | int) -> str:
    """32 hex digits that are stable across machines and releases, since ids are made of them."""
    hasher = hashlib.blake2b(digest_size=16)
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode()
        hasher.update(len(data).to_bytes(8, "big") + data)
    return hasher.hexdigest()


def file_hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def remembered_file_hash(path: Path) -> bytes:
    """Return `file_hash`, but read the file only if it changed since the last call."""
    found = path.stat()
    return _hash_once(path, (found.st_ino, found.st_size, found.st_mtime_ns))


@lru_cache(256)
def _hash_once(path: Path, stamp: tuple[int, ...]) -> bytes:
    return file_hash(path)

"""Digests of values, and hashes and checksums of files."""

import hashlib
import threading
import zlib
from pathlib import Path

from cachetools import LRUCache, cached

READ_SIZE = 2**20
MAX_REMEMBERED_FILES = 1000


def digest(*parts: str | bytes | int) -> str:
    """Return 32 hex digits. They are the same in every release, since ids are made of them."""
    hasher = hashlib.blake2b(digest_size=16)
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode()
        hasher.update(len(data).to_bytes(8, "big") + data)
    return hasher.hexdigest()


def file_hash(path: Path) -> bytes:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _file_identity(path: Path) -> tuple[int, ...]:
    """Return a key that changes when the file does, and that its hard links share."""
    stat = path.stat()
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns


@cached(LRUCache(MAX_REMEMBERED_FILES), key=_file_identity, lock=threading.Lock())
def remembered_file_hash(path: Path) -> bytes:
    """Return the SHA-256 of a file, which is read only if it changed since the last call."""
    return file_hash(path)


@cached(LRUCache(MAX_REMEMBERED_FILES), key=_file_identity, lock=threading.Lock())
def remembered_file_crc(path: Path) -> int:
    """Return the CRC-32 of a file, which is read only if it changed since the last call."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(READ_SIZE):
            crc = zlib.crc32(block, crc)
    return crc

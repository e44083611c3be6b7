import hashlib
import zlib

from tagwell_core.hashing import READ_SIZE, remembered_file_crc, remembered_file_hash


def test_a_remembered_hash_follows_a_change_of_the_file(tmp_path):
    path = tmp_path / "weights"
    for content in (b"small", b"large" * READ_SIZE):
        path.write_bytes(content)
        assert remembered_file_crc(path) == zlib.crc32(content)
        assert remembered_file_hash(path) == hashlib.sha256(content).digest()

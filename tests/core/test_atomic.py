import pytest

from tagwell_core.atomic import atomic_path, write_atomically


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    write_atomically(path, b"old")
    with pytest.raises(RuntimeError), atomic_path(path) as partial:
        partial.write_bytes(b"ne")
        raise RuntimeError
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: b"old"}


def test_a_private_file_stays_private_while_it_is_replaced(tmp_path):
    path = tmp_path / "file"
    path.touch(mode=0o600)
    with atomic_path(path) as partial:
        assert partial.stat().st_mode & 0o777 == 0o600
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_killed_writers_leftover_is_deleted_but_a_live_writers_is_not(tmp_path):
    path = tmp_path / "file[1]"
    (tmp_path / ".file[1].0123abcd.partial").write_bytes(b"personal data")
    with atomic_path(path) as partial:
        partial.write_bytes(b"slow")
        write_atomically(path, b"quick")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: b"slow"}

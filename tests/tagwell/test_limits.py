"""Input past a limit is refused by name, in a process that may not take much memory."""

import gzip
import resource
import subprocess
import zipfile

import pytest

from tests.stack import TAGWELL, environment

pytestmark = pytest.mark.slow


CAP = 1200 * 2**20
MIB = 2**20


def bomb(path, opening, filling):
    """Four gigabytes once it is unpacked, as gzip members end to end."""
    path.write_bytes(gzip.compress(opening) + gzip.compress(filling * (MIB // len(filling))) * 4000)


def workbook(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as strings,
    ):
        for _ in range(520):
            strings.write(b" " * MIB)


def nested_yaml(path):
    levels = [f"  l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    path.write_text("\n".join(["- id: a", "  l0: &l0 [x]", *levels, "  aliases: *l12"]))


SEND, IMPORT = ["send", "companies"], ["taxonomy", "import", "--task", "sector"]
CASES = {
    "table.csv.gz": (lambda x: bomb(x, b"id,name\n", b"1,a\n"), SEND, "limit of 512 MiB"),
    "blank.csv.gz": (lambda x: bomb(x, b"", b"\n"), SEND, "limit of 512 MiB"),
    "line.jsonl.gz": (lambda x: bomb(x, b'{"id": "', b"a"), SEND, "limit of 64 MiB"),
    "book.xlsx": (workbook, SEND, "limit of 512 MiB"),
    "deep.jsonl": (lambda x: x.write_text('{"a":' * 500_000), SEND, "nested too deeply"),
    "tree.yaml.gz": (lambda x: bomb(x, b"", b"- id: a\n"), IMPORT, "limit of 512 MiB"),
    "aliases.yaml": (nested_yaml, IMPORT, "aliases"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(home, tmp_path, name):
    make, command, cause = CASES[name]
    make(file := tmp_path / name)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    env = environment(home, OPENBLAS_NUM_THREADS="1")
    done = subprocess.run(
        [*TAGWELL, *command, file], env=env, preexec_fn=cap, capture_output=True, text=True
    )
    assert cause in done.stderr
    assert "Traceback" not in done.stderr

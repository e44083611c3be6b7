"""Opens a user's file, and turns its bytes into text."""

import gzip
import logging
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import Any, cast

from bs4 import UnicodeDammit

from tagwell_core.errors import TagwellError

logger = logging.getLogger(__name__)

MAX_BYTES = 512 * 2**20
"""The largest file that is held in memory, once it is unpacked."""
_CONTROL = re.compile("\0[^\0]|[\x01-\x08]")
"""Text has next to none of these. A run of NULs, which pads fixed-width exports, counts once."""


def name_of(file: str | Path) -> str:
    """Return the name by which messages refer to a file."""
    return "Standard input" if file == "-" else str(file)


def suffix_of(file: str | Path) -> str:
    """Return the suffix that names the format: `.csv` for `Leads.CSV.gz`."""
    return Path(str(file).lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(file: str | Path) -> Iterator[BufferedIOBase]:
    """Open a file, or standard input for `-`, and unpack it if it is gzipped."""
    name = name_of(file)
    try:
        with ExitStack() as stack:
            stream: BufferedReader[Any]
            if file != "-":
                stream = stack.enter_context(Path(file).open("rb"))
            elif isinstance(sys.stdin.buffer, BufferedReader):
                stream = sys.stdin.buffer
            else:
                # A stand-in for stdin, as in a command that is run in-process, can't peek.
                stream = BufferedReader(cast(Any, sys.stdin.buffer))
                stack.callback(stream.detach)
            gzipped = stream.peek(2).startswith(b"\x1f\x8b")
            yield gzip.GzipFile(fileobj=stream) if gzipped else stream
    except FileNotFoundError:
        raise TagwellError(f"There is no file {name}. Check the path.") from None
    except IsADirectoryError:
        raise TagwellError(f"{name} is a folder. Name a file in it.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise TagwellError(
            f"{name} is a damaged or incomplete gzip file ({error}). Copy or export it again."
        ) from None
    except OSError as error:
        raise TagwellError(f"{name} can't be read: {error.strerror or error}.") from None


def read_whole(stream: BufferedIOBase, name: str) -> bytes:
    data = stream.read(MAX_BYTES + 1)
    check_size(len(data), name)
    return data


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise TagwellError(
            f"{name} is over the limit of {MAX_BYTES >> 20} MiB, unpacked. "
            "Split it, or save it as JSON Lines, which may have any size."
        )


def decode(data: bytes, name: str) -> str:
    """Decode a file by its byte order mark, else as UTF-8, else as Windows-1252."""
    if not data.removeprefix(BOM_UTF8):
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters or len(_CONTROL.findall(text[:1000])) > 8:
        raise TagwellError(
            f"{name} is a binary file, or text in an encoding that can't be read. "
            "Save it as UTF-8 text (in Excel, as CSV UTF-8 or xlsx)."
        )
    if not str(decoded.original_encoding).startswith("utf"):
        logger.warning(
            "%s is not UTF-8, so it is read as %s. If letters come out wrong, save it as UTF-8.",
            name,
            decoded.original_encoding,
        )
    return text

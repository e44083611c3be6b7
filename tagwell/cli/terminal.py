"""Writes to the terminal. Data goes to stdout, and progress and messages go to stderr."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec
from cachetools import TTLCache
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from tagwell.reporting import Reporter, printable

T = TypeVar("T")
PACKAGES = ("tagwell", "tagwell_core", "tagwell_models", "tagwell_streams", "tagwell_trainers")
KAFKA_CLIENTS = ("aiokafka", "faust", "mode")
_recent: TTLCache[str, bool] = TTLCache(maxsize=100, ttl=30)


def say(message: str) -> None:
    """Write a message for a person to stderr."""
    print(message, file=sys.stderr, flush=True)


def emit(line: bytes) -> None:
    """Write a line of data to stdout."""
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def emit_json(value: object) -> None:
    emit(msgspec.json.encode(value))


def emit_event(key: bytes | None, value: bytes | None) -> None:
    """Write an event on one line. A tombstone has no JSON of its own, so it is given some."""
    if value is None:
        value = msgspec.json.encode({"key": (key or b"").decode(errors="replace"), "deleted": True})
    emit(value.replace(b"\r", b" ").replace(b"\n", b" "))


class TerminalReporter(Reporter):
    """Shows a service's notices and progress on stderr."""

    def notice(self, message: str) -> None:
        say(message)

    def counting(self, items: Iterable[T], unit: str) -> Iterator[T]:
        """Yield the items and show their count, unless the data itself is scrolling by."""
        columns = SpinnerColumn(), TextColumn("{task.completed:,.0f} " + unit), TimeElapsedColumn()
        hidden = sys.stdout.isatty() or not sys.stderr.isatty()
        console = Console(stderr=True)
        with Progress(
            *columns, console=console, transient=True, redirect_stdout=False, disable=hidden
        ) as progress:
            task = progress.add_task(unit, total=None)
            for item in items:
                yield item
                progress.advance(task)

    def progress_bars(self) -> Progress:
        """Return bars that are drawn only on a terminal. A log gets just the messages."""
        console = Console(stderr=True, highlight=False, soft_wrap=not sys.stderr.isatty())
        return Progress(console=console, transient=True, disable=not console.is_terminal)


TERMINAL = TerminalReporter()


def _is_not_repeated(record: logging.LogRecord) -> bool:
    """Drop repeats from Kafka's clients, which log each retry for each partition and group."""
    if not record.name.startswith(KAFKA_CLIENTS) or record.exc_info:
        return True
    message = str(record.msg)
    if message in _recent:
        return False
    _recent[message] = True
    return True


def log_to_stderr(role: str | None = None) -> None:
    """Send the log to stderr. A role's lines start with the time and its name."""
    prefix = f"%(asctime)s {role}: " if role else ""
    logging.basicConfig(format=prefix + "%(message)s", datefmt="%H:%M:%S", force=True)
    logging.root.handlers[0].addFilter(_is_not_repeated)
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    # They report each rebalance and each retry. A command says what failed in its own words.
    for library in KAFKA_CLIENTS:
        logging.getLogger(library).setLevel(logging.ERROR if role else logging.CRITICAL)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        emit(printable("  ".join(map(str.ljust, row, widths)).rstrip()).encode())

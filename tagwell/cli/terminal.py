"""Data goes to stdout; progress and messages go to stderr."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec
from cachetools import TTLCache
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

T = TypeVar("T")
_recent: TTLCache[str, bool] = TTLCache(100, 30)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def emit(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def emit_event(key: bytes | None, value: bytes | None) -> None:
    """One line for a message. A tombstone has no JSON of its own, so it is given some."""
    if value is None:
        value = msgspec.json.encode({"key": (key or b"").decode(errors="replace"), "deleted": True})
    emit(value.replace(b"\r", b" ").replace(b"\n", b" "))


def printable(text: str) -> str:
    """Users' text on one line, with nothing that a terminal would act on."""
    return "".join(char if char.isprintable() else " " for char in text)


def counting(items: Iterable[T], what: str) -> Iterator[T]:
    """Show how far it has got, unless the data itself is scrolling by."""
    columns = SpinnerColumn(), TextColumn("{task.completed:,.0f} " + what), TimeElapsedColumn()
    hidden = sys.stdout.isatty() or not sys.stderr.isatty()
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=hidden
    ) as progress:
        task = progress.add_task(what, total=None)
        for item in items:
            yield item
            progress.advance(task)


def progress_bars() -> Progress:
    """In a log only the messages are left."""
    console = Console(stderr=True, highlight=False, soft_wrap=not sys.stderr.isatty())
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def _is_news(record: logging.LogRecord) -> bool:
    """aiokafka says the same ten times a second for as long as a broker is down."""
    if not record.name.startswith("aiokafka"):
        return True
    if is_new := (message := record.getMessage()) not in _recent:
        _recent[message] = True
    return is_new


def log_to_stderr(role: str | None = None) -> None:
    prefix = f"%(asctime)s {role}: " if role else ""
    logging.basicConfig(format=prefix + "%(message)s", datefmt="%H:%M:%S", force=True)
    logging.root.handlers[0].addFilter(_is_news)
    for package in ("models", "streams", "trainers", "tagwell"):
        logging.getLogger(package).setLevel(logging.INFO)
    # They report each rebalance and each retry. A command says what failed in its own words.
    for library in ("aiokafka", "faust", "mode"):
        logging.getLogger(library).setLevel(logging.ERROR if role else logging.CRITICAL)

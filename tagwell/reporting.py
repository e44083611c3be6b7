"""How a service tells its caller about progress, without printing anything itself."""

import io
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, TypeVar, cast

if TYPE_CHECKING:
    from rich.progress import Progress

logger = logging.getLogger(__name__)
T = TypeVar("T")
NOTICE_SECONDS = 5


class Reporter:
    """Receives a service's notices and progress. This base class logs notices and shows no bars."""

    def notice(self, message: str) -> None:
        """Take a message that is meant for the person who started the work."""
        logger.info("%s", message)

    def counting(self, items: Iterable[T], unit: str) -> Iterator[T]:
        """Yield the items. A subclass may show how many `unit`, such as rows, have gone by."""
        return iter(items)

    @contextmanager
    def progress(self, activity: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with how much of `total` is done. A total of 0 is unknown.

        Where no bar can be drawn, a long activity gives a notice every few seconds.
        """
        with self.progress_bars() as bars:
            task = bars.add_task(activity, total=total or None)
            last_notice = time.monotonic()

            def reach(done: int) -> None:
                nonlocal last_notice
                bars.update(task, completed=done)
                if bars.disable and time.monotonic() - last_notice > NOTICE_SECONDS:
                    last_notice = time.monotonic()
                    amount = f"{done / total:.0%}" if done <= total > 0 else f"{done:,}"
                    self.notice(f"{activity}: {amount}")

            yield reach

    def progress_bars(self) -> "Progress":
        """Return the progress bars of a long job. Messages printed to them become notices."""
        from rich.console import Console
        from rich.progress import Progress

        stream = cast(IO[str], _NoticeStream(self.notice))
        return Progress(console=Console(file=stream, soft_wrap=True), disable=True)


class RecordingReporter(Reporter):
    """Keeps the notices, for a caller that shows them once the work has ended."""

    def __init__(self) -> None:
        self.notices: list[str] = []

    def notice(self, message: str) -> None:
        self.notices.append(message)

    @property
    def text(self) -> str:
        return "\n".join(self.notices)


class _NoticeStream(io.TextIOBase):
    def __init__(self, notice: Callable[[str], None]) -> None:
        self._notice = notice

    def write(self, text: str) -> int:
        if text.strip():
            self._notice(text.rstrip())
        return len(text)


def printable(text: str) -> str:
    """Return a user's text on one line, with no character that a terminal would act on."""
    return "".join(char if char.isprintable() else " " for char in text)

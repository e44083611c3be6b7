"""How a service tells its caller about progress, without printing anything itself."""

import io
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING, TypeVar, cast

if TYPE_CHECKING:
    from rich.progress import Progress

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Reporter:
    """Receives a service's notices and progress. This base class logs notices and shows no bars."""

    def notice(self, message: str) -> None:
        """Take a message that is meant for the person who started the work."""
        logger.info("%s", message)

    def counting(self, items: Iterable[T], unit: str) -> Iterator[T]:
        """Yield the items. A subclass may show how many `unit`, such as rows, have gone by."""
        return iter(items)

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

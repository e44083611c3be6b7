"""Reports progress through the caller's `rich` Progress, the only way that trainers print."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from more_itertools import chunked
from rich.progress import Progress

T = TypeVar("T")


def log_to(progress: Progress, message: str) -> None:
    """Print a line of plain text above the progress bars."""
    progress.console.print(message, markup=False, highlight=False, soft_wrap=True)


class ProgressReporter:
    """A mixin for a context that has a `progress`."""

    progress: Progress

    def log(self, message: str) -> None:
        log_to(self.progress, message)

    def track_chunks(
        self, items: Sequence[T], description: str, *, size: int = 256
    ) -> Iterator[list[T]]:
        """Yield the items in chunks, and show a progress bar meanwhile."""
        bar = self.progress.add_task(description, total=len(items))
        for chunk in chunked(items, size):
            yield chunk
            self.progress.advance(bar, len(chunk))
        self.progress.remove_task(bar)

"""The documents of a run. Their texts wait on disk, so a corpus may be larger than memory."""

from collections.abc import Iterable
from datetime import datetime
from typing import IO

import msgspec

from tagwell_core.errors import TooLittleText
from tagwell_core.text import text_key
from tagwell_models.classifiers.junk import is_junk

MIN_TEXTS = 10
NO_TEXT = -1

DocumentId = str | int


class Document(msgspec.Struct, frozen=True):
    id: DocumentId
    text: str
    """Empty if the document is to get no topic."""
    vertical: str | None = None
    at: datetime | None = None


class Corpus:
    """A text is held once, however many rows have it, so duplicates don't make a topic."""

    def __init__(
        self, documents: Iterable[Document], spool: IO[bytes], longest: int, unsure: bool = False
    ) -> None:
        self.ids: list[DocumentId] = []
        self.times: list[datetime | None] = []
        self.rows: list[int] = []
        """For each row, the number of its text."""
        self.numbers: dict[str, int] = {}
        """By the key of the text."""
        self.verticals: list[str | None] = []
        self._spool, self._ends = spool, [0]
        for document in documents:
            self.ids.append(document.id)
            self.times.append(document.at)
            self.rows.append(self._add(document.text[:longest], document.vertical))
        self.keys = list(self.numbers)
        if len(self.keys) < MIN_TEXTS:
            others = "with no text, only filler or a sure label" if unsure else "empty or filler"
            raise TooLittleText(
                f"Too little text: discovery needs at least {MIN_TEXTS} different texts, and "
                f"found {len(self.keys)}. Rows: {len(self.rows):,}; {others}: "
                f"{self.rows.count(NO_TEXT):,}."
            )

    def texts(self, numbers: Iterable[int]) -> list[str]:
        found = []
        for number in numbers:
            self._spool.seek(self._ends[number])
            found.append(self._spool.read(self._ends[number + 1] - self._ends[number]).decode())
        return found

    def sample(self, size: int) -> list[int]:
        """By hash, so the rows' order does not matter, and a rerun draws mostly the same ones."""
        return sorted(range(len(self.keys)), key=self.keys.__getitem__)[:size]

    def _add(self, text: str, vertical: str | None) -> int:
        if is_junk(text):
            return NO_TEXT
        if (key := text_key(text)) not in self.numbers:
            self.numbers[key] = len(self.numbers)
            self.verticals.append(vertical)
            self._ends.append(self._ends[-1] + self._spool.write(text.encode()))
        return self.numbers[key]

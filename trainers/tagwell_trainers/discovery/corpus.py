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
    """The distinct texts of some documents.

    A text is held once, however many rows have it, so duplicates don't make a topic.
    """

    def __init__(
        self,
        documents: Iterable[Document],
        spool: IO[bytes],
        max_characters: int,
        unsure: bool = False,
    ) -> None:
        self.ids: list[DocumentId] = []
        self.times: list[datetime | None] = []
        self.rows: list[int] = []
        """For each row, the number of its text, or NO_TEXT."""
        self.numbers: dict[str, int] = {}
        """The number of each text, by its key."""
        self.verticals: list[str | None] = []
        self.empty_rows = 0
        self._spool = spool
        self._offsets = [0]
        for document in documents:
            self.ids.append(document.id)
            self.times.append(document.at)
            self.empty_rows += not document.text
            self.rows.append(self._add(document.text[:max_characters], document.vertical))
        self.keys = list(self.numbers)
        if len(self.keys) < MIN_TEXTS:
            others = "with no text, only filler or a sure label" if unsure else "empty or filler"
            raise TooLittleText(
                f"Too little text: discovery needs at least {MIN_TEXTS} different texts, and "
                f"found {len(self.keys)}. Rows: {len(self.rows):,}; {others}: "
                f"{self.rows.count(NO_TEXT):,}."
            )

    def texts(self, numbers: Iterable[int]) -> list[str]:
        """Read the texts with these numbers from disk."""
        texts = []
        for number in numbers:
            self._spool.seek(self._offsets[number])
            texts.append(
                self._spool.read(self._offsets[number + 1] - self._offsets[number]).decode()
            )
        return texts

    def sample(self, size: int) -> list[int]:
        """Return the numbers of a sample of texts.

        It is drawn by hash, so the rows' order does not matter, and a rerun draws mostly the same
        ones.
        """
        return sorted(range(len(self.keys)), key=self.keys.__getitem__)[:size]

    def _add(self, text: str, vertical: str | None) -> int:
        """Store a text unless it is known, and return its number. Junk gets NO_TEXT."""
        if is_junk(text):
            return NO_TEXT
        key = text_key(text)
        if key not in self.numbers:
            self.numbers[key] = len(self.numbers)
            self.verticals.append(vertical)
            self._offsets.append(self._offsets[-1] + self._spool.write(text.encode()))
        return self.numbers[key]

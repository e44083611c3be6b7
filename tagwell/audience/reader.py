"""All that a question needs: the store with its caches, and the home's settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from tagwell.audience.columns import Columns
from tagwell.audience.indexer import read_profile
from tagwell.audience.store import ReadStore
from tagwell.audience.vector_index import Embedder, PageIndex, Vector, unpack
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_streams.events import Profile
from tagwell_streams.intake.urls import canonical_url

T = TypeVar("T")
RECENT_DAYS, EARLIER_DAYS = 21, 84
LONGEST_PHRASE = 2000


class Unknown(TagwellError):
    """The visitor, page or segment that a question names is not there."""


@dataclass(frozen=True)
class Rows(Generic[T]):
    """An answer whose rows are made only when they are wanted."""

    total: int
    between: Callable[[int, int], Sequence[T]]

    @staticmethod
    def of(rows: Sequence[T]) -> "Rows[T]":
        return Rows(len(rows), lambda start, stop: rows[start:stop])


class Reader:
    def __init__(self, home: Home, store: ReadStore) -> None:
        self.home, self.store, self.settings = home, store, home.settings.audience
        self.columns, self.index = Columns(store), PageIndex(store)
        self.embed = Embedder(home.settings.models)
        self._taxonomies: dict[str, tuple[int, Taxonomy]] = {}

    def taxonomy(self, task: str) -> Taxonomy:
        """As its file is now, so that a merge counts before any sweep has run."""
        changed = (self.home.path / self.home.task(task).taxonomy).stat().st_mtime_ns
        if task not in self._taxonomies or self._taxonomies[task][0] != changed:
            self._taxonomies[task] = changed, self.home.taxonomy(task)
        return self._taxonomies[task][1]

    def label(self, task: str, spelling: str) -> Label:
        taxonomy = self.taxonomy(task)
        if label := taxonomy[spelling] if spelling in taxonomy else taxonomy.find(spelling):
            return label
        raise TagwellError(
            f"{spelling!r} is not one label of {task}. "
            f"`tagwell taxonomy show --task {task}` lists them."
        )

    def under(self, task: str, spellings: Sequence[str]) -> set[str]:
        """The ids of these labels, of those below them, and of those merged into any."""
        taxonomy, tops = self.taxonomy(task), {self.label(task, x).id for x in spellings}
        ids = list(tops)
        for label_id in ids:
            ids += [child.id for child in taxonomy.children(label_id)]
        wanted = set(ids)
        return {x.id for x in taxonomy.resolving if taxonomy[x.id].id in wanted}

    def profile(self, visitor: str) -> Profile:
        if event := self.store.one("SELECT event FROM profiles WHERE visitor=?", visitor):
            return read_profile(event)
        raise Unknown(f"There is no profile of the visitor {visitor!r}.")

    def url(self, written: str) -> str:
        try:
            return canonical_url(written, self.home.settings.streams.ignored_url_parameters)
        except ValueError as error:
            raise TagwellError(str(error)) from error

    def need_vectors(self) -> None:
        """Called before a question uses pages' vectors."""

    def page_vector(self, url: str) -> Vector | None:
        self.need_vectors()
        query = "SELECT v.vector FROM pages p JOIN vectors v ON v.id = p.vector WHERE url=?"
        return unpack(stored) if (stored := self.store.one(query, url)) else None

    def known_vector(self, url: str) -> Vector:
        if (vector := self.page_vector(self.url(url))) is None:
            raise Unknown(f"No page with a text has the URL {url!r}, or it is not indexed yet.")
        return vector

    def phrase_vector(self, phrase: str) -> Vector:
        if not 0 < len(phrase.strip()) <= LONGEST_PHRASE:
            raise TagwellError(f"A phrase has 1 to {LONGEST_PHRASE:,} characters.")
        self.need_vectors()
        vector: Vector = self.embed([phrase])[0]
        return vector

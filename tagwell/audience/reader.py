"""Gives queries the read store, its caches and the home's settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from cachetools import LRUCache

from tagwell.audience.embeddings import Embed, LocalEmbed, Vector, decode_vector
from tagwell.audience.profile_arrays import ColumnCache
from tagwell.audience.store import NotFound as NotFound
from tagwell.audience.store import ReadStore
from tagwell.audience.taxonomies import current_taxonomy
from tagwell.audience.vector_index import PageIndex
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_streams.intake.urls import canonical_url

T = TypeVar("T")
RECENT_DAYS = 21
BASELINE_DAYS = 84
"""Trends and surges compare the recent days with this many days before them."""
MAX_PHRASE_CHARACTERS = 2000
MAX_CACHED_PHRASES = 1000
ROW_BATCH_SIZE = 5000
"""How many rows an export builds at a time."""


@dataclass(frozen=True)
class Rows(Generic[T]):
    """The result of a query. `between(start, stop)` builds a slice of its rows on demand."""

    total: int
    between: Callable[[int, int], Sequence[T]]

    @staticmethod
    def of(rows: Sequence[T]) -> "Rows[T]":
        return Rows(len(rows), lambda start, stop: rows[start:stop])


class AudienceReader:
    """A connection to the read store, with the lookups and caches that queries share."""

    def __init__(self, home: Home, store: ReadStore, embed: Embed | None = None) -> None:
        """Without `embed`, texts are embedded in this process."""
        self.home = home
        self.store = store
        self.settings = home.settings.audience
        self.columns = ColumnCache(store, self.settings.half_life_days)
        self.index = PageIndex(store)
        self.embed = embed or LocalEmbed(home.settings.models)
        self._phrase_vectors: LRUCache[str, Vector] = LRUCache(MAX_CACHED_PHRASES)

    @property
    def form_tasks(self) -> list[str]:
        """The names of the tasks that tag registrations."""
        return self.tasks_of("registrations")

    def tasks_of(self, stream: str) -> list[str]:
        return [name for name, task in self.home.settings.tasks.items() if task.stream == stream]

    def taxonomy(self, task: str) -> Taxonomy:
        return current_taxonomy(self.home, task)

    def label(self, task: str, name: str) -> Label:
        """Return the label that has this id, name or alias."""
        taxonomy = self.taxonomy(task)
        label = taxonomy[name] if name in taxonomy else taxonomy.find(name)
        if label:
            return label
        raise TagwellError(
            f"{name!r} is not one label of {task}. "
            f"`tagwell taxonomy show --task {task}` lists them."
        )

    def subtree_ids(self, task: str, names: Sequence[str]) -> set[str]:
        """Return the ids of these labels, of those below them, and of those merged into any."""
        taxonomy = self.taxonomy(task)
        ids = list({self.label(task, name).id for name in names})
        # The list grows as it is read, which walks the tree breadth first.
        for label_id in ids:
            ids += [child.id for child in taxonomy.children(label_id)]
        wanted = set(ids)
        return {label.id for label in taxonomy.resolving if taxonomy[label.id].id in wanted}

    def canonical_url(self, url: str) -> str:
        try:
            return canonical_url(url, self.home.settings.streams.ignored_url_parameters)
        except ValueError as error:
            raise TagwellError(str(error)) from error

    def ensure_vectors(self) -> None:
        """Prepare for a query that uses pages' vectors. A subclass may embed waiting pages here."""

    def page_vector(self, url: str) -> Vector | None:
        self.ensure_vectors()
        query = "SELECT v.vector FROM pages p JOIN vectors v ON v.id = p.vector WHERE url=?"
        stored = self.store.one(query, url)
        return decode_vector(stored) if stored else None

    def require_page_vector(self, url: str) -> Vector:
        """Return the vector of the page at a URL that a user wrote, or raise NotFound."""
        vector = self.page_vector(self.canonical_url(url))
        if vector is None:
            raise NotFound(f"No page with a text has the URL {url!r}, or it is not indexed yet.")
        return vector

    def phrase_vector(self, phrase: str) -> Vector:
        if not 0 < len(phrase.strip()) <= MAX_PHRASE_CHARACTERS:
            raise TagwellError(f"A phrase has 1 to {MAX_PHRASE_CHARACTERS:,} characters.")
        self.ensure_vectors()
        if phrase not in self._phrase_vectors:
            [vector] = self.embed([phrase], "phrases")
            if vector is None:
                raise TagwellError("The encoder fails on this phrase. Put it in other words.")
            self._phrase_vectors[phrase] = vector
        return self._phrase_vectors[phrase]

"""What every method forms its topics from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from more_itertools import chunked
from rich.progress import Progress

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_trainers.discovery.llm import AT_A_TIME, Chat, Llm
from tagwell_trainers.discovery.neighbours import Groups
from tagwell_trainers.discovery.settings import DiscoverySettings
from tagwell_trainers.discovery.terms import TermCounter

T = TypeVar("T")


@dataclass(frozen=True)
class Tools:
    settings: DiscoverySettings
    encoder: TextEncoder
    llm: Llm | None
    progress: Progress

    def say(self, message: str) -> None:
        self.progress.console.print(message, markup=False, highlight=False, soft_wrap=True)

    def in_chunks(self, items: Sequence[T], doing: str, size: int = 256) -> Iterator[list[T]]:
        bar = self.progress.add_task(doing, total=len(items))
        for some in chunked(items, size):
            yield some
            self.progress.advance(bar, len(some))
        self.progress.remove_task(bar)

    def read(self, texts: Sequence[str]) -> list[Floats]:
        """The vectors of each text's windows."""
        return [
            x for some in self.in_chunks(texts, "reading") for x in self.encoder.embed_windows(some)
        ]

    def ask(self, chats: Sequence[Chat], opening: str, most_tokens: int) -> Iterator[str]:
        for some in self.in_chunks(chats, "asking the LLM", AT_A_TIME):
            yield from self.llm(some, opening, most_tokens) if self.llm else [""] * len(some)


@dataclass(frozen=True)
class Space:
    """Embeddings less their mean, since what a whole corpus shares tells no topic from another."""

    mean: Floats

    def __call__(self, embeddings: Floats) -> Floats:
        return l2_normalize(embeddings - self.mean)


@dataclass(frozen=True)
class Sample:
    texts: list[str]
    terms: TermCounter
    vectors: Floats
    """The sentence embeddings of the whole texts."""
    joined: Floats
    """With the LDA mix."""
    wanted: int | None
    """A method gives at least this many groups if it can. More are merged afterwards."""
    strays: bool = False
    """Whether many of the texts are expected to belong to no topic."""

    @property
    def components(self) -> int:
        """For a method that must be told how many topics there are."""
        return self.wanted or int(np.clip(len(self.texts) ** 0.5 / 2, 2, 100))


Method = Callable[[Sample, Tools], Groups]

"""The input of every clustering method: the sample, and the models and settings of the run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rich.progress import Progress

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.encoders.window_sample import BATCH_SIZE, embed_window_sample
from tagwell_trainers.discovery.keywords import TermCounter
from tagwell_trainers.discovery.llm import CHAT_BATCH_SIZE, Chat, Llm
from tagwell_trainers.discovery.neighbours import Groups
from tagwell_trainers.discovery.non_answers import NonAnswerDetector
from tagwell_trainers.discovery.settings import DiscoverySettings
from tagwell_trainers.progress import ProgressReporter


@dataclass(frozen=True)
class DiscoveryContext(ProgressReporter):
    """The settings, models and progress bars of one discovery run."""

    settings: DiscoverySettings
    encoder_name: str
    encoder: TextEncoder
    llm: Llm | None
    progress: Progress

    @cached_property
    def non_answers(self) -> NonAnswerDetector:
        return NonAnswerDetector(self.encoder)

    def embed_windows(self, texts: Sequence[str]) -> list[Floats]:
        """Return the vectors of a few windows of each text."""
        chunks = self.track_chunks(texts, "reading", size=BATCH_SIZE)
        return [windows for chunk in chunks for windows in embed_window_sample(self.encoder, chunk)]

    def ask(self, chats: Sequence[Chat], opening: str, max_tokens: int) -> Iterator[str]:
        """Yield the LLM's reply to each chat. With no LLM, the replies are empty."""
        for batch in self.track_chunks(chats, "asking the LLM", size=CHAT_BATCH_SIZE):
            yield from self.llm(batch, opening, max_tokens) if self.llm else [""] * len(batch)


@dataclass(frozen=True)
class MeanCentering:
    """Subtracts the corpus's mean embedding, since what all texts share tells no topics apart."""

    mean: Floats

    def __call__(self, embeddings: Floats) -> Floats:
        return l2_normalize(embeddings - self.mean)


@dataclass(frozen=True)
class Sample:
    """The documents that topics are formed from."""

    texts: list[str]
    terms: TermCounter
    vectors: Floats
    """The centred embeddings of the whole texts."""
    combined: Floats
    """The embeddings, concatenated with the LDA mixtures."""
    is_known: Floats
    """1 for each text that had a topic in the previous run, and 0 for the others."""
    n_topics: int | None
    """A method gives at least this many groups if it can. More are merged afterwards."""
    expect_outliers: bool = False
    """Whether many of the texts are expected to belong to no topic."""

    @property
    def n_components(self) -> int:
        """Return a number of topics, for a method that must be told one."""
        return self.n_topics or int(np.clip(len(self.texts) ** 0.5 / 2, 2, 100))


ClusteringMethod = Callable[[Sample, DiscoveryContext], Groups]

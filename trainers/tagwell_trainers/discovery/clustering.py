"""The first half of a run: from a corpus to a sample whose documents have topics, by number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_trainers.discovery.corpus import Corpus
from tagwell_trainers.discovery.keywords import group_counts
from tagwell_trainers.discovery.lda import Lda, fit_verticals, join
from tagwell_trainers.discovery.merging import merge_down
from tagwell_trainers.discovery.methods.registry import method
from tagwell_trainers.discovery.neighbours import NONE, Groups, place_outliers, renumber
from tagwell_trainers.discovery.previous import Previous
from tagwell_trainers.discovery.sample import Sample, Space, Tools
from tagwell_trainers.discovery.stability import Earlier, Matched, match
from tagwell_trainers.discovery.terms import TermCounter

FOREIGN = 0.05
"""The share of texts in other languages from which the user is told."""


@dataclass(frozen=True)
class Formed:
    numbers: list[int]
    """Of the corpus's texts that are in the sample."""
    sample: Sample
    pages: list[Floats]
    space: Space
    lda: list[Lda]
    matched: Matched

    @cached_property
    def groups(self) -> dict[int, Groups]:
        """The rows of each topic that has some."""
        topics = self.matched.topics
        return {x: np.flatnonzero(topics == x) for x in np.unique(topics).tolist() if x != NONE}


def form(
    corpus: Corpus, name: str, wanted: int | None, strays: bool, previous: Previous, tools: Tools
) -> Formed:
    """With `strays`, many texts are expected to belong to no topic, so outliers stay outliers."""
    settings, numbers = tools.settings, corpus.sample(tools.settings.sample)
    if wanted and wanted > len(numbers) // 2:
        raise TagwellError(f"{len(numbers):,} different texts are too few for {wanted:,} topics.")
    texts = corpus.texts(numbers)
    tools.say(f"Reading {len(texts):,} of {len(corpus.keys):,} different texts.")
    pages, terms = tools.read(texts), TermCounter(texts)
    if (foreign := len(texts) - terms.languages["en"]) > FOREIGN * len(texts):
        tools.say(
            f"About {foreign:,} texts are not in English. Unless models.encoder is multilingual, "
            "they are grouped by language more than by subject: see docs/discovery.md."
        )
    space = Space(mean_pool(pages).mean(axis=0))
    vectors = space(mean_pool(pages))

    tools.say("Forming topics.")
    models = fit_verticals(terms.counts, [corpus.verticals[x] for x in numbers], settings.seed)
    joined = join(vectors, terms.counts, models, settings.lda_weight)
    sample = Sample(texts, terms, vectors, joined, wanted, strays)
    groups = renumber(method(name)(sample, tools))
    if groups.max() == NONE:
        raise TooLittleText("No topic stands out in these texts. Add more, or set --topics.")
    if not strays:
        groups = renumber(place_outliers(joined, groups))
    if wanted and groups.max() >= wanted:
        groups = merge_down(groups, group_counts(terms.counts, groups, groups.max() + 1), wanted)

    matched = Matched(groups)
    if previous.members:
        keys = [corpus.keys[number] for number in numbers]
        matched = match(vectors, groups, _earlier(previous, keys, sample, space, tools), wanted)
    return Formed(numbers, sample, pages, space, models, matched)


def _earlier(
    previous: Previous, keys: Sequence[str], sample: Sample, space: Space, tools: Tools
) -> Earlier:
    """Its texts are embedded again where they are gone, so the encoder may change between runs."""
    numbers = {topic: number for number, topic in enumerate(previous.ids)}
    at = {text: row for row, text in enumerate(sample.texts)}
    rows = np.array([at.get(text, NONE) for text, _ in previous.members])
    vectors = sample.vectors[rows]
    if gone := [text for text, _ in previous.members if text not in at]:
        vectors[rows == NONE] = space(mean_pool(tools.read(gone)))
    topics: Groups = np.array([numbers[topic] for _, topic in previous.members])
    pinned = np.array([numbers.get(previous.topics.get(key, ""), NONE) for key in keys])
    return Earlier(vectors, topics, rows, pinned)

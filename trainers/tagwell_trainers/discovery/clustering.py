"""The first half of a run: embeds a sample of the corpus, and clusters it into numbered topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_trainers.discovery.corpus import Corpus
from tagwell_trainers.discovery.hierarchy import merge_down
from tagwell_trainers.discovery.keywords import TermCounter, group_counts
from tagwell_trainers.discovery.lda import LdaModel, combine_with_embeddings, fit_verticals
from tagwell_trainers.discovery.methods.registry import load_method
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups, place_outliers, renumber
from tagwell_trainers.discovery.previous_run import PreviousRun
from tagwell_trainers.discovery.sample import DiscoveryContext, MeanCentering, Sample
from tagwell_trainers.discovery.topic_matching import PreviousSample, TopicMatch, match

FOREIGN_WARNING_SHARE = 0.05
"""The share of texts in other languages from which the user is told."""


@dataclass(frozen=True)
class Clustering:
    """A sample of the corpus, with the topic of each of its documents."""

    numbers: list[int]
    """The corpus's number for each text of the sample."""
    sample: Sample
    window_vectors: list[Floats]
    center: MeanCentering
    lda: list[LdaModel]
    matched: TopicMatch

    @cached_property
    def groups(self) -> dict[int, Groups]:
        """Return the rows of the sample for each topic that has any."""
        topics = self.matched.topics
        return {
            topic: np.flatnonzero(topics == topic)
            for topic in np.unique(topics).tolist()
            if topic != OUTLIER
        }


def cluster_corpus(
    corpus: Corpus,
    method_name: str,
    n_topics: int | None,
    expect_outliers: bool,
    previous: PreviousRun,
    context: DiscoveryContext,
) -> Clustering:
    """Cluster a sample, and match the clusters to the previous run's topics.

    With `expect_outliers`, many texts may belong to no topic, so outliers are not reassigned.
    """
    settings = context.settings
    numbers = corpus.sample(settings.sample)
    if n_topics and n_topics > len(numbers) // 2:
        raise TagwellError(f"{len(numbers):,} different texts are too few for {n_topics:,} topics.")
    texts = corpus.texts(numbers)
    context.log(f"Reading {len(texts):,} of {len(corpus.keys):,} different texts.")
    window_vectors = context.embed_windows(texts)
    terms = TermCounter(texts)
    foreign = len(texts) - terms.languages["en"]
    if foreign > FOREIGN_WARNING_SHARE * len(texts):
        context.log(
            f"About {foreign:,} texts are not in English. Unless models.encoder is multilingual, "
            "they are grouped by language more than by subject: see docs/discovery.md."
        )
    center = MeanCentering(mean_pool(window_vectors).mean(axis=0))
    vectors = center(mean_pool(window_vectors))

    context.log("Forming topics.")
    verticals = [corpus.verticals[number] for number in numbers]
    models = fit_verticals(terms.counts, verticals, settings.seed)
    combined = combine_with_embeddings(vectors, terms.counts, models, settings.lda_weight)
    sample = Sample(texts, terms, vectors, combined, n_topics, expect_outliers)
    groups = renumber(load_method(method_name)(sample, context))
    if groups.max() == OUTLIER:
        raise TooLittleText("No topic stands out in these texts. Add more, or set --topics.")
    if not expect_outliers:
        groups = renumber(place_outliers(combined, groups))
    if n_topics and groups.max() >= n_topics:
        groups = merge_down(groups, group_counts(terms.counts, groups, groups.max() + 1), n_topics)

    matched = TopicMatch(groups)
    if previous.members:
        keys = [corpus.keys[number] for number in numbers]
        previous_sample = _previous_sample(previous, keys, sample, center, context)
        matched = match(vectors, groups, previous_sample, n_topics)
    return Clustering(numbers, sample, window_vectors, center, models, matched)


def _previous_sample(
    previous: PreviousRun,
    keys: Sequence[str],
    sample: Sample,
    center: MeanCentering,
    context: DiscoveryContext,
) -> PreviousSample:
    """Return the previous run's sample in this run's embedding space.

    Texts that are not in the new sample are embedded again, so the encoder may change between runs.
    """
    numbers = {topic: number for number, topic in enumerate(previous.ids)}
    row_by_text = {text: row for row, text in enumerate(sample.texts)}
    rows = np.array([row_by_text.get(text, OUTLIER) for text, _ in previous.members])
    vectors = sample.vectors[rows]
    missing = [text for text, _ in previous.members if text not in row_by_text]
    if missing:
        vectors[rows == OUTLIER] = center(mean_pool(context.embed_windows(missing)))
    topics: Groups = np.array([numbers[topic] for _, topic in previous.members])
    previous_topics = np.array([numbers.get(previous.topics.get(key, ""), OUTLIER) for key in keys])
    return PreviousSample(vectors, topics, rows, previous_topics)

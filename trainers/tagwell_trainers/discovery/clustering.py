"""The first half of a run: embeds a sample of the corpus, and clusters it into numbered topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_trainers.discovery.corpus import MIN_TEXTS, Corpus
from tagwell_trainers.discovery.encoder_choice import are_many, foreign_texts
from tagwell_trainers.discovery.hierarchy import merge_down
from tagwell_trainers.discovery.keywords import TermCounter
from tagwell_trainers.discovery.lda import LdaModel, combine_with_embeddings, fit_verticals
from tagwell_trainers.discovery.methods.registry import load_method
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups, place_outliers, renumber
from tagwell_trainers.discovery.non_answers import MAX_NOISE_SHARE, MIN_SIMILARITY_IN_GROUP
from tagwell_trainers.discovery.previous_run import PreviousRun
from tagwell_trainers.discovery.sample import DiscoveryContext, MeanCentering, Sample
from tagwell_trainers.discovery.topic_matching import PreviousSample, TopicMatch, match

MAX_SHARE_WITHOUT_CONTENT = 0.8
"""Some real requests have only stop words, as "How do I top up?" has, but not a whole topic's."""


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
    numbers, window_vectors = _embed_sample(corpus, n_topics, context)
    texts = corpus.texts(numbers)
    terms = TermCounter(texts)
    embeddings = mean_pool(window_vectors)
    center = MeanCentering(embeddings.mean(axis=0))
    vectors = center(embeddings)

    context.log("Forming topics.")
    verticals = [corpus.verticals[number] for number in numbers]
    models = fit_verticals(terms.counts, verticals, settings.seed)
    # Across languages, LDA's topics are the languages.
    lda_weight = 0 if terms.is_multilingual else settings.lda_weight
    combined = combine_with_embeddings(vectors, terms.counts, models, lda_weight)
    keys = [corpus.keys[number] for number in numbers]
    is_known = np.array([key in previous.topics for key in keys], dtype=np.float32)
    sample = Sample(texts, terms, vectors, combined, is_known, n_topics, expect_outliers)
    groups = renumber(load_method(method_name)(sample, context))
    if not expect_outliers:
        groups = place_outliers(combined, groups)
    groups = _drop_noise(groups, sample, embeddings, context)
    if groups.max() == OUTLIER:
        raise TooLittleText("No topic stands out in these texts. Add more, or set --topics.")
    if n_topics and groups.max() >= n_topics:
        groups = merge_down(groups, vectors, n_topics)

    matched = TopicMatch(groups)
    if previous.members:
        previous_sample = _previous_sample(previous, keys, sample, center, context)
        matched = match(vectors, groups, previous_sample, n_topics)
    return Clustering(numbers, sample, window_vectors, center, models, matched)


def _embed_sample(
    corpus: Corpus, n_topics: int | None, context: DiscoveryContext
) -> tuple[list[int], list[Floats]]:
    """Return the numbers and the window vectors of a sample of the texts, less the non-answers."""
    numbers = corpus.sample(context.settings.sample)
    texts = corpus.texts(numbers)
    context.log(f"Reading {len(texts):,} of {len(corpus.keys):,} different texts.")
    window_vectors = context.embed_windows(texts)
    rows = np.flatnonzero(~context.non_answers.detect(texts, mean_pool(window_vectors)))
    if len(rows) < MIN_TEXTS:
        raise TooLittleText(
            f"Too little text: discovery needs at least {MIN_TEXTS} different texts, and all but "
            f'{len(rows)} are non-answers, such as "Nothing to add".'
        )
    if n_topics and n_topics > len(rows) // 2:
        raise TagwellError(f"{len(rows):,} different texts are too few for {n_topics:,} topics.")
    return [numbers[row] for row in rows], [window_vectors[row] for row in rows]


def _drop_noise(
    groups: Groups, sample: Sample, embeddings: Floats, context: DiscoveryContext
) -> Groups:
    """Make outliers of the groups that have no subject.

    These consist of non-answers, of stop words, or of the few texts that the encoder can't read.
    """
    is_noise = context.non_answers.similarities(sample.texts, embeddings) >= MIN_SIMILARITY_IN_GROUP
    is_foreign = foreign_texts(sample.texts, context.encoder_name)
    if are_many(is_foreign):
        context.log(
            f"About {sum(is_foreign):,} texts are not in English, and are grouped by language more "
            "than by subject. Set models.multilingual_encoder."
        )
    else:
        is_noise |= is_foreign
    noise_groups = [
        group
        for group in np.unique(groups)
        if is_noise[groups == group].mean() > MAX_NOISE_SHARE
        or (~sample.terms.has_content[groups == group]).mean() > MAX_SHARE_WITHOUT_CONTENT
    ]
    return renumber(np.where(np.isin(groups, noise_groups), OUTLIER, groups))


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

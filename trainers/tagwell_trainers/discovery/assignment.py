"""Assigns topics to every text of the corpus, by a k-NN vote of the sample's documents."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.encoders.window_sample import BATCH_SIZE, embed_window_sample
from tagwell_trainers.discovery.clustering import Clustering
from tagwell_trainers.discovery.corpus import Corpus
from tagwell_trainers.discovery.neighbours import (
    MIN_SECONDARY_VOTE_SHARE,
    OUTLIER,
    Groups,
    KnnClassifier,
)
from tagwell_trainers.discovery.previous_run import PreviousRun
from tagwell_trainers.discovery.sample import DiscoveryContext, MeanCentering

MIN_WINDOW_VOTE_SHARE = 0.8
"""The share of a window's votes that gives its document a secondary topic."""
MIN_CLOSENESS = 1.0
MIN_WINDOW_CLOSENESS = 0.85
MAX_TOPICS = 3
Topics = tuple[int, ...]
"""A text's topics by number, the main one first."""


def assign(
    corpus: Corpus, clustering: Clustering, previous: PreviousRun, context: DiscoveryContext
) -> list[Topics]:
    """Return the topics of each text of the corpus.

    Texts outside the sample are embedded a chunk at a time.
    """
    center = clustering.center
    matched = clustering.matched
    knn = KnnClassifier(clustering.sample.vectors, matched.topics)
    sample_topics = _add_secondary_topics(matched.topics, clustering.window_vectors, knn, center)
    by_text = dict(zip(clustering.numbers, sample_topics, strict=True))
    previous_numbers = {
        topic: number for number, topic in enumerate(previous.ids) if matched.keeps_assignments
    }
    rest = [number for number in range(len(corpus.keys)) if number not in by_text]
    for numbers in context.track_chunks(rest, "assigning the rest", size=BATCH_SIZE):
        texts = corpus.texts(numbers)
        window_vectors = embed_window_sample(context.encoder, texts)
        embeddings = mean_pool(window_vectors)
        predicted = knn.predict(center(embeddings))
        previous_ids = (previous.topics.get(corpus.keys[number], "") for number in numbers)
        previous_topics = np.array([previous_numbers.get(topic, OUTLIER) for topic in previous_ids])
        # A text stays in its previous topic, unless its neighbours are in a new one.
        moves = (previous_topics == OUTLIER) | (predicted >= len(previous_numbers))
        main = np.where(moves, predicted, previous_topics)
        topics = _add_secondary_topics(main, window_vectors, knn, center)
        by_text.update(zip(numbers, topics, strict=True))
        non_answers = compress(numbers, context.non_answers.detect(texts, embeddings))
        by_text.update(dict.fromkeys(non_answers, ()))
    return [by_text[number] for number in range(len(corpus.keys))]


def _add_secondary_topics(
    main: Groups, window_vectors: Sequence[Floats], knn: KnnClassifier, center: MeanCentering
) -> list[Topics]:
    """Add a topic to a text that lies between two, or has a window that is clearly another's."""
    votes = knn.votes(center(mean_pool(window_vectors)), MIN_CLOSENESS)
    votes[(votes < MIN_SECONDARY_VOTE_SHARE) | (main == OUTLIER)[:, None]] = 0
    long_rows = [row for row, windows in enumerate(window_vectors) if len(windows) > 1]
    if long_rows:
        window_votes = knn.votes(
            center(np.vstack([window_vectors[row] for row in long_rows])), MIN_WINDOW_CLOSENESS
        )
        rows = np.repeat(long_rows, [len(window_vectors[row]) for row in long_rows])
        np.maximum.at(votes, rows, np.where(window_votes >= MIN_WINDOW_VOTE_SHARE, window_votes, 0))
    topics: list[Topics] = []
    for topic, row in zip(main.tolist(), votes, strict=True):
        secondary = set(np.flatnonzero(row).tolist()) - {topic}
        ranked = [topic, *sorted(secondary, key=lambda other: -row[other])]
        topics.append(tuple(other for other in ranked if other != OUTLIER)[:MAX_TOPICS])
    return topics

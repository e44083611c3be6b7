"""An LLM labels some of the documents, and the labels are clustered to remove near-duplicates."""

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from tagwell_core.errors import TagwellError
from tagwell_trainers.discovery.llm import chat
from tagwell_trainers.discovery.naming import excerpt
from tagwell_trainers.discovery.neighbours import OUTLIER, Groups
from tagwell_trainers.discovery.sample import DiscoveryContext, Sample

INSTRUCTION = "Reply with the topic of the text, in two or three words."
FEW_SHOT_EXAMPLES = [
    ("Late frost cuts the Loire's grape harvest by a third", "Topic: crop farming"),
    ("The link to choose a new password never came", "Topic: password reset"),
]
OPENING = "Topic:"
MAX_TOKENS = 8
MAX_LABELLED = 400
"""The LLM labels this many documents. The others are assigned by their neighbours."""
EXCERPT_LENGTH = 300
MIN_CLUSTER_SIZE = 2


def cluster(sample: Sample, context: DiscoveryContext) -> Groups:
    if context.llm is None:
        raise TagwellError("The method labels needs an LLM. Set discovery.llm.model.")
    chats = [
        chat(INSTRUCTION, FEW_SHOT_EXAMPLES, excerpt(text, EXCERPT_LENGTH))
        for text in sample.texts[:MAX_LABELLED]
    ]
    replies = context.ask(chats, OPENING, MAX_TOKENS)
    labels = [reply.strip().partition("\n")[0].removeprefix(OPENING).strip() for reply in replies]
    rows = np.flatnonzero([bool(label) for label in labels])
    groups = np.full(len(sample.texts), OUTLIER)
    if len(rows) >= MIN_CLUSTER_SIZE:
        vectors = context.encoder.embed([labels[row] for row in rows])
        clusters = AgglomerativeClustering(min(sample.n_components, len(rows))).fit_predict(vectors)
        groups[rows] = np.where(
            np.bincount(clusters)[clusters] >= MIN_CLUSTER_SIZE, clusters, OUTLIER
        )
    return groups

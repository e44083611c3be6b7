"""An LLM labels some of the documents, and the labels are clustered to remove near-duplicates."""

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from tagwell_core.errors import TagwellError
from tagwell_trainers.discovery.llm import chat
from tagwell_trainers.discovery.naming import excerpt
from tagwell_trainers.discovery.neighbours import NONE, Groups
from tagwell_trainers.discovery.sample import Sample, Tools

INSTRUCTION = "Reply with the topic of the text, in two or three words."
SHOWN = [
    ("Late frost cuts the Loire's grape harvest by a third", "Topic: crop farming"),
    ("The link to choose a new password never came", "Topic: password reset"),
]
OPENING = "Topic:"
MAX_TOKENS = 8
LABELLED = 400
"""The other documents are placed by their neighbours."""
READ = 300
FEWEST = 2


def form(sample: Sample, tools: Tools) -> Groups:
    if tools.llm is None:
        raise TagwellError("The method labels needs an LLM. Set discovery.llm.model.")
    chats = [chat(INSTRUCTION, SHOWN, excerpt(text, READ)) for text in sample.texts[:LABELLED]]
    replies = tools.ask(chats, OPENING, MAX_TOKENS)
    labels = [reply.strip().partition("\n")[0].removeprefix(OPENING).strip() for reply in replies]
    rows = np.flatnonzero([bool(label) for label in labels])
    groups = np.full(len(sample.texts), NONE)
    if len(rows) >= FEWEST:
        vectors = tools.encoder.embed([labels[row] for row in rows])
        found = AgglomerativeClustering(min(sample.components, len(rows))).fit_predict(vectors)
        groups[rows] = np.where(np.bincount(found)[found] >= FEWEST, found, NONE)
    return groups

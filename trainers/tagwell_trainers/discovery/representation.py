"""Represents groups of documents as topics, with keywords, typical documents, a name and an id."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_core.text import fold
from tagwell_models.arrays import l2_normalize
from tagwell_models.taxonomy.tree import Label
from tagwell_trainers.discovery import naming
from tagwell_trainers.discovery.clustering import Clustering
from tagwell_trainers.discovery.keywords import (
    central_words,
    class_idf,
    distinctiveness,
    group_counts,
    top_indexes,
)
from tagwell_trainers.discovery.metrics import coherence
from tagwell_trainers.discovery.neighbours import Groups
from tagwell_trainers.discovery.run_files import DiscoveredTopic
from tagwell_trainers.discovery.sample import DiscoveryContext

N_TYPICAL_DOCUMENTS = 5
EXAMPLE_LENGTH = 240


class TopicDescriber:
    """Describes topics, and gives no two the same id or name, nor one of the `known` labels'."""

    def __init__(
        self, clustering: Clustering, known: Iterable[Label], context: DiscoveryContext
    ) -> None:
        sample = clustering.sample
        topics = clustering.matched.topics
        self._sample = sample
        self._center = clustering.center
        self._context = context
        self._log_counts = sample.terms.counts.log1p()
        counts = group_counts(sample.terms.counts, topics, topics.max() + 1)
        self._idf = class_idf(counts[list(clustering.groups)])
        self._names_by_id = {label.id: fold(label.name) for label in known}
        self._llm_works = True

    def describe(
        self, groups: Sequence[Groups], labels: Mapping[int, Label]
    ) -> list[DiscoveredTopic]:
        """Return a topic for each group of sample rows.

        A group with an entry in `labels`, by its position, keeps that label's id and texts.
        """
        if not groups:
            return []
        sample = self._sample
        words = self._sample.terms.words
        weights = np.stack([self._log_counts[rows].sum(axis=0) for rows in groups]) * self._idf
        weights *= distinctiveness(sample.terms.counts, groups)
        centroids = l2_normalize(np.stack([sample.vectors[rows].mean(axis=0) for rows in groups]))
        central = central_words(
            weights,
            words,
            centroids,
            lambda texts: self._center(self._context.encoder.embed(texts)),
        )
        terms = list(map(top_indexes, weights))
        keywords = [[words[term] for term in row] for row in terms]
        # Adding 2 makes every cosine positive, so that `top_indexes` leaves no document out.
        typical = [
            [
                sample.texts[row]
                for row in rows[
                    top_indexes(2 + sample.vectors[rows] @ centroid, N_TYPICAL_DOCUMENTS)
                ]
            ]
            for rows, centroid in zip(groups, centroids, strict=True)
        ]
        replies = iter(
            self._ask_for_names(
                [(keywords[i], typical[i]) for i in range(len(groups)) if i not in labels]
            )
        )
        topics = []
        for i, rows in enumerate(groups):
            label = labels.get(i)
            if label:
                by_llm = False
            else:
                label, by_llm = self._new_label(next(replies), keywords[i], typical[i])
            topics.append(
                DiscoveredTopic(
                    id=label.id,
                    name=label.name,
                    description=label.description,
                    parent=label.parent,
                    status="kept" if i in labels else "new",
                    named_by="earlier" if i in labels else "llm" if by_llm else "keywords",
                    documents=len(rows),
                    keywords=keywords[i],
                    central_words=central[i],
                    examples=[naming.excerpt(text, EXAMPLE_LENGTH) for text in typical[i]],
                    coherence=coherence(sample.terms.counts, terms[i]),
                )
            )
        return topics

    def _ask_for_names(self, topics: Sequence[tuple[list[str], list[str]]]) -> list[str]:
        """Return the LLM's reply for each topic. Once it has failed, the replies are empty."""
        replies: list[str] = []
        chats = [naming.question(*topic) for topic in topics if self._llm_works]
        try:
            for reply in self._context.ask(chats, naming.OPENING, naming.MAX_TOKENS):
                replies.append(reply)
        except TagwellError as error:
            self._llm_works = False
            self._context.log(f"Naming by keywords. {error}")
        return replies + [""] * (len(topics) - len(replies))

    def _new_label(self, reply: str, keywords: list[str], typical: list[str]) -> tuple[Label, bool]:
        """Return a label with an unused id and name, and whether the LLM named it."""
        chosen = naming.choose_name(reply, keywords, typical, set(self._names_by_id.values()))
        # Not from the name, so that the id is the same whichever LLM names the topic.
        ascii_keywords = unicodedata.normalize("NFKD", " ".join(keywords[:2])).encode(
            "ascii", "ignore"
        )
        stem = "-".join(re.findall(r"[a-z0-9]+", ascii_keywords.decode())) or "topic"
        suffix = digest(*typical)
        while (label_id := f"{stem}-{suffix[:4]}") in self._names_by_id:
            suffix = digest(suffix)
        self._names_by_id[label_id] = fold(chosen.name)
        return Label(label_id, chosen.name, description=chosen.description), chosen.by_llm

"""From groups of documents to topics: keywords, typical documents, a name and an id."""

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
from tagwell_trainers.discovery.clustering import Formed
from tagwell_trainers.discovery.keywords import best_terms, central_words, group_counts, rarity
from tagwell_trainers.discovery.neighbours import Groups
from tagwell_trainers.discovery.run import DiscoveredTopic
from tagwell_trainers.discovery.sample import Tools
from tagwell_trainers.discovery.scores import coherence

TYPICAL = 5
EXAMPLE_LENGTH = 240


class Describer:
    """No two labels get the same id or name, here or among the `known` ones."""

    def __init__(self, formed: Formed, known: Iterable[Label], tools: Tools) -> None:
        sample, topics = formed.sample, formed.matched.topics
        self._sample, self._space, self._tools = sample, formed.space, tools
        self._damped = sample.terms.counts.log1p()
        counts = group_counts(sample.terms.counts, topics, topics.max() + 1)
        self._rarity = rarity(counts[list(formed.groups)])
        self._ids = {label.id: fold(label.name) for label in known}
        self._llm_works = True

    def describe(
        self, groups: Sequence[Groups], labels: Mapping[int, Label]
    ) -> list[DiscoveredTopic]:
        """Each group is rows of the sample. One that has a label keeps that label's texts."""
        if not groups:
            return []
        sample, words = self._sample, self._sample.terms.words
        weights = np.stack([self._damped[rows].sum(axis=0) for rows in groups]) * self._rarity
        centres = l2_normalize(np.stack([sample.vectors[rows].mean(axis=0) for rows in groups]))
        central = central_words(
            weights, words, centres, lambda x: self._space(self._tools.encoder.embed(x))
        )
        terms = list(map(best_terms, weights))
        keywords = [[words[term] for term in row] for row in terms]
        typical = [
            [sample.texts[row] for row in rows[best_terms(2 + sample.vectors[rows] @ x, TYPICAL)]]
            for rows, x in zip(groups, centres, strict=True)
        ]
        replies = iter(
            self._ask([(keywords[i], typical[i]) for i in range(len(groups)) if i not in labels])
        )
        topics = []
        for i, rows in enumerate(groups):
            if label := labels.get(i):
                by_llm = False
            else:
                label, by_llm = self._label(next(replies), keywords[i], typical[i])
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

    def _ask(self, topics: Sequence[tuple[list[str], list[str]]]) -> list[str]:
        replies: list[str] = []
        chats = [naming.question(*topic) for topic in topics if self._llm_works]
        try:
            for reply in self._tools.ask(chats, naming.OPENING, naming.MAX_TOKENS):
                replies.append(reply)
        except TagwellError as error:
            self._llm_works = False
            self._tools.say(f"Naming by keywords. {error}")
        return replies + [""] * (len(topics) - len(replies))

    def _label(self, reply: str, keywords: list[str], typical: list[str]) -> tuple[Label, bool]:
        found = naming.choose_name(reply, keywords, typical, set(self._ids.values()))
        # Not from the name, so that the id is the same whichever LLM names the topic.
        plain = unicodedata.normalize("NFKD", " ".join(keywords[:2])).encode("ascii", "ignore")
        stem, tail = "-".join(re.findall(r"[a-z0-9]+", plain.decode())) or "topic", digest(*typical)
        while (label_id := f"{stem}-{tail[:4]}") in self._ids:
            tail = digest(tail)
        self._ids[label_id] = fold(found.name)
        return Label(label_id, found.name, description=found.description), found.by_llm

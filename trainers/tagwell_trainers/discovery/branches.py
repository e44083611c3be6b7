"""Gives each new topic a parent: that of the label nearest to it in the tree, else a new one."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery.clustering import Formed
from tagwell_trainers.discovery.keywords import best_terms, group_counts, rarity
from tagwell_trainers.discovery.representation import Describer
from tagwell_trainers.discovery.run import Branch, DiscoveredTopic
from tagwell_trainers.discovery.tree import grow

SHOWN_WORDS = 5


def branch(
    formed: Formed,
    by_number: Mapping[int, DiscoveredTopic],
    taxonomy: Taxonomy,
    describer: Describer,
) -> tuple[list[DiscoveredTopic], list[Label], list[Branch]]:
    """The topics with their parents, the parents that are new, and the tree."""
    topics, rows, terms = (
        list(by_number.values()),
        list(formed.groups.values()),
        formed.sample.terms,
    )
    counts = group_counts(terms.counts, formed.matched.topics, max(by_number) + 1)[list(by_number)]
    ids = {topic.id for topic in topics}
    own = [x for x in taxonomy if x.id not in ids and not taxonomy.children(x.id)]
    texts = [" ".join((x.name, x.description, *x.aliases)) for x in own]
    spelled = terms.count([*texts, ""]).toarray()[:-1]
    tree = grow(counts, np.array([len(x) for x in rows]), formed.lda, own, spelled)

    orphans = []
    for bough in tree.boughs:
        kept = [topics[i] for i in bough.topics if topics[i].status == "kept" and topics[i].parent]
        family = kept[0].parent if len({topic.parent for topic in kept}) == 1 else None
        new = [i for i in bough.topics if topics[i].status == "new"]
        for i in new:
            near = tree.nearest.get(i)
            topics[i] = replace(topics[i], parent=(near and near.parent) or family)
        if len(alone := [i for i in new if topics[i].parent is None]) > 1:
            orphans.append(alone)
    parents = describer.describe([np.concatenate([rows[i] for i in x]) for x in orphans], {})
    for children, parent in zip(orphans, parents, strict=True):
        for i in children:
            topics[i] = replace(topics[i], parent=parent.id)

    def top_words(row: np.ndarray) -> str:
        return ", ".join(terms.words[x] for x in best_terms(row * rarity(counts), SHOWN_WORDS))

    branches = [
        Branch(
            top_words(counts[bough.topics].sum(axis=0)),
            [topics[i].id for i in bough.topics],
            [label.name for label in bough.labels],
            list(map(top_words, bough.lda)),
        )
        for bough in tree.boughs
    ]
    return topics, [parent.label for parent in parents], branches

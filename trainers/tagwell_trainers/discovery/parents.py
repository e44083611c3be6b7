"""Gives each new topic a parent: that of the nearest label in the tree, or else a new one."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery.clustering import Clustering
from tagwell_trainers.discovery.hierarchy import build_tree
from tagwell_trainers.discovery.keywords import class_idf, group_counts, top_indexes
from tagwell_trainers.discovery.representation import TopicDescriber
from tagwell_trainers.discovery.run_files import Branch, DiscoveredTopic

WORDS_PER_BRANCH = 5


def assign_parents(
    clustering: Clustering,
    by_number: Mapping[int, DiscoveredTopic],
    taxonomy: Taxonomy,
    describer: TopicDescriber,
) -> tuple[list[DiscoveredTopic], list[Label], list[Branch]]:
    """Return the topics with their parents, the parents that are new, and the tree's branches."""
    topics = list(by_number.values())
    rows = list(clustering.groups.values())
    terms = clustering.sample.terms
    counts = group_counts(terms.counts, clustering.matched.topics, max(by_number) + 1)[
        list(by_number)
    ]
    ids = {topic.id for topic in topics}
    leaves = [
        label for label in taxonomy if label.id not in ids and not taxonomy.children(label.id)
    ]
    texts = [" ".join((label.name, label.description, *label.aliases)) for label in leaves]
    label_counts = terms.count([*texts, ""]).toarray()[:-1]
    tree = build_tree(
        counts, np.array([len(group) for group in rows]), clustering.lda, leaves, label_counts
    )

    orphans = []
    for tree_branch in tree.branches:
        kept = [
            topics[i] for i in tree_branch.topics if topics[i].status == "kept" and topics[i].parent
        ]
        family = kept[0].parent if len({topic.parent for topic in kept}) == 1 else None
        new = [i for i in tree_branch.topics if topics[i].status == "new"]
        for i in new:
            nearest = tree.nearest.get(i)
            topics[i] = replace(topics[i], parent=(nearest and nearest.parent) or family)
        parentless = [i for i in new if topics[i].parent is None]
        if len(parentless) > 1:
            orphans.append(parentless)
    parents = describer.describe(
        [np.concatenate([rows[i] for i in siblings]) for siblings in orphans], labels={}
    )
    for children, parent in zip(orphans, parents, strict=True):
        for i in children:
            topics[i] = replace(topics[i], parent=parent.id)

    def top_words(row: np.ndarray) -> str:
        return ", ".join(
            terms.words[term] for term in top_indexes(row * class_idf(counts), WORDS_PER_BRANCH)
        )

    branches = [
        Branch(
            top_words(counts[tree_branch.topics].sum(axis=0)),
            [topics[i].id for i in tree_branch.topics],
            [label.name for label in tree_branch.labels],
            list(map(top_words, tree_branch.lda)),
        )
        for tree_branch in tree.branches
    ]
    return topics, [parent.label for parent in parents], branches

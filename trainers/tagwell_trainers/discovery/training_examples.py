"""Builds training examples from a run's topics, so that serving needs no clustering."""

from collections.abc import Sequence

from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import Example
from tagwell_trainers.discovery.run_files import SampleMember


def examples_for(
    members: Sequence[SampleMember],
    pseudo_labels: Sequence[tuple[str, ...]],
    discovered: frozenset[str],
    earlier: Sequence[Example],
    taxonomy: Taxonomy,
    multi_label: bool,
) -> list[Example]:
    """Label the sample with the run's `discovered` labels, and with `pseudo_labels` for the others.

    `pseudo_labels` are the live model's, one tuple for each member.
    A person's `earlier` examples all stay. Of a text that both have, the person's labels hold,
    though it may gain a discovered label that the person could not have chosen.
    """
    user_examples = {example.key: example for example in earlier if not example.by_model}
    choosable = {label for example in user_examples.values() for label in example.labels}
    examples = dict(user_examples)
    for member, predicted in zip(members, pseudo_labels, strict=True):
        main = taxonomy.current([member.part or ""]) + taxonomy.current(member.topics[:1])
        others = tuple(label for label in taxonomy.current(predicted) if label not in discovered)
        labels = (*main, *taxonomy.current(member.topics), *others)
        example = Example(
            member.text, tuple(sorted(set(labels if multi_label else labels[:1]))), by_model=True
        )
        user_example = user_examples.get(example.key)
        if user_example:
            gained = set(example.labels) & (discovered - choosable) if multi_label else set()
            examples[user_example.key] = Example(
                user_example.text, tuple(sorted({*user_example.labels, *gained}))
            )
        elif example.labels or multi_label:
            examples[example.key] = example
    labelled = list(examples.values())
    added = example_store.top_up(labelled, earlier, enough=example_store.MAX_PER_LABEL)
    return sorted([*labelled, *added], key=lambda example: example.key)

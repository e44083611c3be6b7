"""Examples from which a classifier learns a run's topics, so that serving needs no clustering."""

from collections.abc import Sequence

from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import Example
from tagwell_trainers.discovery.run import SampleMember


def examples_for(
    members: Sequence[SampleMember],
    opinions: Sequence[tuple[str, ...]],
    discovered: frozenset[str],
    earlier: Sequence[Example],
    taxonomy: Taxonomy,
    multi_label: bool,
) -> list[Example]:
    """The run teaches the `discovered` labels, and the live model's `opinions` the others.

    A person's `earlier` examples all stay. Of a text that both have, the person's labels hold,
    though it may gain a discovered label that the person could not have chosen.
    """
    given = {x.key: x for x in earlier if not x.by_model}
    choosable = {label for example in given.values() for label in example.labels}
    examples = dict(given)
    for member, opinion in zip(members, opinions, strict=True):
        found = taxonomy.current([member.part or ""]) + taxonomy.current(member.topics[:1])
        others = tuple(x for x in taxonomy.current(opinion) if x not in discovered)
        labels = (*found, *taxonomy.current(member.topics), *others)
        example = Example(
            member.text, tuple(sorted(set(labels if multi_label else labels[:1]))), (), True
        )
        if own := given.get(example.key):
            gained = set(example.labels) & (discovered - choosable) if multi_label else set()
            examples[own.key] = Example(own.text, tuple(sorted({*own.labels, *gained})))
        elif example.labels or multi_label:
            examples[example.key] = example
    taught = list(examples.values())
    more = example_store.top_up(taught, earlier, enough=example_store.MAX_A_LABEL)
    return sorted([*taught, *more], key=lambda example: example.key)

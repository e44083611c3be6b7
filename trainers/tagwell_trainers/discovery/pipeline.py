"""From a corpus to a run: its topics, each row's assignment, and what it proposes.

1. `forming`: embed a sample, join the LDA mix, group it, and match the groups to earlier topics.
2. `assignment`: give every text its topics.
3. `adoption`, `describing`: keep the ids that there are, and name the other topics.
4. `tree`, `branches`: merge topics, LDA topics and the task's labels, and choose parents.
5. `changes`: what has split, merged or faded since the previous run.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from msgspec.structs import replace

from tagwell_models.arrays import Floats
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery import changes, scores
from tagwell_trainers.discovery.adoption import Opinions, same_labels
from tagwell_trainers.discovery.assignment import assign
from tagwell_trainers.discovery.branches import branch
from tagwell_trainers.discovery.clustering import Formed, form
from tagwell_trainers.discovery.corpus import NO_TEXT, Corpus
from tagwell_trainers.discovery.previous import Previous
from tagwell_trainers.discovery.reduction import reduce
from tagwell_trainers.discovery.representation import Describer
from tagwell_trainers.discovery.run import (
    Assignment,
    DiscoveredTopic,
    DiscoveryRun,
    Merge,
    SampleMember,
)
from tagwell_trainers.discovery.sample import Tools

MAPPED = 2000


@dataclass(frozen=True)
class DiscoveryRequest:
    task: str
    taxonomy: Taxonomy
    opinions: Opinions
    method: str = "clusters"
    topics: int | None = None
    vertical: str | None = None
    abstained: bool = False
    """Whether the corpus is only what the task was unsure of."""


@dataclass(frozen=True)
class Discovery:
    run: DiscoveryRun
    assignments: list[Assignment]
    members: list[SampleMember]
    points: Floats
    """On the map, for the first of the members."""


def discover(
    corpus: Corpus, request: DiscoveryRequest, previous: Previous, tools: Tools
) -> Discovery:
    formed = form(corpus, request.method, request.topics, request.abstained, previous, tools)
    by_text = assign(corpus, formed, previous, tools)
    rows = [by_text[text] for text in corpus.rows if text != NO_TEXT]
    sizes = Counter(numbers[0] for numbers in rows if numbers)

    tools.say(f"Describing {len(formed.groups):,} topics.")
    known = previous.labels | {label.id: label for label in request.taxonomy.labels}
    describer = Describer(formed, known.values(), tools)
    topics = _topics(formed, request, previous, known, describer)
    topics = {number: replace(x, documents=sizes[number]) for number, x in topics.items()}
    ids = dict(enumerate(previous.ids)) | {number: topic.id for number, topic in topics.items()}
    placed, parents, tree = branch(formed, topics, request.taxonomy, describer)
    splits, parts = changes.splits(formed, topics, describer)
    merges = [Merge(ids[x], ids[into], sizes[x]) for x, into in formed.matched.merges.items()]
    left = {ids[x]: sizes[x] for x in ids if x not in topics and formed.matched.pins}
    placed += [changes.vanished(known[topic], size) for topic, size in left.items()]

    named = [tuple(ids[number] for number in numbers) for numbers in by_text]
    members = [
        SampleMember(text, named[number], parts.get(row))
        for row, (number, text) in enumerate(zip(formed.numbers, formed.sample.texts, strict=True))
    ]
    above = {topic.parent for topic in placed}
    run = DiscoveryRun(
        task=request.task,
        method=request.method,
        vertical=request.vertical,
        abstained=request.abstained,
        documents=len(rows),
        outliers=len(rows) - sizes.total(),
        scores=_scores(formed, list(topics.values())),
        topics=sorted(changes.with_fading(placed, previous), key=lambda topic: -topic.documents),
        parents=[*parents, *(known[x] for x in previous.labels if x in above)],
        splits=splits,
        merges=merges,
        tree=tree,
        retired=[x.id for x in request.taxonomy.labels if x.retired and x.id in ids.values()],
    )
    points = reduce(formed.sample.joined[:MAPPED], 2, tools.settings.seed, spread=0.3)
    members += changes.carried(previous, left)
    return Discovery(run, _assignments(corpus, named), members, points)


def _topics(
    formed: Formed,
    request: DiscoveryRequest,
    previous: Previous,
    known: Mapping[str, Label],
    describer: Describer,
) -> dict[int, DiscoveredTopic]:
    groups, ids = formed.groups, dict(enumerate(previous.ids))
    if not request.abstained and set(groups) - set(ids):
        texts = {x: [formed.sample.texts[row] for row in rows] for x, rows in groups.items()}
        ids = same_labels(texts, request.opinions, previous.ids) | ids
    labels = {i: known[ids[number]] for i, number in enumerate(groups) if number in ids}
    return dict(zip(groups, describer.describe(list(groups.values()), labels), strict=True))


def _assignments(corpus: Corpus, named: Sequence[tuple[str, ...]]) -> list[Assignment]:
    return [
        Assignment(row, None)
        if text == NO_TEXT
        else Assignment(row, next(iter(named[text]), None), named[text], corpus.keys[text])
        for row, text in zip(corpus.ids, corpus.rows, strict=True)
    ]


def _scores(formed: Formed, topics: Sequence[DiscoveredTopic]) -> dict[str, float]:
    coherences = [topic.coherence for topic in topics if topic.coherence is not None]
    perplexities = {
        " ".join(filter(None, ["perplexity", model.vertical])): model.perplexity
        for model in formed.lda
    }
    found = {
        "coherence": fmean(coherences) if coherences else None,
        "diversity": scores.diversity([topic.keywords for topic in topics]),
        "silhouette": scores.silhouette(formed.sample.vectors, formed.matched.topics),
        **perplexities,
    }
    return {name: round(score, 3) for name, score in found.items() if score is not None}

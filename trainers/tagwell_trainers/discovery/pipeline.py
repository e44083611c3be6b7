"""The discovery pipeline: from a corpus to its topics, each row's assignment, and proposals.

1. `clustering`: embed a sample, add LDA mixtures, cluster it, and match it to the previous topics.
2. `assignment`: give every text its topics.
3. `topic_matching`, `representation`: keep the ids that there are, and name the other topics.
4. `hierarchy`, `parents`: merge topics, LDA topics and the task's labels, and choose parents.
5. `splits_and_fading`: find what has split, merged or faded since the previous run.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from msgspec.structs import replace

from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.discovery import metrics, splits_and_fading
from tagwell_trainers.discovery.assignment import assign
from tagwell_trainers.discovery.clustering import Clustering, cluster_corpus
from tagwell_trainers.discovery.corpus import NO_TEXT, Corpus
from tagwell_trainers.discovery.neighbours import reduce_dimensions
from tagwell_trainers.discovery.parents import assign_parents
from tagwell_trainers.discovery.previous_run import PreviousRun
from tagwell_trainers.discovery.representation import TopicDescriber
from tagwell_trainers.discovery.run_files import (
    Assignment,
    DiscoveredTopic,
    DiscoveryRun,
    Merge,
    SampleEmbeddings,
    SampleMember,
)
from tagwell_trainers.discovery.sample import DiscoveryContext
from tagwell_trainers.discovery.topic_matching import PredictLabels, adopt_label_ids

MAX_MAP_POINTS = 2000


@dataclass(frozen=True)
class DiscoveryRequest:
    task: str
    taxonomy: Taxonomy
    opinions: PredictLabels
    """Predicts the live model's labels."""
    method: str = "clusters"
    topics: int | None = None
    """The number of topics to find. By default the method chooses."""
    vertical: str | None = None
    abstained: bool = False
    """Whether the corpus is only what the task was unsure of."""


@dataclass(frozen=True)
class Discovery:
    """The result of a run."""

    run: DiscoveryRun
    assignments: list[Assignment]
    members: list[SampleMember]
    points: Floats
    """The positions on the map of the first members."""
    embeddings: SampleEmbeddings


def discover(
    corpus: Corpus, request: DiscoveryRequest, previous: PreviousRun, context: DiscoveryContext
) -> Discovery:
    """Run all the steps of discovery on a corpus."""
    clustering = cluster_corpus(
        corpus, request.method, request.topics, request.abstained, previous, context
    )
    by_text = assign(corpus, clustering, previous, context)
    rows = [by_text[text] for text in corpus.rows if text != NO_TEXT]
    # A row that an option leaves out comes with no text.
    left_out = corpus.empty_rows if request.vertical or request.abstained else 0
    n_documents = len(corpus.rows) - left_out
    sizes = Counter(numbers[0] for numbers in rows if numbers)

    context.log(f"Describing {len(clustering.groups):,} topics.")
    known = previous.labels | {label.id: label for label in request.taxonomy.labels}
    describer = TopicDescriber(clustering, known.values(), context)
    topics = _describe_topics(clustering, request, previous, known, describer)
    topics = {number: replace(topic, documents=sizes[number]) for number, topic in topics.items()}
    ids = dict(enumerate(previous.ids)) | {number: topic.id for number, topic in topics.items()}
    all_topics, parents, tree = assign_parents(clustering, topics, request.taxonomy, describer)
    splits, parts = splits_and_fading.propose_splits(clustering, topics, describer)
    merges = [
        Merge(ids[number], ids[into], sizes[number])
        for number, into in clustering.matched.merges.items()
    ]
    vanished = {
        ids[number]: sizes[number]
        for number in ids
        if number not in topics and clustering.matched.keeps_assignments
    }
    all_topics += [
        splits_and_fading.vanished_topic(known[topic], size) for topic, size in vanished.items()
    ]

    topic_ids = [tuple(ids[number] for number in numbers) for numbers in by_text]
    members = [
        SampleMember(text, topic_ids[number], parts.get(row))
        for row, (number, text) in enumerate(
            zip(clustering.numbers, clustering.sample.texts, strict=True)
        )
    ]
    parent_ids = {topic.parent for topic in all_topics}
    run = DiscoveryRun(
        task=request.task,
        method=request.method,
        vertical=request.vertical,
        abstained=request.abstained,
        documents=n_documents,
        outliers=n_documents - sizes.total(),
        scores=_scores(clustering, list(topics.values())),
        topics=sorted(
            splits_and_fading.mark_fading(all_topics, previous), key=lambda topic: -topic.documents
        ),
        parents=[
            *parents,
            *(known[label_id] for label_id in previous.labels if label_id in parent_ids),
        ],
        splits=splits,
        merges=merges,
        tree=tree,
        retired=[
            label.id
            for label in request.taxonomy.labels
            if label.retired and label.id in ids.values()
        ],
    )
    points = reduce_dimensions(
        clustering.sample.combined[:MAX_MAP_POINTS],
        dimensions=2,
        seed=context.settings.seed,
        min_dist=0.3,
    )
    members += splits_and_fading.carried_members(previous, vanished)
    embeddings = SampleEmbeddings(
        context.encoder_name, context.encoder.spec.identity, mean_pool(clustering.window_vectors)
    )
    return Discovery(run, _assignments(corpus, topic_ids), members, points, embeddings)


def _describe_topics(
    clustering: Clustering,
    request: DiscoveryRequest,
    previous: PreviousRun,
    known: Mapping[str, Label],
    describer: TopicDescriber,
) -> dict[int, DiscoveredTopic]:
    """Describe each group. One that is a previous topic or a task's label keeps that id."""
    groups = clustering.groups
    ids = dict(enumerate(previous.ids))
    if not request.abstained and set(groups) - set(ids):
        texts = {
            number: [clustering.sample.texts[row] for row in rows]
            for number, rows in groups.items()
        }
        ids = adopt_label_ids(texts, request.opinions, previous.ids) | ids
    labels = {i: known[ids[number]] for i, number in enumerate(groups) if number in ids}
    return dict(zip(groups, describer.describe(list(groups.values()), labels), strict=True))


def _assignments(corpus: Corpus, topic_ids: Sequence[tuple[str, ...]]) -> list[Assignment]:
    """Return the topics of each row, given those of each text."""
    assignments = []
    for row_id, number in zip(corpus.ids, corpus.rows, strict=True):
        if number == NO_TEXT:
            assignments.append(Assignment(row_id, topic=None))
            continue
        topics = topic_ids[number]
        main = topics[0] if topics else None
        assignments.append(Assignment(row_id, main, topics, corpus.keys[number]))
    return assignments


def _scores(clustering: Clustering, topics: Sequence[DiscoveredTopic]) -> dict[str, float]:
    """Return the run's quality metrics, leaving out those that can't be computed."""
    coherences = [topic.coherence for topic in topics if topic.coherence is not None]
    perplexities = {
        " ".join(filter(None, ["perplexity", model.vertical])): model.perplexity
        for model in clustering.lda
    }
    scores = {
        "coherence": fmean(coherences) if coherences else None,
        "diversity": metrics.diversity([topic.keywords for topic in topics]),
        "silhouette": metrics.silhouette(clustering.sample.vectors, clustering.matched.topics),
        **perplexities,
    }
    return {name: round(score, 3) for name, score in scores.items() if score is not None}

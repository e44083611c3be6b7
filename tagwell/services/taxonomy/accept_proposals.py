"""Accepts a run's proposals: the taxonomy changes, and the task's model learns the new topics."""

from collections.abc import Sequence
from pathlib import Path

from more_itertools import chunked

from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.discovery import run_store
from tagwell.services.discovery.pseudo_labels import LiveModel
from tagwell.services.promote import PromotionCause
from tagwell.services.promotion_preview import sample_live_texts
from tagwell.services.taxonomy.add_topics import (
    AddedTopicsSummary,
    LearntTopics,
    add_topics,
    learn_topics,
)
from tagwell.services.taxonomy.edit import (
    apply_taxonomy,
    current_taxonomy,
    leaves_not_in,
    report_label_changes,
)
from tagwell.services.training_summary import TrainingSummary
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import Example, check_enough
from tagwell_trainers.discovery import proposals
from tagwell_trainers.discovery.proposals import Proposal
from tagwell_trainers.discovery.run_files import DiscoveryRun, read_members
from tagwell_trainers.discovery.training_examples import examples_for

BATCH_SIZE = 64


class ProposalsNotLearnt(TagwellError):
    """The model that was trained on the proposals missed the gate, so nothing has changed."""

    def __init__(self, summary: TrainingSummary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        return (
            "The taxonomy is unchanged, since the new model did not pass the gate. Leave out "
            "--method, to add the topics to the live model with no training."
        )


def accept_proposals(
    home: Home,
    task: str,
    chosen: Sequence[str],
    reporter: Reporter,
    *,
    kafka: str | None = None,
    folder: Path | None = None,
    everything: bool = False,
    replace: bool = False,
    method: str | None = None,
) -> AddedTopicsSummary | TrainingSummary | None:
    """Accept the chosen proposals, or else every new topic. Returns None if no label is added.

    `folder` is the run, by default the task's latest. `everything` adds the splits, merges and
    fading topics, and `replace` retires the labels that the run did not find. With a `method`, the
    task's whole model is trained on the run, instead of getting a head for each topic.
    """
    folder, run = run_store.open_run(home, task, folder)
    if replace and run.abstained:
        raise TagwellError("--replace would retire every label that the task is sure of.")
    if replace and run.vertical:
        raise TagwellError("--replace would retire the topics of every other vertical.")
    summary: AddedTopicsSummary | TrainingSummary | None = None
    with training_lock(home, task):
        ensure_model(home, task)
        old = current_taxonomy(home, task)
        pending = proposals.pending(run, old)
        if chosen:
            accepted = proposals.choose(pending, chosen)
        else:
            accepted = [proposal for proposal in pending if everything or proposal.kind == "new"]
        learnt = None
        if any(proposal.added_labels for proposal in accepted):
            learnt = learn_topics(home, folder, run, accepted, reporter)
            accepted = _drop_refused(accepted, learnt, bool(chosen), reporter)
        new = proposals.apply(run, old, accepted)
        if replace:
            new = _retire_undiscovered(run, new)
        # Before the gate, which a person may overrule: its ids must then be kept all the same.
        if not run.abstained:
            run_store.keep_accepted(home, task, run.vertical, folder)
        live = home.registry.live(task)
        # What a zero-shot model abstained on is too little to learn its other labels from.
        can_train = not run.abstained or bool(live and live.data_hash)
        if learnt and method and can_train:
            examples = _training_examples(home, task, folder, run, new, reporter)
            summary = _train(home, task, old, new, examples, method, kafka, reporter)
        elif learnt:
            summary = add_topics(home, task, old, new, learnt, kafka, reporter)
        else:
            apply_taxonomy(home, task, old, new, "discovery", reporter)
    still_open = len(proposals.pending(run, new))
    if still_open:
        reporter.notice(
            f"Proposals still open: {still_open:,}. Name one to accept it, or add --all."
        )
    return summary


def _drop_refused(
    accepted: Sequence[Proposal], learnt: LearntTopics, were_named: bool, reporter: Reporter
) -> list[Proposal]:
    """Return the proposals without the refused ones, and those that depend on a refused topic.

    If one that was named is refused, or nothing is left, it raises an error instead.
    """
    missing = {x.topic for x in accepted if x.id in learnt.refused and x.kind != "split"}
    sound = [
        proposal
        for proposal in accepted
        if proposal.id not in learnt.refused
        and missing.isdisjoint((proposal.topic, *proposal.others))
    ]
    if learnt.refused and (were_named or not sound):
        raise TagwellError(" ".join([*learnt.refusals(), "The taxonomy is unchanged."]))
    for refusal in learnt.refusals():
        reporter.notice(refusal)
    return sound


def _retire_undiscovered(run: DiscoveryRun, taxonomy: Taxonomy) -> Taxonomy:
    discovered = taxonomy.current(run.labels)
    ancestors = (ancestor.id for label in discovered for ancestor in taxonomy.ancestors(label))
    kept = {*discovered, *ancestors}
    return edits.retire(taxonomy, [label.id for label in taxonomy if label.id not in kept])


def _training_examples(
    home: Home, name: str, folder: Path, run: DiscoveryRun, taxonomy: Taxonomy, reporter: Reporter
) -> list[Example]:
    """Label the run's documents by their topics, and by the live model for the other labels."""
    task = home.task(name)
    live = home.registry.live(name)
    members = read_members(folder)
    earlier = (
        example_store.load_required(home.training_folder(name), live, taxonomy) if live else []
    )
    discovered = frozenset(taxonomy.current(run.labels))
    if run.abstained:
        # That the task was unsure of a text does not show that it has no label.
        members = [member for member in members if taxonomy.current(member.topics)]
    pseudo_labels: list[tuple[str, ...]] = [()] * len(members)
    if not run.abstained and any(label.id not in discovered for label in taxonomy):
        model = LiveModel(home, name)
        texts = reporter.counting((member.text for member in members), "documents")
        pseudo_labels = [
            labels for batch in chunked(texts, BATCH_SIZE) for labels in model.labels(batch)
        ]
    examples = examples_for(members, pseudo_labels, discovered, earlier, taxonomy, task.multi_label)
    check_enough(examples, task.multi_label)

    covered = {label for example in examples for label in example.labels}
    uncovered = leaves_not_in(taxonomy, covered)
    if uncovered:
        reporter.notice(
            f"{len(uncovered):,} labels, such as {uncovered[0]!r}, have no document here, so the "
            "model will seldom give them."
        )
    reporter.notice(f"Teaching {name} {len(covered):,} labels from {len(examples):,} texts.")
    return examples


def _train(
    home: Home,
    name: str,
    old: Taxonomy,
    new: Taxonomy,
    examples: list[Example],
    method: str,
    kafka: str | None,
    reporter: Reporter,
) -> TrainingSummary:
    from tagwell.services.train import train_and_promote
    from tagwell_trainers.pipeline import TrainingRequest

    task = home.task(name)
    request = TrainingRequest(
        name,
        task,
        new,
        examples,
        method,
        home.settings.training,
        home.settings.models,
        sample=sample_live_texts(home, name, task, kafka, reporter),
    )
    cause = PromotionCause("discovery", replaces_taxonomy=True, old_taxonomy=old)
    result = train_and_promote(home, request, cause, reporter)
    if result.promotion is None:
        raise ProposalsNotLearnt(result.summary)
    report_label_changes(result.promotion, reporter)
    return result.summary

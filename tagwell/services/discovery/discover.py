"""Runs discovery on a file or a stream, and writes the run's folder. No taxonomy changes."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tagwell.cli.terminal import counting, emit, progress_bars, say
from tagwell.config.home import Home
from tagwell.services.discovery import run_store
from tagwell.services.discovery.corpus_sources import FileDocuments, only_unsure, stream_documents
from tagwell.services.discovery.pseudo_labels import LiveModel
from tagwell.services.taxonomy.edit import current_taxonomy
from tagwell_core.text import fold
from tagwell_models.encoders.loading import base_encoder
from tagwell_models.encoders.text_encoder import MAX_CHARACTERS_PER_TOKEN
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.discovery.corpus import Corpus, Document
from tagwell_trainers.discovery.llm import open_llm
from tagwell_trainers.discovery.pipeline import Discovery, DiscoveryRequest, discover
from tagwell_trainers.discovery.previous import Previous, read_previous
from tagwell_trainers.discovery.proposals import pending
from tagwell_trainers.discovery.report import write_report
from tagwell_trainers.discovery.run import REPORT, write_run
from tagwell_trainers.discovery.sample import Tools

FEW_TOPICS, FEW_DOCUMENTS = 2, 500


@dataclass(frozen=True, kw_only=True)
class DiscoverOptions:
    task: str
    method: str
    topics: int | None
    previous: Path | None
    afresh: bool
    vertical: str | None
    abstained: bool
    template: str | None
    llm: bool
    kafka: str | None


def discover_topics(home: Home, file: str | None, out: Path, choices: DiscoverOptions) -> bool:
    """Returns whether every row was good."""
    name, task = choices.task, home.task(choices.task)
    if choices.template:
        task = msgspec.structs.replace(task, template=choices.template.replace("\\n", "\n"))
    taxonomy, model = current_taxonomy(home, name), LiveModel(home, name)
    vertical = choices.vertical and fold(choices.vertical)
    request = DiscoveryRequest(
        name, taxonomy, model.labels, choices.method, choices.topics, vertical, choices.abstained
    )
    previous = _previous(home, request, choices)
    out.mkdir(parents=True, exist_ok=True)
    documents: Iterable[Document]
    if rows := None if file is None else FileDocuments(file, task, vertical):
        documents = only_unsure(rows, model, task) if choices.abstained else rows
    else:
        documents = stream_documents(home, name, task, vertical, choices.kafka, choices.abstained)

    settings, models = home.settings.discovery, home.settings.models
    # Not in the system's temporary folder, which may be held in memory.
    with tempfile.TemporaryFile(dir=out) as spool:
        longest = models.max_tokens * MAX_CHARACTERS_PER_TOKEN
        corpus = Corpus(counting(documents, "documents"), spool, longest, choices.abstained)
        encoder = base_encoder(models)
        key = os.environ.get("TAGWELL_LLM_KEY")
        llm = open_llm(settings.llm, models, key) if choices.llm else None
        with progress_bars() as progress:
            found = discover(corpus, request, previous, Tools(settings, encoder, llm, progress))
    write_run(out, found.run, found.assignments, found.members)
    if out != run_store.scheduled(home, name):
        run_store.remember(out, run_store.latest(home, name))
    _report(out, found, corpus, taxonomy)
    return not (rows and rows.bad_rows)


def _previous(home: Home, request: DiscoveryRequest, choices: DiscoverOptions) -> Previous:
    folder = choices.previous or run_store.accepted(home, request.task, request.vertical)
    if choices.previous or (folder.is_dir() and not choices.afresh and not request.abstained):
        return read_previous(folder, request.taxonomy)
    return Previous()


def _report(out: Path, found: Discovery, corpus: Corpus, taxonomy: Taxonomy) -> None:
    run, proposals = found.run, pending(found.run, taxonomy)
    write_report(out / REPORT, found, corpus.times, proposals)
    say(
        f"{len(run.topics):,} topics in {run.documents:,} documents, of which {run.outliers:,} "
        f"have none. Report: {out / REPORT}"
    )
    if len(run.topics) <= FEW_TOPICS and run.documents < FEW_DOCUMENTS and not run.abstained:
        say("With so few documents, subjects run together. Add more, or set --topics N.")
    if proposals:
        option = "" if run.task == "topics" else f" --task {run.task}"
        say(f"Proposals: {len(proposals):,}. To see them: tagwell taxonomy proposals{option}")
    summary = {
        "topics": len(run.topics),
        "documents": run.documents,
        "outliers": run.outliers,
        "scores": run.scores,
        "proposals": Counter(proposal.kind for proposal in proposals),
        "report": str(out / REPORT),
    }
    emit(msgspec.json.encode(summary))

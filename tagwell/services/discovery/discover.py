"""Runs discovery on a file or a stream, and writes the run's folder. No taxonomy changes."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tagwell.config.home import Home
from tagwell.reporting import Reporter
from tagwell.services.discovery import run_store
from tagwell.services.discovery.corpus_sources import (
    FileDocuments,
    only_requests,
    only_unsure,
    stream_documents,
)
from tagwell.services.discovery.pseudo_labels import LiveModel
from tagwell.services.taxonomy.edit import current_taxonomy
from tagwell_core.text import fold
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import MAX_CHARACTERS_PER_TOKEN
from tagwell_models.export.base_models import export_base
from tagwell_trainers.discovery.corpus import Corpus, Document
from tagwell_trainers.discovery.encoder_choice import choose_encoder
from tagwell_trainers.discovery.llm import open_llm
from tagwell_trainers.discovery.pipeline import DiscoveryRequest, discover
from tagwell_trainers.discovery.previous_run import PreviousRun, read_previous
from tagwell_trainers.discovery.proposals import Proposal, pending
from tagwell_trainers.discovery.report import write_report
from tagwell_trainers.discovery.run_files import REPORT, DiscoveryRun, write_run
from tagwell_trainers.discovery.sample import DiscoveryContext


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


@dataclass(frozen=True)
class DiscoverResult:
    run: DiscoveryRun
    proposals: list[Proposal]
    report: Path
    bad_rows: int


def discover_topics(
    home: Home, file: str | None, out: Path, options: DiscoverOptions, reporter: Reporter
) -> DiscoverResult:
    """Find the topics of a file, or else of the task's stream, and write the run to `out`."""
    name = options.task
    task = home.task(name)
    if options.template:
        task = msgspec.structs.replace(task, template=options.template.replace("\\n", "\n"))
    taxonomy = current_taxonomy(home, name)
    model = LiveModel(home, name)
    vertical = options.vertical and fold(options.vertical)
    request = DiscoveryRequest(
        name, taxonomy, model.labels, options.method, options.topics, vertical, options.abstained
    )
    previous = _previous_run(home, request, options)
    out.mkdir(parents=True, exist_ok=True)
    documents: Iterable[Document]
    rows = None if file is None else FileDocuments(file, task, vertical, reporter)
    if rows:
        documents = only_unsure(rows, model, task) if options.abstained else rows
    else:
        documents = stream_documents(home, name, task, vertical, options.kafka, options.abstained)
    documents = only_requests(documents)

    settings = home.settings.discovery
    models = home.settings.models
    # Not in the system's temporary folder, which may be held in memory.
    with tempfile.TemporaryFile(dir=out) as spool:
        max_characters = models.max_tokens * MAX_CHARACTERS_PER_TOKEN
        corpus = Corpus(
            reporter.counting(documents, "documents"), spool, max_characters, options.abstained
        )
        encoder_name = choose_encoder(corpus.texts(corpus.sample(settings.sample)), models)
        if encoder_name != models.encoder:
            reporter.notice(f"Not all the texts are in English, so {encoder_name} reads them.")
        encoder = open_encoder(export_base(encoder_name, "encoder"), models)
        key = os.environ.get("TAGWELL_LLM_KEY")
        llm = open_llm(settings.llm, models, key) if options.llm else None
        with reporter.progress_bars() as progress:
            context = DiscoveryContext(settings, encoder_name, encoder, llm, progress)
            discovery = discover(corpus, request, previous, context)
    write_run(out, discovery.run, discovery.assignments, discovery.members, discovery.embeddings)
    if out != run_store.scheduled(home, name):
        run_store.keep_latest(home, name, out)
    proposals = pending(discovery.run, taxonomy)
    write_report(out / REPORT, discovery, corpus.times, proposals)
    return DiscoverResult(discovery.run, proposals, out / REPORT, rows.bad_rows if rows else 0)


def _previous_run(home: Home, request: DiscoveryRequest, options: DiscoverOptions) -> PreviousRun:
    """Read the earlier run whose topic ids this one keeps, if there is one."""
    folder = options.previous or run_store.accepted(home, request.task, request.vertical)
    if options.previous or (folder.is_dir() and not options.afresh and not request.abstained):
        return read_previous(folder, request.taxonomy)
    return PreviousRun()

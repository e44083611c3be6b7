"""Chooses the rows of a file that are most worth labelling, for `tagwell suggest`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from more_itertools import chunked

from tagwell.config.connections import embedded_file, find_cluster, open_log
from tagwell.config.home import Home
from tagwell.readers.unlabelled import DistinctText, read_distinct_texts
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell.services.erase import current_examples
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.classifier import ensemble_input
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export.base_models import export_base
from tagwell_models.interface import ModelRef
from tagwell_models.languages import ENGLISH, languages_in, languages_of
from tagwell_models.results import Prediction
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TrainingExample
from tagwell_trainers import selection
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import FOLDS, GATE, Example
from tagwell_trainers.refresh_policy import with_corrections

MIN_POOL_SIZE = 3000
MAX_POOL_SIZE = 10_000
"""The similarities of a pool of this size take 200 MB."""
POOL_TEXTS_PER_SUGGESTION = 35
MIN_POOL_TEXTS_PER_SUGGESTION = 4
MAX_POOL_CHARACTERS = 3_000_000
MAX_LABELLED_TEXTS = 3000
MAX_EMBEDDED_CHARACTERS = 1000
BATCH_SIZE = 128
SHOWN_CANDIDATES = 3


@dataclass(frozen=True)
class Suggestions:
    """The rows to label, the most useful first. All have the same columns."""

    rows: list[dict[str, str | int]]
    label_column: str
    bad_rows: int


@dataclass(frozen=True)
class _PoolEntry:
    value: DistinctText
    prediction: Prediction


def suggest_rows(
    home: Home, name: str, file: str, count: int, kafka: str | None, reporter: Reporter
) -> Suggestions:
    """Return up to `count` rows. Junk, repeats, and labelled or known texts are left out."""
    task = home.task(name)
    found = read_distinct_texts(file, task, reporter)
    models = OnDemandModels(home)
    model = asyncio.run(models.live(name))
    taxonomy = asyncio.run(models.taxonomy(model))
    labelled = found.labelled | _labelled_texts(home, name, taxonomy, kafka, reporter)
    values = [value for key, value in found.unlabelled.items() if key not in labelled]
    # Each round of labelling draws another pool.
    ranked = _rank_for_sampling(values, seed=len(labelled))
    pool, threshold = asyncio.run(_draw_pool(models, model, ranked, count, reporter))
    if not pool:
        raise TagwellError(
            "There is nothing to label: every text of the file is labelled already, is junk, or "
            f"is a value that {name} knows. Give rows that have no `label` or `labels`."
        )

    weights = selection.importance(
        [selection.doubt(entry.prediction, task.multi_label) for entry in pool],
        [entry.value.records for entry in pool],
    )
    # A sampled text also stands for those like it that were not drawn.
    weights *= [max(1, threshold / entry.value.records) for entry in pool]
    texts = [entry.value.text for entry in pool]
    earlier = [text for _, text in sorted(labelled.items())[:MAX_LABELLED_TEXTS]]
    embeddings = _embed([*texts, *earlier], home.settings.models, reporter)
    chosen = _choose(pool, embeddings, weights, count)
    label_column = "labels" if task.multi_label else "label"
    return Suggestions(_as_rows(chosen, label_column, taxonomy), label_column, found.bad_rows)


def _labelled_texts(
    home: Home, name: str, taxonomy: Taxonomy, kafka: str | None, reporter: Reporter
) -> dict[str, str]:
    """Return the texts that people have labelled, in training files or by corrections, by key."""

    async def read_corrections() -> list[TrainingExample]:
        async with open_log(home, kafka) as log:
            return await current_examples(log, name)

    task = home.task(name)
    corrections = []
    if task.stream and (find_cluster(home, kafka) or embedded_file(home).exists()):
        try:
            corrections = asyncio.run(read_corrections())
        except (TagwellError, ConnectionError) as error:
            reporter.notice(f"Texts that were corrected since the last training may recur: {error}")
    registry = home.registry
    workspace = home.training_folder(name)
    trained = example_store.load(workspace, registry.live(name), taxonomy)
    examples = with_corrections(trained, corrections, taxonomy)
    labelled = {example.key: example.text for example in examples if not example.by_model}

    # A round that missed the gate was labelled all the same.
    newest = registry.manifest(name, max(registry.versions(name)))
    unused = {
        example.key: example.text
        for example in example_store.load(workspace, newest, taxonomy)
        if not example.by_model and not example.corrects and example.key not in labelled
    }
    if unused:
        reporter.notice(
            f"{len(unused):,} texts were labelled for {newest.card.model}, which is not live. "
            "They are not suggested again, so give them to `train` with the new rows."
        )
    return labelled | unused


def _rank_for_sampling(
    values: Sequence[DistinctText], seed: int
) -> list[tuple[float, DistinctText]]:
    """Return the values with their priorities, so that any prefix is a priority sample.

    Such a sample has every frequent value, and each rare one by its number of records.
    """
    uniform = 1 - np.random.default_rng(seed).random(len(values))
    priorities = [value.records / draw for value, draw in zip(values, uniform, strict=True)]
    return sorted(zip(priorities, values, strict=True), key=lambda pair: -pair[0])


async def _draw_pool(
    models: OnDemandModels,
    model: ModelRef,
    ranked: Sequence[tuple[float, DistinctText]],
    count: int,
    reporter: Reporter,
) -> tuple[list[_PoolEntry], float]:
    """Predict values until enough need a label. Also returns the first priority that is left."""
    size = _pool_size([value.text for _, value in ranked], count)
    pool: list[_PoolEntry] = []
    for batch in chunked(reporter.counting(ranked, "texts scored"), BATCH_SIZE):
        if len(pool) >= size:
            return pool, batch[0][0]
        values = [value for _, value in batch]
        results = await models.infer(model, [value.text for value in values])
        pool += [
            _PoolEntry(value, result)
            for value, result in zip(values, results, strict=True)
            if isinstance(result, Prediction) and _needs_label(result)
        ]
    return pool, 0


def _pool_size(texts: Sequence[str], count: int) -> int:
    """Return how many texts to choose among. It is fewer for long ones, which are slow to read."""
    affordable = MAX_POOL_CHARACTERS / fmean(map(len, texts)) if texts else 0
    wanted = min(max(MIN_POOL_SIZE, POOL_TEXTS_PER_SUGGESTION * count), int(affordable))
    return min(max(wanted, MIN_POOL_TEXTS_PER_SUGGESTION * count), MAX_POOL_SIZE)


def _needs_label(prediction: Prediction) -> bool:
    """Return False for junk, and for a known value, whose candidates are all certain."""
    is_known = {candidate.confidence for candidate in prediction.candidates} == {1}
    return not is_known and prediction.tag.reason not in ("junk", "empty")


def _embed(texts: Sequence[str], settings: ModelSettings, reporter: Reporter) -> Floats:
    """Embed the start of each text, all with one encoder that reads their languages."""
    starts = [ensemble_input(text)[:MAX_EMBEDDED_CHARACTERS] for text in texts]
    base = settings.encoder
    if languages_of(base) == list(ENGLISH) and not languages_in(starts) <= set(ENGLISH):
        base = settings.multilingual_encoder or base
    encoder = open_encoder(export_base(base, "encoder"), settings)
    batches = chunked(reporter.counting(starts, "texts embedded"), BATCH_SIZE)
    return np.concatenate([encoder.embed(batch) for batch in batches])


def _choose(
    pool: Sequence[_PoolEntry], embeddings: Floats, weights: Floats, count: int
) -> list[_PoolEntry]:
    """Choose the entries to label. The embeddings are the pool's, then those of labelled texts.

    No model learns from the gate's fold, so a text in it covers only itself. The gate needs rows
    too, and fair ones, so every tenth choice is a random text of that fold.
    """
    similarities, covered = selection.semantic_similarities(
        embeddings[: len(pool)], [entry.prediction for entry in pool], embeddings[len(pool) :]
    )
    gate_rows = [
        row for row, entry in enumerate(pool) if Example(entry.value.text, ()).fold == GATE
    ]
    similarities[gate_rows] = 0
    similarities[gate_rows, gate_rows] = 1
    chosen = selection.select(similarities, covered, weights, count)
    for_gate = sorted(set(gate_rows) - set(chosen), key=lambda row: digest(pool[row].value.text))
    missing = count // FOLDS - len(set(gate_rows) & set(chosen))
    for number, row in enumerate(for_gate[: max(missing, 0)], 1):
        chosen.insert(number * FOLDS - 1, row)
    return [pool[row] for row in chosen[:count]]


def _as_rows(
    entries: Sequence[_PoolEntry], label_column: str, taxonomy: Taxonomy
) -> list[dict[str, str | int]]:
    """Return each entry's own cells, then an empty label, its candidates and its records."""
    columns = dict.fromkeys((name for entry in entries for name in entry.value.cells), "")
    return [
        {
            **columns,
            **entry.value.cells,
            label_column: "",
            "tagwell_candidates": _describe_candidates(entry.prediction, taxonomy),
            "tagwell_records": entry.value.records,
        }
        for entry in entries
    ]


def _describe_candidates(prediction: Prediction, taxonomy: Taxonomy) -> str:
    """List the likeliest labels, each by its name or, where that is ambiguous, by its id."""
    described = []
    for candidate in prediction.candidates[:SHOWN_CANDIDATES]:
        label = taxonomy[candidate.id]
        spelling = label.name if taxonomy.find(label.name) == label else label.id
        described.append(f"{spelling} ({candidate.confidence:.0%})")
    return "; ".join(described)

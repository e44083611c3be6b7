"""Learns from a single-label task's examples that have no label."""

from pathlib import Path

import numpy as np
from more_itertools import chunked

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained import off_topic
from tagwell_models.classifiers.trained.classifier import ensemble_input
from tagwell_models.classifiers.trained.neighbours import snap_to_grid
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export.base_models import export_base, link_files
from tagwell_models.languages import is_foreign, languages_of
from tagwell_trainers.data.examples import GATE
from tagwell_trainers.data.labels import describe
from tagwell_trainers.request import TrainingRequest

MAX_MEMORY = 20_000
BATCH_SIZE = 1024


def write_off_topic(folder: Path, request: TrainingRequest) -> None:
    """Store the off-topic examples' embeddings, and those of the texts that compete with them."""
    taxonomy = request.taxonomy
    models = request.models
    rejected = [example.text for example in request.off_topic_examples]
    labelled = [x.text for x in request.examples if x.labels and x.fold != GATE]
    described = [
        text
        for label in taxonomy
        for text in (label.name, describe(taxonomy, label), *label.aliases, *label.examples)
    ]
    # To an English encoder, any two texts in another language are alike.
    languages = languages_of(models.encoder)
    has_foreign = any(is_foreign(text, languages, warn=False) for text in rejected)
    base = models.multilingual_encoder if has_foreign else None
    link_files(export_base(base or models.encoder, "encoder"), folder)
    encoder = open_encoder(folder, models)

    def remember(texts: list[str]) -> Floats:
        kept = list(map(ensemble_input, texts[:: len(texts) // MAX_MEMORY + 1]))
        batches = [off_topic.embed(encoder, batch) for batch in chunked(kept, BATCH_SIZE)]
        return snap_to_grid(np.concatenate(batches))

    on_topic = remember([*labelled, *dict.fromkeys(described)])
    off_topic.save_off_topic(folder, off_topic=remember(rejected), on_topic=on_topic)

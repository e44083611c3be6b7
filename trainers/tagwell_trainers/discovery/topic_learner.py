"""Learns the topics that a person accepts from a run, and refuses those that are unsound."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from more_itertools import chunked
from msgspec.structs import replace

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.added_labels.heads import HeadEncoder
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import TextEncoder, mean_pool
from tagwell_models.encoders.window_sample import BATCH_SIZE, embed_window_sample
from tagwell_models.export.base_models import export_base
from tagwell_models.languages import languages_of
from tagwell_models.settings import ModelSettings
from tagwell_trainers.discovery.encoder_choice import choose_encoder
from tagwell_trainers.discovery.non_answers import (
    MAX_NOISE_SHARE,
    MIN_SIMILARITY_IN_GROUP,
    NonAnswerDetector,
)
from tagwell_trainers.discovery.run_files import (
    DiscoveredTopic,
    SampleMember,
    read_embeddings,
    read_members,
)
from tagwell_trainers.discovery.stop_words import is_generic
from tagwell_trainers.discovery.topic_heads import FittedHead, UnsoundTopic, fit_head

WORDS_IN_NAME = 3


@dataclass(frozen=True)
class TopicLearner:
    """Holds a run's sample with its embeddings, and fits a head for any of its topics."""

    members: Sequence[SampleMember]
    embeddings: Floats
    non_answers: NonAnswerDetector
    encoder: HeadEncoder
    encoder_folder: Path
    unsure_below: float | None
    """The task's precision target, if the run read only what the task was unsure of."""

    def learn(self, topic: DiscoveredTopic) -> FittedHead:
        """Fit a topic's head, or raise `UnsoundTopic`."""
        in_topic = np.array([topic.id in (*x.topics[:1], x.part) for x in self.members])
        self._check_subject(topic, np.flatnonzero(in_topic))
        # The prototypes give a head something to reject, even in a run with only one topic.
        prototypes = self.non_answers.prototypes
        embeddings = np.vstack([self.embeddings, prototypes])
        fitted = fit_head(
            topic.id, embeddings, np.pad(in_topic, (0, len(prototypes))), self.encoder
        )
        return replace(fitted, head=replace(fitted.head, unsure_below=self.unsure_below))

    def _check_subject(self, topic: DiscoveredTopic, rows: np.ndarray) -> None:
        """Refuse a topic of generic words or non-answers, as the first release's runs may have."""
        if 2 * sum(map(is_generic, topic.keywords[:WORDS_IN_NAME])) > WORDS_IN_NAME:
            raise UnsoundTopic("its keywords name no subject")
        texts = [self.members[row].text for row in rows]
        similarities = self.non_answers.similarities(texts, self.embeddings[rows])
        if (similarities >= MIN_SIMILARITY_IN_GROUP).sum() > MAX_NOISE_SHARE * len(rows):
            raise UnsoundTopic("most of its texts are non-answers")


def open_learner(folder: Path, settings: ModelSettings, unsure_below: float | None) -> TopicLearner:
    """Read a run's sample. It is embedded again if the run has no embeddings by today's encoder."""
    members = read_members(folder)
    texts = [member.text for member in members]
    stored = read_embeddings(folder)
    if stored and stored.encoder in (settings.encoder, settings.multilingual_encoder):
        name = stored.encoder
    else:
        name = choose_encoder(texts, settings)
    exported = export_base(name, "encoder")
    encoder = open_encoder(exported, settings)
    identity = encoder.spec.identity
    if stored and stored.identity == identity and len(stored.vectors) <= len(members):
        embeddings = stored.vectors
    else:
        embeddings = _embed(encoder, texts)
    languages = languages_of(name)
    spec = HeadEncoder(identity, settings.max_tokens, tuple(languages) if languages else None)
    return TopicLearner(
        members[: len(embeddings)],
        embeddings,
        NonAnswerDetector(encoder),
        spec,
        exported,
        unsure_below,
    )


def _embed(encoder: TextEncoder, texts: Sequence[str]) -> Floats:
    batches = chunked(texts, BATCH_SIZE)
    return np.vstack([mean_pool(embed_window_sample(encoder, batch)) for batch in batches])

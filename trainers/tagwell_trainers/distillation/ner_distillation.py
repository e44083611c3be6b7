"""Has the teacher label a sample of texts, trains a student on them, and compares the two."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfile

import msgspec
import numpy as np
import torch
from rich.progress import Progress

from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TooLittleText
from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats
from tagwell_models.backends.loading import open_network
from tagwell_models.classifiers.trained.torch_inputs import torch_device
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.entities import student
from tagwell_models.entities.passage import Passage, Splitter
from tagwell_models.entities.recognition import SpanDecoder
from tagwell_models.entities.student import Student, WordFeatures, WordReader
from tagwell_models.entities.token_classifier import TokenClassifier
from tagwell_models.export.base_models import export_base, link_files
from tagwell_models.export.spec import TOKENIZER
from tagwell_models.settings import ModelSettings
from tagwell_trainers.data.examples import FOLDS, GATE
from tagwell_trainers.distillation import ner_student
from tagwell_trainers.settings import TrainingSettings

MAX_WORDS_PER_TEXT = 250
"""The beginnings of many texts have more different names than a few whole texts."""
MIN_NAMES = 50
"""The fewest names that the teacher must find in the gate set."""
LABELLING_TIME_SHARE = 0.7
"""The share of the time budget that the teacher may spend on labelling."""


@dataclass(frozen=True)
class TeacherExample:
    """A passage, and the teacher's probability of each tag for each of its words."""

    passage: Passage
    probabilities: Floats

    @property
    def is_gate(self) -> bool:
        return int(digest(self.passage.text), 16) % FOLDS == GATE


class Teacher:
    """The full NER model, which labels texts and trains a student on them."""

    def __init__(self, models: ModelSettings, settings: TrainingSettings, progress: Progress):
        self._folder = export_base(models.ner, "token_classifier")
        self._network = open_network(self._folder, models)
        self._classifier = TokenClassifier(self._network, models.max_tokens)
        self._models = models
        self._settings = settings
        self._progress = progress

    def label(self, texts: Sequence[str], cache: Path) -> list[TeacherExample]:
        """Label as many texts as time allows.

        `cache` keeps each text's probabilities, without the text, for the next run.
        """
        cache.mkdir(parents=True, exist_ok=True)
        splitter = Splitter(min(MAX_WORDS_PER_TEXT, self._models.max_tokens))
        deadline = time.monotonic() + 60 * self._settings.minutes * LABELLING_TIME_SHARE
        examples: dict[Path, TeacherExample] = {}
        for text in self._progress.track(texts, description="teacher: reading"):
            passage = splitter.split(text)
            path = cache / f"{digest(self._network.spec.identity, passage.text)}.npy"
            if not path.is_file() and time.monotonic() < deadline:
                with atomic_path(path) as partial, partial.open("wb") as file:
                    np.save(file, self._classifier.probabilities([passage])[0])
            if not path.is_file():
                continue
            probabilities = np.load(path)
            if len(probabilities) == len(passage.words):
                examples[path] = TeacherExample(passage, probabilities)
        for path in set(cache.iterdir()) - set(examples):
            path.unlink()
        count = len(self._teacher_spans(examples.values()))
        if count < MIN_NAMES:
            raise TooLittleText(
                f"Too little text: the tenth of the texts that it is checked on has {count} "
                f"names, and needs {MIN_NAMES}. About 3,000 articles make a good student."
            )
        return list(examples.values())

    def teach(self, examples: Sequence[TeacherExample], window: int, folder: Path) -> None:
        """Train a student on the examples outside the gate set, and write its files to `folder`."""
        link_files(export_base(self._models.encoder, "encoder"), folder / student.ENCODER)
        copyfile(self._folder / TOKENIZER, folder / TOKENIZER)
        spec = student.StudentSpec(labels=self._classifier.labels, window=window)
        (folder / student.SPEC).write_bytes(msgspec.json.encode(spec))
        encoder = open_encoder(folder / student.ENCODER, self._models)
        tokenizer = self._network.tokenizer
        inputs = self._student_inputs(examples, WordReader(tokenizer, encoder, window))
        spellings, vectors, probabilities = map(np.concatenate, zip(*inputs, strict=True))

        torch.manual_seed(self._settings.seed)
        piece_embeddings = ner_student.piece_vectors(self._folder, tokenizer.get_vocab_size())
        tagger = ner_student.Tagger(piece_embeddings, vectors.shape[1], len(spec.labels))
        steps = range(ner_student.steps_for(len(probabilities)))
        tracked_steps = self._progress.track(steps, description="student: training")
        tagger.to(torch_device(self._models))
        ner_student.fit(tagger, WordFeatures(spellings, vectors), probabilities, tracked_steps)
        ner_student.export(tagger, vectors.shape[1], folder / student.GRAPH)

    def agreement(self, examples: Sequence[TeacherExample], folder: Path) -> float:
        """Return the F1 of a served student's names against the teacher's, on the gate set."""
        served_student = Student(folder, self._models)
        expected = self._teacher_spans(examples)
        predicted = _gate_spans(
            examples,
            SpanDecoder(served_student),
            lambda example: served_student.probabilities([example.passage])[0],
        )
        return round(2 * len(expected & predicted) / (len(expected) + len(predicted)), 4)

    def _teacher_spans(self, examples: Iterable[TeacherExample]) -> set[object]:
        return _gate_spans(
            examples, SpanDecoder(self._classifier), lambda example: example.probabilities
        )

    def _student_inputs(
        self, examples: Sequence[TeacherExample], reader: WordReader
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield each training example's spellings, context vectors and target probabilities."""
        outside = np.array([label == "O" for label in self._classifier.labels], np.float32)
        for example in self._progress.track(examples, description="encoder: reading"):
            if not example.is_gate:
                words = reader.read(example.passage)
                probabilities = example.probabilities[: len(words.vectors)]
                probabilities = np.where(
                    probabilities.any(axis=1, keepdims=True), probabilities, outside
                )
                yield words.spellings, words.vectors.astype(np.float16), probabilities


def _gate_spans(
    examples: Iterable[TeacherExample],
    decoder: SpanDecoder,
    probabilities: Callable[[TeacherExample], Floats],
) -> set[object]:
    """Return the entity spans of the gate examples, each with the number of its example."""
    gate = enumerate(example for example in examples if example.is_gate)
    return {
        (index, *span[:3])
        for index, example in gate
        for span in decoder.spans(example.passage, probabilities(example))
    }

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

WORDS_A_TEXT = 250
"""Many beginnings have more different names than a few whole texts."""
MIN_NAMES = 50
"""In the gate set."""
LABELLING_SHARE = 0.7
"""Of the time budget."""


@dataclass(frozen=True)
class TeacherExample:
    passage: Passage
    chances: Floats

    @property
    def is_gate(self) -> bool:
        return int(digest(self.passage.text), 16) % FOLDS == GATE


class Teacher:
    def __init__(self, models: ModelSettings, settings: TrainingSettings, progress: Progress):
        self._folder = export_base(models.ner, "token_classifier")
        self._network = open_network(self._folder, models)
        self._labeller = TokenClassifier(self._network, models.max_tokens)
        self._models = models
        self._settings = settings
        self._progress = progress

    def label(self, texts: Sequence[str], notes: Path) -> list[TeacherExample]:
        """`notes` keeps each text's chances, without the text, for the next run."""
        notes.mkdir(parents=True, exist_ok=True)
        splitter = Splitter(min(WORDS_A_TEXT, self._models.max_tokens))
        deadline = time.monotonic() + 60 * self._settings.minutes * LABELLING_SHARE
        lessons: dict[Path, TeacherExample] = {}
        for text in self._progress.track(texts, description="teacher: reading"):
            passage = splitter.split(text)
            path = notes / f"{digest(self._network.spec.identity, passage.text)}.npy"
            if not path.is_file() and time.monotonic() < deadline:
                with atomic_path(path) as partial, partial.open("wb") as file:
                    np.save(file, self._labeller.probabilities([passage])[0])
            if path.is_file() and len(chances := np.load(path)) == len(passage.words):
                lessons[path] = TeacherExample(passage, chances)
        for path in set(notes.iterdir()) - set(lessons):
            path.unlink()
        if (count := len(self._names(lessons.values()))) < MIN_NAMES:
            raise TooLittleText(
                f"Too little text: the tenth of the texts that it is checked on has {count} "
                f"names, and needs {MIN_NAMES}. About 3,000 articles make a good student."
            )
        return list(lessons.values())

    def teach(self, lessons: Sequence[TeacherExample], window: int, folder: Path) -> None:
        """Fills the folder of a `Student`."""
        link_files(export_base(self._models.encoder, "encoder"), folder / student.ENCODER)
        copyfile(self._folder / TOKENIZER, folder / TOKENIZER)
        spec = student.StudentSpec(labels=self._labeller.labels, window=window)
        (folder / student.SPEC).write_bytes(msgspec.json.encode(spec))
        encoder, tokenizer = (
            open_encoder(folder / student.ENCODER, self._models),
            self._network.tokenizer,
        )
        read = self._read(lessons, WordReader(tokenizer, encoder, window))
        spellings, vectors, chances = map(np.concatenate, zip(*read, strict=True))

        torch.manual_seed(self._settings.seed)
        pieces = ner_student.piece_vectors(self._folder, tokenizer.get_vocab_size())
        tagger = ner_student.Tagger(pieces, vectors.shape[1], len(spec.labels))
        steps = range(ner_student.steps_for(len(chances)))
        counted = self._progress.track(steps, description="student: training")
        tagger.to(torch_device(self._models))
        ner_student.fit(tagger, WordFeatures(spellings, vectors), chances, counted)
        ner_student.export(tagger, vectors.shape[1], folder / student.GRAPH)

    def agreement(self, lessons: Sequence[TeacherExample], folder: Path) -> float:
        """The F1 of a student's names, as it is served, against the teacher's on the gate set."""
        served = Student(folder, self._models)
        wanted = self._names(lessons)
        found = _spans(lessons, SpanDecoder(served), lambda x: served.probabilities([x.passage])[0])
        return round(2 * len(wanted & found) / (len(wanted) + len(found)), 4)

    def _names(self, lessons: Iterable[TeacherExample]) -> set[object]:
        return _spans(lessons, SpanDecoder(self._labeller), lambda lesson: lesson.chances)

    def _read(
        self, lessons: Sequence[TeacherExample], reader: WordReader
    ) -> Iterator[tuple[np.ndarray, ...]]:
        nothing = np.array([label == "O" for label in self._labeller.labels], np.float32)
        for lesson in self._progress.track(lessons, description="encoder: reading"):
            if not lesson.is_gate:
                words = reader.read(lesson.passage)
                chances = lesson.chances[: len(words.vectors)]
                chances = np.where(chances.any(axis=1, keepdims=True), chances, nothing)
                yield words.spellings, words.vectors.astype(np.float16), chances


def _spans(
    lessons: Iterable[TeacherExample],
    names: SpanDecoder,
    chances: Callable[[TeacherExample], Floats],
) -> set[object]:
    gate = enumerate(lesson for lesson in lessons if lesson.is_gate)
    return {(n, *span[:3]) for n, x in gate for span in names.spans(x.passage, chances(x))}

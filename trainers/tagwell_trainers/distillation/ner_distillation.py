"""Has the teacher label a sample of texts, trains a student on them, and compares the two."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfile
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from rich.progress import Progress

from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TooLittleText
from tagwell_core.hashing import digest
from tagwell_models.arrays import Floats, Ints
from tagwell_models.backends.loading import open_network
from tagwell_models.classifiers.trained.torch_inputs import torch_device
from tagwell_models.entities import student
from tagwell_models.entities.cascade import Referral
from tagwell_models.entities.multilingual.head import write_model
from tagwell_models.entities.multilingual.sentences import LabelledSentence
from tagwell_models.entities.passage import Passage, Splitter
from tagwell_models.entities.recognition import SpanDecoder
from tagwell_models.entities.student import SpellingReader, Student, StudentSpec
from tagwell_models.entities.token_classifier import TokenClassifier
from tagwell_models.export.base_models import export_base
from tagwell_models.export.spec import TOKENIZER
from tagwell_models.settings import ModelSettings
from tagwell_trainers.data.examples import FOLDS, GATE
from tagwell_trainers.distillation import ner_student
from tagwell_trainers.settings import TrainingSettings

MAX_WORDS_PER_TEXT = 500
"""The beginnings of many texts have more different names than a few whole texts."""
MIN_NAMES = 50
"""The fewest names that the teacher must find in the gate set."""
LABELLING_TIME_SHARE = 0.7
"""The share of the time budget that the teacher may spend on labelling."""
MAX_DOUBTS = (0.1, 0.08, 0.065, 0.05, 0.04, 0.03, 0.02, 0.01)
"""The thresholds to try, the cheapest first. Even a student that could do without its teacher on
the gate set needs it for texts of other kinds."""
USUAL_SHARE = 0.8
AGREEMENT_PER_SHARE = 0.5
"""About how much a student's F1 rises for each share of the words that it passes on."""
MAX_ENGLISH_SENTENCES = 2000
"""How many of the teacher's sentences the multilingual model learns from."""


class CascadeScore(NamedTuple):
    agreement: float
    """The F1 of the cascade's names against the teacher's."""
    teacher_share: float
    """The share of the words that the teacher reads."""

    def is_better_than(self, other: "CascadeScore", least_agreement: float) -> bool:
        """Say whether this one agrees enough, and more than makes up for what it costs."""
        gain = self.agreement - other.agreement
        cost = self.teacher_share - other.teacher_share
        return self.agreement >= least_agreement and gain > AGREEMENT_PER_SHARE * cost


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
        self._decoder = SpanDecoder(self._classifier)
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
        count = len(self._teacher_spans(_gate_set(examples.values())))
        if count < MIN_NAMES:
            raise TooLittleText(
                f"Too little text: the tenth of the texts that it is checked on has {count} "
                f"names, and needs {MIN_NAMES}. About 500 articles make a good student."
            )
        return list(examples.values())

    def teach(self, examples: Sequence[TeacherExample], folder: Path) -> CascadeScore:
        """Train a student on the examples outside the gate set, and write its files to `folder`.

        It gets the cheapest threshold at which it agrees enough with the teacher, if there is one.
        """
        copyfile(self._folder / TOKENIZER, folder / TOKENIZER)
        reader = SpellingReader(self._network.tokenizer)
        training = [example for example in examples if not example.is_gate]
        spellings = np.concatenate([reader.read(example.passage) for example in training])
        probabilities = np.concatenate([example.probabilities for example in training])
        self._train(spellings, probabilities, folder / student.GRAPH)

        known_words = np.unique(student.word_ids(spellings))
        np.save(folder / student.WORDS, known_words)
        held_out = (reader.read(example.passage) for example in _gate_set(examples))
        novelties = [student.novelty(text, known_words) for text in held_out]
        usual_novelty = float(np.quantile(novelties, USUAL_SHARE))
        for max_doubt in MAX_DOUBTS:
            spec = StudentSpec(
                labels=self._classifier.labels, max_doubt=max_doubt, usual_novelty=usual_novelty
            )
            (folder / student.SPEC).write_bytes(msgspec.json.encode(spec))
            score = self.score(examples, folder)
            if score.agreement >= self._settings.least_agreement:
                break
        return score

    def teach_other_languages(
        self, examples: Sequence[TeacherExample], encoder: str, folder: Path
    ) -> None:
        """Fit the multilingual model again, with the teacher's sentences added to its own."""
        labelled = {
            sentence.text: sentence for example in examples for sentence in self._sentences(example)
        }
        count = min(len(labelled), MAX_ENGLISH_SENTENCES)
        sample = random.Random(self._settings.seed).sample(list(labelled.values()), count)
        folder.mkdir()
        task = self._progress.add_task("other languages: training", total=None)
        write_model(export_base(encoder, "encoder"), folder, sample)
        self._progress.update(task, total=1, completed=1)

    def score(self, examples: Sequence[TeacherExample], folder: Path) -> CascadeScore:
        """Score a student's files on the gate set, with the sentences that it would pass on."""
        served = Student(folder, self._models)
        gate = _gate_set(examples)
        answers = []
        passed_on = 0
        for example in gate:
            referral = Referral(example.passage, served.answer(example.passage), served.spec)
            answers.append(referral.merged(example.probabilities))
            passed_on += sum(map(len, referral.sentences))
        expected = self._teacher_spans(gate)
        predicted = self._spans(gate, answers)
        return CascadeScore(
            agreement=round(2 * len(expected & predicted) / (len(expected) + len(predicted)), 4),
            teacher_share=round(passed_on / sum(map(len, answers)), 4),
        )

    def _train(self, spellings: Ints, probabilities: Floats, graph: Path) -> None:
        tokenizer = self._network.tokenizer
        labels = self._classifier.labels
        # The teacher skips the sentences that can hold no name.
        probabilities[~probabilities.any(axis=1)] = [label == "O" for label in labels]

        torch.manual_seed(self._settings.seed)
        piece_embeddings = ner_student.piece_vectors(self._folder, tokenizer.get_vocab_size())
        tagger = ner_student.Tagger(piece_embeddings, len(labels)).to(torch_device(self._models))
        steps = range(ner_student.steps_for(len(probabilities)))
        tracked_steps = self._progress.track(steps, description="student: training")
        ner_student.fit(tagger, spellings, probabilities, tracked_steps)
        ner_student.export(tagger, graph)

    def _sentences(self, example: TeacherExample) -> Iterator[LabelledSentence]:
        """Yield each sentence of an example with the teacher's names in it."""
        passage = example.passage
        spans = self._decoder.spans(passage, example.probabilities)
        # Such a word is mostly an adjective such as "French", which is no name in other languages.
        spans = [x for x in spans if x.type != "MISC" or " " in passage.text[x.start : x.end]]
        for sentence in passage.sentences:
            start, end = passage.offsets(sentence)
            names = [
                (span.start - start, span.end - start, str(span.type))
                for span in spans
                if start <= span.start < end
            ]
            yield LabelledSentence(passage.text[start:end], names)

    def _teacher_spans(self, examples: Sequence[TeacherExample]) -> set[object]:
        return self._spans(examples, [example.probabilities for example in examples])

    def _spans(self, examples: Sequence[TeacherExample], answers: Sequence[Floats]) -> set[object]:
        """Return the spans of these answers, each with the number of its example."""
        return {
            (index, *span[:3])
            for index, (example, answer) in enumerate(zip(examples, answers, strict=True))
            for span in self._decoder.spans(example.passage, answer)
        }


def _gate_set(examples: Iterable[TeacherExample]) -> list[TeacherExample]:
    return [example for example in examples if example.is_gate]

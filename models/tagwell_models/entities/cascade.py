"""Answers each sentence with the student if it is sure, and otherwise with its teacher."""

from collections.abc import Iterable, Sequence

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.entities.passage import Passage
from tagwell_models.entities.student import Student, StudentAnswer, StudentSpec
from tagwell_models.entities.token_classifier import TokenClassifier

SENTENCE_OVERHEAD = 8
"""What the teacher spends on a sentence besides its words, counted in words."""
NOVELTY_EXPONENT = 3
"""How fast the threshold of doubt falls as a text has more new words than usual."""


class Cascade:
    def __init__(self, student: Student, teacher: TokenClassifier) -> None:
        self.labels = student.labels
        self.lexicon = student.lexicon
        self._student = student
        self._teacher = teacher

    def probabilities(self, passages: Sequence[Passage]) -> list[Floats]:
        answers = list(map(self._student.answer, passages))
        doubtful = [
            doubtful_sentences(passage, answer, self._student.spec)
            for passage, answer in zip(passages, answers, strict=True)
        ]
        own = (answer.probabilities for answer in answers)
        return list(map(overruled, own, self._teacher.read(passages, doubtful), doubtful))


def doubtful_sentences(passage: Passage, answer: StudentAnswer, spec: StudentSpec) -> list[range]:
    """Return the sentences for the teacher.

    A sentence's doubt is its expected number of wrong labels, per word of the teacher's work. The
    student is too sure of itself on a text of an unfamiliar kind, so less doubt is enough there.
    """
    if spec.max_doubt is None or not passage.sentences:
        return []
    starts = [sentence.start for sentence in passage.sentences]
    errors = np.add.reduceat(1 - answer.probabilities.max(axis=1), starts)
    costs = np.diff(starts, append=len(passage.words)) + SENTENCE_OVERHEAD
    familiarity = min(1.0, spec.usual_novelty / answer.novelty) ** NOVELTY_EXPONENT
    indexes = np.flatnonzero(errors / costs > spec.max_doubt * familiarity)
    return [passage.sentences[index] for index in indexes]


def overruled(student: Floats, teacher: Floats, sentences: Iterable[range]) -> Floats:
    """Return the student's probabilities, with the teacher's in these sentences."""
    merged = student.copy()
    for sentence in sentences:
        merged[sentence.start : sentence.stop] = teacher[sentence.start : sentence.stop]
    return merged

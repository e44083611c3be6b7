"""Answers each sentence with the student if it is sure, and otherwise with its teacher."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tagwell_models.arrays import Bools, Floats
from tagwell_models.entities.passage import Passage
from tagwell_models.entities.student import Student, StudentAnswer, StudentSpec
from tagwell_models.entities.token_classifier import TokenClassifier

SENTENCE_OVERHEAD = 8
"""What the teacher spends on a sentence besides its words, counted in words."""
NOVELTY_EXPONENT = 2
"""How fast the threshold of doubt falls as a text has more new words than usual."""
MIN_NAME_PROBABILITY = 0.1
"""Words in a row that are each this likely to be in a name count as one possible name."""
Name = tuple[str, ...]


class Cascade:
    def __init__(self, student: Student, teacher: TokenClassifier) -> None:
        self.labels = student.labels
        self.lexicon = student.lexicon
        self._student = student
        self._teacher = teacher

    def probabilities(self, passages: Sequence[Passage]) -> list[Floats]:
        spec = self._student.spec
        referrals = [Referral(passage, self._student.answer(passage), spec) for passage in passages]
        read = self._teacher.read(passages, [referral.sentences for referral in referrals])
        return list(map(Referral.merged, referrals, read))


class Referral:
    """The sentences of a passage that go to the teacher. It is asked about each name only once."""

    def __init__(self, passage: Passage, answer: StudentAnswer, spec: StudentSpec) -> None:
        self._passage = passage
        self._own = answer.probabilities
        self._mentions: dict[Name, list[slice]] = defaultdict(list)
        self._names_by_sentence: dict[range, list[Name]] = defaultdict(list)
        self.sentences: list[range] = []
        if spec.max_doubt is not None and passage.sentences:
            self._find_names(np.array(spec.labels) != "O")
            # The student is too sure of itself on a text of an unfamiliar kind.
            familiarity = min(1.0, spec.usual_novelty / answer.novelty) ** NOVELTY_EXPONENT
            self.sentences = self._doubtful_sentences(spec.max_doubt * familiarity)

    def merged(self, teacher: Floats) -> Floats:
        """Return the student's probabilities, with the teacher's for its sentences and names."""
        is_referred = np.zeros(len(teacher), bool)
        for sentence in self.sentences:
            is_referred[sentence.start : sentence.stop] = True
        is_read = is_referred & teacher.any(axis=1)
        merged = self._own.copy()
        for mentions in self._mentions.values():
            verdicts = [teacher[words] for words in mentions if is_read[words.start]]
            if verdicts and len(verdicts) < len(mentions):
                verdict = np.mean(verdicts, axis=0)
                for words in mentions:
                    merged[words] = verdict
        merged[is_referred] = teacher[is_referred]
        return merged

    def _find_names(self, is_name_label: Bools) -> None:
        passage = self._passage
        in_name = self._own[:, is_name_label].sum(axis=1) > MIN_NAME_PROBABILITY
        continues = in_name & np.roll(in_name, 1)
        continues[[sentence.start for sentence in passage.sentences]] = False
        firsts = np.flatnonzero(in_name & ~continues).tolist()
        lasts = np.flatnonzero(in_name & ~np.roll(continues, -1)).tolist()
        for first, last in zip(firsts, lasts, strict=True):
            words = slice(first, last + 1)
            name = tuple(passage.word_texts[words])
            self._mentions[name].append(words)
            neighbours = self._names_by_sentence[passage.sentence_of(first)]
            if name not in neighbours:
                neighbours.append(name)

    def _doubtful_sentences(self, max_doubt: float) -> list[range]:
        """Choose the sentences with too much doubt, the most doubtful first.

        A sentence's doubt is the expected number of wrong labels that the teacher would put right,
        per word of its work. A name counts for more if it recurs, and for nothing once a chosen
        sentence has it.
        """
        errors = (1 - self._own.max(axis=1)).tolist()
        name_errors = {}
        for name, mentions in self._mentions.items():
            name_errors[name] = sum(sum(errors[words]) for words in mentions) / len(mentions) ** 0.5
            for words in mentions:
                errors[words] = [0] * len(name)

        def doubt(sentence: range) -> float:
            in_names = sum(name_errors[name] for name in self._names_by_sentence[sentence])
            elsewhere: float = sum(errors[sentence.start : sentence.stop])
            return (in_names + elsewhere) / (len(sentence) + SENTENCE_OVERHEAD)

        chosen = []
        for sentence in sorted(self._passage.sentences, key=doubt, reverse=True):
            if doubt(sentence) > max_doubt:
                chosen.append(sentence)
                name_errors.update(dict.fromkeys(self._names_by_sentence[sentence], 0))
        return sorted(chosen, key=lambda sentence: sentence.start)

"""Which sentences the NER student passes on, and what becomes of the teacher's answers."""

import numpy as np
import pytest

from tagwell_models.entities.cascade import Referral
from tagwell_models.entities.passage import Splitter
from tagwell_models.entities.student import StudentAnswer, StudentSpec

SPEC = StudentSpec(labels=("O", "B-PER", "B-ORG"), max_doubt=0.03, usual_novelty=0.1)
TEXT = "The board of Orlo met on a wet day. Shares in Orlo fell. So did those in Venka."


def refer(passage, guess, novelty=0.1):
    rows = [guess if word in ("Orlo", "Venka") else (1, 0, 0) for word in passage.word_texts]
    return Referral(passage, StudentAnswer(np.array(rows, np.float32), novelty), SPEC)


@pytest.fixture(scope="module")
def passage():
    return Splitter(100).split(TEXT)


def test_the_teacher_is_asked_about_a_name_once_and_its_answer_holds_everywhere(passage):
    referral = refer(passage, (0.1, 0.5, 0.4))
    asked = [passage.written(sentence) for sentence in referral.sentences]
    assert asked == ["Shares in Orlo fell.", "So did those in Venka."]
    teacher = np.zeros((len(passage.words), 3), np.float32)
    for word in (word for sentence in referral.sentences for word in sentence):
        teacher[word, 2 if passage.word_texts[word] in ("Orlo", "Venka") else 0] = 1
    is_firm = referral.merged(teacher).argmax(axis=1) == 2
    assert np.array(passage.word_texts)[is_firm].tolist() == ["Orlo", "Orlo", "Venka"]


def test_less_doubt_is_enough_in_a_text_of_an_unfamiliar_kind(passage):
    assert refer(passage, (0.1, 0.8, 0.1)).sentences == []
    assert len(refer(passage, (0.1, 0.8, 0.1), novelty=0.3).sentences) == 2

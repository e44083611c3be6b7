"""Naming, from made-up replies and with a real small chat model."""

import pytest

from tagwell_models.settings import ModelSettings
from tagwell_trainers.discovery import naming
from tagwell_trainers.discovery.llm import LocalLlm
from tests.subjects import articles

KEYWORDS = ["solar", "panels", "grid", "power"]
DOCUMENTS = [row["text"] for row in articles("solar", each=5)]
BY_KEYWORDS = ("Solar, panels, grid", "Documents about solar, panels, grid, power.", False)


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (
            "Sure!\n**Name:** solar power\n**Description:** Power from the sun. It is",
            ("Solar power", "Power from the sun.", True),
        ),
        ("Name: Solar power\nDescription: Cut short in the", ("Solar power", BY_KEYWORDS[1], True)),
        ("Name: Solar energy", ("Solar energy (panels)", BY_KEYWORDS[1], True)),
        ("", BY_KEYWORDS),
        ("I can't help with that.", BY_KEYWORDS),
        (naming.FEW_SHOT_EXAMPLES[0][1], BY_KEYWORDS),
        ("Name: solar solar solar solar solar solar solar", BY_KEYWORDS),
        ("Name: <b>Solar</b>", BY_KEYWORDS),
    ],
)
def test_only_a_usable_reply_names_a_topic(reply, named):
    assert naming.choose_name(reply, KEYWORDS, DOCUMENTS, {"solar energy"}) == named


@pytest.mark.models
def test_a_local_model_names_a_topic():
    llm = LocalLlm("HuggingFaceTB/SmolLM2-135M-Instruct", ModelSettings())

    [reply] = llm([naming.question(KEYWORDS, DOCUMENTS)], naming.OPENING, 12)

    named = naming.choose_name(reply, KEYWORDS, DOCUMENTS, set())
    assert named.by_llm
    assert "solar" in named.name.lower()

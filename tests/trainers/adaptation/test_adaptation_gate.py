from types import SimpleNamespace

import numpy as np
import pytest

from tagwell_models.classifiers.decision import Decider
from tagwell_models.interface import ModelRef
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.adaptation.gate import judge

TAXONOMY = Taxonomy([Label("a", "A"), Label("b", "B")])
DECIDER = Decider(TAXONOMY, ModelRef("task", 1, "", "", False), accept=0.9, parent=0.9)


def model(on_records, on_examples=((1, 0), (0, 1))):
    """A classifier that gives every record the same probabilities."""
    scored = [SimpleNamespace(probabilities=np.array(row)) for row in on_examples]
    return SimpleNamespace(
        predict=lambda texts: [DECIDER.decide(np.array(on_records)) for _ in texts],
        router=SimpleNamespace(route=lambda text: "native"),
        model=SimpleNamespace(score=lambda *_, **__: scored),
    )


@pytest.mark.parametrize(
    ("new", "live", "passes"),
    [
        (model([0.95, 0]), model([0.6, 0.1]), True),
        (model([0, 0.95]), model([0.6, 0.1]), False),
        (model([0.6, 0.1]), model([0.95, 0]), False),
        (model([0.95, 0], on_examples=[(1, 0), (1, 0)]), model([0.95, 0]), False),
    ],
    ids=["surer", "other labels", "abstains", "forgets a label"],
)
def test_the_gate(new, live, passes):
    verdict, _ = judge(new, live, ["record"] * 9, TAXONOMY, multi_label=False)
    assert verdict.passed == passes

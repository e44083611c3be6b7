"""How the zero-shot prior's opinion counts in a trained single-label version."""

import msgspec
import numpy as np
import pytest

from tagwell_models.classifiers.decision import Decider
from tagwell_models.classifiers.trained.ensemble import Ensemble
from tagwell_models.classifiers.trained.prior import Interpolation
from tagwell_models.classifiers.trained.prior_fallback import PriorFallback
from tagwell_models.interface import ModelRef
from tagwell_models.taxonomy.tree import Label, Taxonomy

TAXONOMY = Taxonomy([Label("a", "A"), Label("b", "B")])
ENSEMBLE = Ensemble(labels=("a", "b"), multi_label=False, collapsed={}, parts=(), bias=(0, 0))
SURE_OF_A = np.array([0.95, 0.01])
SURE_OF_B = np.array([0.03, 0.95])


def fallback(errors=(), calibrated=False):
    model = ModelRef("ask", 1, "", TAXONOMY.version, calibrated)
    prior = Decider(TAXONOMY, model, accept=0.9, parent=0.9)
    ensemble = msgspec.structs.replace(ENSEMBLE, prior_errors=errors)
    return PriorFallback(ensemble, TAXONOMY, model, prior, accept=0.9, parent=0.9)


def ids(prediction):
    return [label.id for label in prediction.tag.labels]


@pytest.mark.parametrize(
    ("errors", "calibrated", "expected"),
    [((), False, "a"), ((("b", "a"),), False, "a"), ((("a", "b"),), False, "b"), ((), True, "b")],
)
def test_few_examples_overrule_only_a_mistake_that_they_show(errors, calibrated, expected):
    assert ids(fallback(errors, calibrated).decide(SURE_OF_B, SURE_OF_A, 0.9)) == [expected]


@pytest.mark.parametrize(
    ("errors", "is_clear", "expected"),
    [((), False, ["a"]), ((), True, []), ((("a", None),), False, [])],
)
def test_a_faint_likeness_to_an_off_topic_example_leaves_a_sure_prior_alone(
    errors, is_clear, expected
):
    decider = fallback(errors)
    prediction = decider.decide(SURE_OF_A, SURE_OF_A, 0.9)

    withdrawn = decider.withdraw(prediction, SURE_OF_A, is_clear=is_clear)

    assert (ids(withdrawn), withdrawn.candidates) == (expected, prediction.candidates)


@pytest.mark.parametrize(("usual_none", "counts"), [(0.1, True), (0.9, False), (None, False)])
def test_a_prior_that_finds_no_label_counts_only_if_it_found_the_examples(usual_none, counts):
    ensemble = msgspec.structs.replace(ENSEMBLE, usual_none=usual_none)
    prior = np.array([[0.9, 0.05], [0.1, 0.05], [0, 0]], np.float32)

    sure, none, unread = Interpolation("ab", TAXONOMY, False).log_odds_of_taught(prior, ensemble)

    assert unread == pytest.approx(sure)
    assert (none < sure - 2) == counts

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from tagwell_core.errors import TagwellError
from tagwell_trainers.projection.bayes import log_terms
from tagwell_trainers.projection.model import Projector
from tagwell_trainers.projection.panel import Panel
from tagwell_trainers.projection.run import run
from tagwell_trainers.projection.target import Target
from tagwell_trainers.projection.validation import scores


def panel(*users, weights=None):
    return Panel.of((str(n), x, weights[n] if weights else 1) for n, x in enumerate(users))


def people(seed, count, own):
    """Fans read the first four items more, and are the ones who have the first of `own`."""
    rng = np.random.default_rng(seed)
    fans = rng.random(count) < 0.3
    probabilities = np.where(
        fans[:, None], [0.8] * 4 + [0.3] * 2 + [1, 0.5], [0.1] * 4 + [0.3] * 2 + [0, 0.5]
    )
    items = np.array([*"abcdef", *own])
    return [items[row].tolist() for row in rng.random(probabilities.shape) < probabilities], fans


def no_entities(texts):
    return [frozenset()] * len(texts)


def test_the_binomial_terms_are_those_of_the_worked_example():
    assert np.round(log_terms(18_000, 3000, 0.17), 4).tolist() == [-5.5434, -5.5632, -5.5394]


@pytest.mark.parametrize(
    ("written", "members"),
    [
        ("a", "1100"),
        ("a OR b and not Ben & Jerry's", "1110"),
        ("(a or b) and not (ben & jerry's)", "0110"),
        ("rock and roll", "0001"),
        ("'rock and roll' or a and b", "0101"),
    ],
)
def test_a_target_is_items_joined_by_and_or_not(written, members):
    users = panel(["a", "Ben & Jerry's"], ["a", "b"], ["b"], ["rock and roll"])
    assert "".join(str(int(x)) for x in Target(users, written).members) == members


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("jaz", "Did you mean 'jazz'"),
        ("jazz and", "needs an item"),
        ("(jazz", "closing bracket"),
        ("jazz)", "needs and, or"),
        ("(" * 99, "nested"),
    ],
)
def test_a_bad_target_is_explained(written, message):
    with pytest.raises(TagwellError, match=message):
        Target(panel(["jazz"]), written)


def test_probabilities_size_affinities_and_checks_match_a_known_truth():
    (source, _), (others, fans) = people(0, 800, ["fan", "x"]), people(1, 800, ["scarf", "tea"])
    coins = np.random.default_rng(2).random((800, 100)) < 0.5
    others = [
        own + [f"coin{n}" for n in np.flatnonzero(x)] for own, x in zip(others, coins, strict=True)
    ]
    found = run(panel(*source), panel(*others, weights=[10] * 800), "fan", no_entities, True)
    figures = scores(fans, found.probabilities, np.ones(800))
    assert figures.auc > 0.95 and figures.calibration_error < 0.05
    assert found.summary.size.low < 10 * fans.sum() < found.summary.size.high
    scarf, *unrelated = found.affinities
    assert scarf.low > 2
    assert 0.88 < np.mean([x.low < 1 < x.high for x in unrelated]) < 1
    checks = {check.check: check for check in found.summary.checks}
    assert list(checks) == ["common entities", "self-reconstruction", "there and back"]
    assert checks["there and back"].projection.auc > checks["there and back"].fusion.auc


def test_respondent_weights_count_in_the_source():
    (source, fans), (others, _) = people(0, 600, ["fan", "x"]), people(1, 600, "yz")
    plain, heavy = (
        run(panel(*source, weights=x), panel(*others), "fan", no_entities, False).summary
        for x in (None, (1 + 4 * fans).tolist())
    )
    assert heavy.source_share > 0.6 and heavy.size.value > 1.1 * plain.size.value


def test_entities_that_always_go_together_do_not_count_twice():
    rng = np.random.default_rng(0)
    one = rng.random((3000, 1)) < 0.5
    members = rng.random(3000) < expit(2 * one[:, 0] - 1)
    features = sparse.csr_array(np.repeat(one, 10, axis=1).astype(np.float32))
    probabilities = Projector(features, members, np.ones(3000))(features)
    assert (probabilities.min(), probabilities.max()) == pytest.approx(expit([-1, 1]), abs=0.04)


def test_too_little_overlap_or_too_small_a_target_is_refused():
    source = panel(*people(0, 100, ["fan", "x"])[0], ["rare"])
    for others, target, message in (
        ([["a", "b", "q"]] * 50, "fan", "share 2 items"),
        ([["a", "b", "c"], *[["q"]] * 49], "fan", "only 2% of the destination"),
        ([["a", "b", "c"]] * 50, "rare", "has 1 of the source's 101"),
    ):
        with pytest.raises(TagwellError, match=message):
            run(source, panel(*others), target, no_entities, False)

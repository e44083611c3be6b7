import os
import signal
import time

import numpy as np
import pytest

from tagwell_trainers.engine import loop
from tagwell_trainers.fit_components import fit_base_models
from tagwell_trainers.methods import encoder


@pytest.fixture(autouse=True)
def no_export(monkeypatch):
    monkeypatch.setattr(encoder, "MAX_EXPORT_PARAMETERS", 0)


@pytest.fixture
def steps(monkeypatch):
    """The numbers of the steps taken. `steps.before[n]` is called in the middle of step n."""

    class Steps(list):
        before = {}  # noqa: RUF012

    taken, step = Steps(), loop.TrainingLoop._step

    def watched(self, rows, number, *rest):
        taken.append(number)
        taken.before.pop(number, int)()
        return step(self, rows, number, *rest)

    monkeypatch.setattr(loop.TrainingLoop, "_step", watched)
    return taken


def fit(job, part="encoder"):
    return fit_base_models(job, [part], optional=())[part]


@pytest.mark.parametrize("part", ["encoder", "t5"])
def test_ctrl_c_loses_no_step_and_gives_the_same_model(part, job, steps):
    whole, stopped = (job(t5={"epochs": 2}) for _ in range(2))
    expected, count = fit(whole, part), len(steps)
    steps.before[25] = lambda: os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        fit(stopped, part)
    resumed = fit(stopped, part)

    assert steps[count:] == steps[:count]
    np.testing.assert_allclose(resumed.features, expected.features, atol=1e-4)


def test_a_finished_part_is_not_trained_again(job, steps):
    job = job()
    first, count = fit(job), len(steps)

    again = fit(job)

    assert len(steps) == count
    assert again.curve == first.curve
    np.testing.assert_array_equal(again.features, first.features)


def test_another_seed_gives_another_model(job):
    assert not np.allclose(fit(job(seed=1)).features, fit(job(seed=2)).features, atol=1e-3)


def test_training_stops_early_and_keeps_the_best_epoch(job, monkeypatch):
    scores, weights = iter([0.5, 0.9, 0.8, 0.7, 1.0]), []
    infer = loop.TrainingLoop.infer

    def watched(self, *arguments):
        weights.append(self._module.own.sum().item())
        return infer(self, *arguments)

    monkeypatch.setattr(loop, "mean_reciprocal_rank", lambda *_: next(scores))
    monkeypatch.setattr(loop.TrainingLoop, "infer", watched)

    fitted = fit(job(encoder={"epochs": 10}))

    assert [point.score for point in fitted.curve] == [0.5, 0.9, 0.8, 0.7]
    _, _, best, _, last, kept = weights
    assert kept == best != last


def test_a_slow_machine_ends_within_the_budget(job, steps, monkeypatch):
    job, start = job(seconds=encoder.RESERVED_SECONDS + 200), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: start + 10 * len(steps))

    fit(job)

    assert 15 <= len(steps) <= 21


def test_an_optional_part_is_left_out_once_the_budget_is_spent(job):
    assert fit_base_models(job(seconds=0), ["encoder"], optional=["encoder"]) == {}

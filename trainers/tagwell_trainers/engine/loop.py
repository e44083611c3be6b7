"""The one training loop of the methods that tune a network.

It stops early when the held-out rows stop improving, ends within the time budget, and goes on
from its checkpoint with the very steps that it would have taken.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.torch_inputs import TokenWindows
from tagwell_trainers.context import CurvePoint, TrainingContext
from tagwell_trainers.data.dataset import Rows
from tagwell_trainers.engine.checkpoints import Checkpoints, TrainingState, deferred_interrupt
from tagwell_trainers.engine.devices import TOKEN_BATCH_SIZE, autocast, pieces
from tagwell_trainers.evaluation.calibration import reciprocal_rank

WARM_UP = 0.1
CONTINUED = 4
"""A run from an earlier version takes this many times fewer epochs, at a rate as much lower."""
PATIENCE = 2
"""Epochs in a row that are no better than the best."""
MIN_STEPS = 60
"""A small file is passed over more often within one epoch."""
BATCH_TOKENS = 600
CHECKED_ROWS = 1000
SAVE_SECONDS = 60
RECOMPUTE_FROM = 3e11
"""Weights times tokens at a time. From here activations are recomputed, not kept."""

Loss = Callable[[Sequence[TokenWindows], torch.Tensor], torch.Tensor]
"""Summed over the pages, given their targets."""


@dataclass(frozen=True)
class Group:
    weights: Sequence[torch.nn.Parameter]
    rate: float
    frozen_until: float = 0
    """A share of the run."""

    def rate_at(self, share: float) -> float:
        own = (share - self.frozen_until) / (1 - self.frozen_until)
        return self.rate * max(0, min(own / WARM_UP, (1 - own) / (1 - WARM_UP)))


def label_loss(logits: torch.Tensor, targets: torch.Tensor, multi_label: bool) -> torch.Tensor:
    if multi_label:
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
    shares = targets / targets.sum(dim=1, keepdim=True)
    return functional.cross_entropy(logits, shares, reduction="sum")


class Loop:
    """`module` has `page(text)`, and gives a logit for each page and label."""

    def __init__(self, job: TrainingContext, name: str, module: Any) -> None:
        self._job = job
        self._name = name
        self._module = module
        self._device = next(module.parameters()).device
        self.pages: list[TokenWindows] = [module.page(text) for text in job.data.texts()]
        self.rows = job.data.without(job.held_out_folds)
        self._sizes = np.array([sum(map(len, page)) for page in self.pages])

    def save_memory(self, body: Any) -> None:
        tokens = max(TOKEN_BATCH_SIZE[self._device.type], self._sizes.max())
        if body.num_parameters() * tokens > RECOMPUTE_FROM:
            body.gradient_checkpointing_enable({"use_reentrant": False})

    def suitable_batch(self) -> int:
        """With a few short texts, the optimiser's step would take longer than the network."""
        return int(np.clip(BATCH_TOKENS / self._sizes.mean(), 16, 64))

    def infer(
        self, rows: Rows, run: Callable[[list[TokenWindows]], Sequence[Any]] | None = None
    ) -> list[Floats]:
        """What the module, or `run`, gives for each of the rows."""
        self._module.eval()
        found: dict[int, Floats] = {}
        bar = self._job.progress.add_task(f"{self._name}: reading", total=len(rows))
        with torch.no_grad(), autocast(self._device):
            for piece in pieces(rows.tolist(), self.pages, self._device):
                outputs = (run or self._module)([self.pages[row] for row in piece])
                found.update(zip(piece, (x.float().cpu().numpy() for x in outputs), strict=True))
                self._job.progress.advance(bar, len(piece))
        self._job.progress.remove_task(bar)
        return [found[row] for row in rows]

    def fit(
        self, groups: Sequence[Group], loss: Loss, *, epochs: int, batch: int, seconds: float
    ) -> list[CurvePoint]:
        """Leaves the module with the weights of its best epoch."""
        job = self._job
        if job.start:
            # The weights are near their best already, and a full rate would throw that away.
            epochs = -(-epochs // CONTINUED)
            groups = [Group(group.weights, group.rate / CONTINUED) for group in groups]
        optimizer = torch.optim.AdamW([{"params": x.weights} for x in groups], fused=True)
        tuned = {id(weight) for group in groups for weight in group.weights}
        weights = {name: x for name, x in self._module.named_parameters() if id(x) in tuned}
        checkpoints = Checkpoints(job.work / f"{self._name}.checkpoints", weights, optimizer)
        at = checkpoints.resume()
        batches = -(-len(self.rows) // batch)
        epoch = batches * -(-MIN_STEPS // (batches * epochs))
        steps, allowed = epoch * epochs, at.seconds + seconds
        if at.step:
            job.say(f"{self._name}: resuming at step {at.step:,} of {steps:,}.")
        bar = job.progress.add_task(f"{self._name}: training", total=1)
        began, saved = time.monotonic() - at.seconds, time.monotonic()

        def share() -> float:
            # The clock leads only if the steps would not all fit. The rate then falls with it.
            return max((at.step + 0.5) / steps, 1.5 * at.seconds / max(allowed, 1e-3) - 0.5)

        with deferred_interrupt() as interrupted:
            for rows in islice(self._batches(batch), at.step, steps):
                if at.done:
                    break
                for group, stored in zip(groups, optimizer.param_groups, strict=True):
                    stored["lr"] = group.rate_at(share())
                    for weight in group.weights:
                        weight.requires_grad_(share() >= group.frozen_until)
                at.losses.append(self._step(rows, at.step, loss, optimizer))
                at.step, at.seconds = at.step + 1, time.monotonic() - began
                at.done = share() >= 1
                job.progress.update(bar, completed=share())
                if at.done or at.step % epoch == 0:
                    thawed = share() > max(group.frozen_until for group in groups)
                    self._end_epoch(at, at.step / batches, checkpoints, may_stop=thawed)
                if at.done or interrupted() or time.monotonic() - saved > SAVE_SECONDS:
                    checkpoints.save(at)
                    saved = time.monotonic()
                if interrupted():
                    raise KeyboardInterrupt
        job.progress.remove_task(bar)
        if at.step < steps:
            cause = "the time budget is spent" if share() >= 1 else "it no longer improves"
            job.say(f"{self._name}: stopped at step {at.step:,} of {steps:,}: {cause}.")
        checkpoints.return_to_best()
        return at.curve

    def _batches(self, size: int) -> Iterator[list[int]]:
        """Texts of a like length go together, so little of a batch is padding."""
        rng = np.random.default_rng(self._job.settings.seed)
        while True:
            order = rng.permutation(self.rows).tolist()
            spans = (order[i : i + 8 * size] for i in range(0, len(order), 8 * size))
            order = [row for span in spans for row in sorted(span, key=self._sizes.__getitem__)]
            for start in rng.permutation(range(0, len(order), size)):
                yield order[start : start + size]

    def _step(self, rows: list[int], step: int, loss: Loss, optimizer: Any) -> float:
        # Seeded by the step, so that dropout is the same after resuming.
        torch.manual_seed(self._job.settings.seed * 2**32 + step)
        self._module.train()
        total = 0.0
        for piece in pieces(rows, self.pages, self._device):
            targets = torch.tensor(self._job.data.targets[piece].toarray(), device=self._device)
            with autocast(self._device):
                value = loss([self.pages[row] for row in piece], targets) / len(rows)
            value.backward()  # type: ignore[no-untyped-call]
            total += value.item()
        if not np.isfinite(total):
            raise TagwellError(
                f"Training diverged at step {step + 1}. Lower its learning_rate in the settings."
            )
        torch.nn.utils.clip_grad_norm_(self._module.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return total

    def _end_epoch(
        self, at: TrainingState, passes: float, saves: Checkpoints, may_stop: bool
    ) -> None:
        rows = self._job.held_out[:CHECKED_ROWS]
        score = reciprocal_rank(np.stack(self.infer(rows)), self._job.data.targets[rows].toarray())
        at.curve.append(CurvePoint(round(passes, 2), score, float(np.mean(at.losses))))
        at.losses = []
        self._job.say(
            f"{self._name}: epoch {passes:.1f}, loss {at.curve[-1].loss:.3f}, "
            f"held-out MRR {score:.3f}."
        )
        # Of equals the last is best: a few held-out rows are soon all right.
        since_best = int(np.argmax([point.score for point in reversed(at.curve)]))
        if since_best == 0:
            saves.keep_as_best()
        at.done |= may_stop and since_best >= PATIENCE

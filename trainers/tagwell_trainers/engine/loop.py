"""The one training loop of the methods that fine-tune a network.

It stops early when the held-out rows stop improving, ends within the time budget, and goes on
from its checkpoint with the very steps that it would have taken.
"""

import math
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
from tagwell_trainers.engine.devices import TOKEN_BATCH_SIZE, autocast, micro_batches
from tagwell_trainers.evaluation.calibration import mean_reciprocal_rank

WARM_UP_SHARE = 0.1
CONTINUATION_DIVISOR = 4
"""A continued run divides both its epochs and its learning rates by this."""
PATIENCE = 2
"""Training stops after this many epochs in a row that are worse than the best."""
MIN_STEPS = 60
"""A small dataset is passed over several times in each epoch, to reach this many steps."""
TARGET_BATCH_TOKENS = 600
MAX_VALIDATION_ROWS = 1000
CHECKPOINT_SECONDS = 60
GRADIENT_CHECKPOINTING_FROM = 3e11
"""From this product of parameters and tokens per pass, activations are recomputed."""

Loss = Callable[[Sequence[TokenWindows], torch.Tensor], torch.Tensor]
"""Returns the summed loss of some texts, given their targets."""


@dataclass(frozen=True)
class ParameterGroup:
    """Parameters that share a learning rate."""

    weights: Sequence[torch.nn.Parameter]
    learning_rate: float
    frozen_until: float = 0
    """The share of the run for which these parameters stay frozen."""

    def learning_rate_at(self, run_share: float) -> float:
        """Return the learning rate at this share of the run: a linear warm-up, then decay."""
        active_share = (run_share - self.frozen_until) / (1 - self.frozen_until)
        warm_up = active_share / WARM_UP_SHARE
        decay = (1 - active_share) / (1 - WARM_UP_SHARE)
        return self.learning_rate * max(0, min(warm_up, decay))


def label_loss(logits: torch.Tensor, targets: torch.Tensor, multi_label: bool) -> torch.Tensor:
    """Return the summed cross-entropy. A single-label row with several labels splits its target."""
    if multi_label:
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
    soft_targets = targets / targets.sum(dim=1, keepdim=True)
    return functional.cross_entropy(logits, soft_targets, reduction="sum")


class TrainingLoop:
    """Trains a module that has `tokenize(text)`, and gives a logit for each text and label."""

    def __init__(self, context: TrainingContext, name: str, module: Any) -> None:
        self._context = context
        self._name = name
        self._module = module
        self._device = next(module.parameters()).device
        self.inputs: list[TokenWindows] = [module.tokenize(text) for text in context.data.texts()]
        self.rows = context.data.rows_outside(context.held_out_folds)
        self._token_counts = np.array([sum(map(len, text_windows)) for text_windows in self.inputs])

    def enable_gradient_checkpointing(self, body: Any) -> None:
        """Turn on gradient checkpointing if the model is large enough to need it."""
        tokens = max(TOKEN_BATCH_SIZE[self._device.type], self._token_counts.max())
        if body.num_parameters() * tokens > GRADIENT_CHECKPOINTING_FROM:
            body.gradient_checkpointing_enable({"use_reentrant": False})

    def default_batch_size(self) -> int:
        """Choose a batch size by the texts' length.

        With a few short texts, the optimiser's step would take longer than the network.
        """
        return int(np.clip(TARGET_BATCH_TOKENS / self._token_counts.mean(), 16, 64))

    def infer(
        self, rows: Rows, run: Callable[[list[TokenWindows]], Sequence[Any]] | None = None
    ) -> list[Floats]:
        """Return the output of the module, or of `run`, for each of the rows."""
        self._module.eval()
        outputs_by_row: dict[int, Floats] = {}
        bar = self._context.progress.add_task(f"{self._name}: reading", total=len(rows))
        with torch.no_grad(), autocast(self._device):
            for micro_batch in micro_batches(rows.tolist(), self.inputs, self._device):
                outputs = (run or self._module)([self.inputs[row] for row in micro_batch])
                for row, output in zip(micro_batch, outputs, strict=True):
                    outputs_by_row[row] = output.float().cpu().numpy()
                self._context.progress.advance(bar, len(micro_batch))
        self._context.progress.remove_task(bar)
        return [outputs_by_row[row] for row in rows]

    def fit(
        self,
        groups: Sequence[ParameterGroup],
        loss: Loss,
        *,
        epochs: int,
        batch_size: int,
        seconds: float,
    ) -> list[CurvePoint]:
        """Train for at most `seconds`, and return the learning curve.

        The module is left with the weights of its best epoch.
        """
        context = self._context
        if context.start:
            # The weights are near their best already, and a full rate would throw that away.
            epochs = math.ceil(epochs / CONTINUATION_DIVISOR)
            groups = [
                ParameterGroup(group.weights, group.learning_rate / CONTINUATION_DIVISOR)
                for group in groups
            ]
        optimizer = torch.optim.AdamW([{"params": group.weights} for group in groups], fused=True)
        tuned = {id(weight) for group in groups for weight in group.weights}
        weights = {
            name: parameter
            for name, parameter in self._module.named_parameters()
            if id(parameter) in tuned
        }
        checkpoints = Checkpoints(context.work / f"{self._name}.checkpoints", weights, optimizer)
        state = checkpoints.resume()
        batches_per_pass = math.ceil(len(self.rows) / batch_size)
        steps_per_epoch = batches_per_pass * math.ceil(MIN_STEPS / (batches_per_pass * epochs))
        steps = steps_per_epoch * epochs
        budget = state.seconds + seconds
        if state.step:
            context.log(f"{self._name}: resuming at step {state.step:,} of {steps:,}.")
        bar = context.progress.add_task(f"{self._name}: training", total=1)
        started = time.monotonic() - state.seconds
        last_saved = time.monotonic()

        def run_share() -> float:
            """Return how much of the run is done, which sets the learning rate."""
            by_steps = (state.step + 0.5) / steps
            # This overtakes the steps only if they would not all fit into the budget.
            by_time = 1.5 * state.seconds / max(budget, 1e-3) - 0.5
            return max(by_steps, by_time)

        with deferred_interrupt() as interrupted:
            for rows in islice(self._batches(batch_size), state.step, steps):
                if state.done:
                    break
                for group, optimizer_group in zip(groups, optimizer.param_groups, strict=True):
                    optimizer_group["lr"] = group.learning_rate_at(run_share())
                    for weight in group.weights:
                        weight.requires_grad_(run_share() >= group.frozen_until)
                state.losses.append(self._step(rows, state.step, loss, optimizer))
                state.step += 1
                state.seconds = time.monotonic() - started
                state.done = run_share() >= 1
                context.progress.update(bar, completed=run_share())
                if state.done or state.step % steps_per_epoch == 0:
                    all_unfrozen = run_share() > max(group.frozen_until for group in groups)
                    self._end_epoch(
                        state, state.step / batches_per_pass, checkpoints, may_stop=all_unfrozen
                    )
                checkpoint_due = time.monotonic() - last_saved > CHECKPOINT_SECONDS
                if state.done or interrupted() or checkpoint_due:
                    checkpoints.save(state)
                    last_saved = time.monotonic()
                if interrupted():
                    raise KeyboardInterrupt
        context.progress.remove_task(bar)
        if state.step < steps:
            cause = "the time budget is spent" if run_share() >= 1 else "it no longer improves"
            context.log(f"{self._name}: stopped at step {state.step:,} of {steps:,}: {cause}.")
        checkpoints.restore_best()
        return state.curve

    def _batches(self, size: int) -> Iterator[list[int]]:
        """Yield shuffled batches for ever. Texts of similar length go together, to save padding."""
        rng = np.random.default_rng(self._context.settings.seed)
        while True:
            order = rng.permutation(self.rows).tolist()
            spans = (order[i : i + 8 * size] for i in range(0, len(order), 8 * size))
            order = [
                row for span in spans for row in sorted(span, key=self._token_counts.__getitem__)
            ]
            for start in rng.permutation(range(0, len(order), size)):
                yield order[start : start + size]

    def _step(self, rows: list[int], step: int, loss: Loss, optimizer: Any) -> float:
        """Take one optimiser step, and return the batch's mean loss."""
        # Seeded by the step, so that dropout is the same after resuming.
        torch.manual_seed(self._context.settings.seed * 2**32 + step)
        self._module.train()
        total = 0.0
        for micro_batch in micro_batches(rows, self.inputs, self._device):
            targets = torch.tensor(
                self._context.data.targets[micro_batch].toarray(), device=self._device
            )
            with autocast(self._device):
                value = loss([self.inputs[row] for row in micro_batch], targets) / len(rows)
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
        self, state: TrainingState, epochs_done: float, checkpoints: Checkpoints, may_stop: bool
    ) -> None:
        """Score the held-out rows, save the weights if they are the best, and stop early if due."""
        rows = self._context.held_out[:MAX_VALIDATION_ROWS]
        logits = np.stack(self.infer(rows))
        score = mean_reciprocal_rank(logits, self._context.data.targets[rows].toarray())
        state.curve.append(CurvePoint(round(epochs_done, 2), score, float(np.mean(state.losses))))
        state.losses = []
        self._context.log(
            f"{self._name}: epoch {epochs_done:.1f}, loss {state.curve[-1].loss:.3f}, "
            f"held-out MRR {score:.3f}."
        )
        # In a tie the later epoch wins: a few held-out rows are soon all right.
        since_best = int(np.argmax([point.score for point in reversed(state.curve)]))
        if since_best == 0:
            checkpoints.save_best()
        state.done |= may_stop and since_best >= PATIENCE

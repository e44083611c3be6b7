"""Trains a small sequence tagger in PyTorch, and exports it to ONNX."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO

import torch
from torch import Tensor, nn

SEQUENCE_LENGTH = 48
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.1


def fit_tagger(
    tagger: nn.Module,
    inputs: Sequence[Tensor],
    targets: Tensor,
    steps: Iterable[int],
    *,
    total_steps: int,
    batch_size: int,
) -> None:
    """Train on random slices of `inputs` and `targets`, which hold all the texts end to end.

    A target is a label's index, or a probability for each label. `steps` yields `total_steps`
    items, so that a caller can show progress.
    """
    weights = [weight for weight in tagger.train().parameters() if weight.requires_grad]
    device = weights[0].device
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, total_steps=total_steps, pct_start=0.1
    )
    for _ in steps:
        starts = torch.randint(len(targets), (batch_size, 1))
        rows = (starts + torch.arange(SEQUENCE_LENGTH)) % len(targets)
        logits = tagger(*(values[rows].to(device) for values in inputs))
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), targets[rows.ravel()].to(device))
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        scheduler.step()
    tagger.cpu().eval()


def export_tagger(tagger: nn.Module, samples: Mapping[str, Tensor]) -> bytes:
    """Return the ONNX graph of a tagger, given a sample of each input."""
    graph = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            tagger,
            tuple(samples.values()),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=list(samples),
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in samples},
        )
    return graph.getvalue()

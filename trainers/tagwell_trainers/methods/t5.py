"""Prompt + model tuning (Cao et al., 2023): a soft prompt alone at first, then T5 with it."""

from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.trained.seq2seq import (
    PROMPT,
    SPEC,
    LabelWriter,
    Prefix,
    Seq2SeqSpec,
)
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    load_pretrained,
    plain_tokens,
    torch_device,
)
from tagwell_trainers.context import FittedModel, TrainingContext
from tagwell_trainers.engine.loop import Group, Loop

PROMPT_RATE = 0.3
"""T5's embeddings are large numbers, and its prompts need steps to match."""
COMMON_TOKENS = 5000
LONGEST_NAME = 24
SHARE_OF_TIME = 0.75
"""The rest is for scoring the held-out rows and the gate."""


def learn(job: TrainingContext, folder: Path) -> FittedModel:
    settings = job.settings.t5
    if not settings.prompt_tokens and settings.prompt_alone == 1:
        raise TagwellError(
            "training.t5 has no prompt and a frozen model, so nothing would be tuned. "
            "Raise prompt_tokens or lower prompt_alone."
        )
    earlier = job.earlier(folder)
    model, tokenizer = load_pretrained(
        transformers.AutoModelForSeq2SeqLM, earlier or settings.base, dtype=torch.float32
    )
    company = {"name", "tags", "description"} <= set(job.task.fields)
    spec = Seq2SeqSpec(_names(job, tokenizer), job.data.multi_label, company)
    words = model.get_input_embeddings().weight.detach()[:COMMON_TOKENS]
    prompt = words[torch.randint(len(words), [settings.prompt_tokens])]
    if earlier:
        prompt = load_file(earlier / PROMPT)["prompt"]
    model.to(torch_device(job.models)).requires_grad_(False)
    writer = LabelWriter(model, tokenizer, prompt, spec, job.models.max_tokens)

    def loss(pages: Sequence[TokenWindows], targets: torch.Tensor) -> torch.Tensor:
        # A text with several labels is taught one of them at a time, and one with none nothing.
        labels = torch.multinomial(targets + 1e-9, 1)[:, 0].tolist()
        return -(writer.likelihood(pages, labels) * targets.any(dim=1)).sum()

    groups = [Group([writer.prompt], PROMPT_RATE)] if settings.prompt_tokens else []
    if settings.prompt_alone < 1:
        frozen_until = settings.prompt_alone if groups else 0
        groups.append(Group(list(model.parameters()), settings.learning_rate, frozen_until))
    loop = Loop(job, "t5", writer)
    loop.save_memory(model)
    seconds = SHARE_OF_TIME * job.seconds_left
    curve = loop.fit(groups, loss, epochs=settings.epochs, batch=settings.batch, seconds=seconds)

    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    save_file({"prompt": writer.prompt.detach()}, folder / PROMPT)
    (folder / SPEC).write_bytes(msgspec.json.encode(spec))
    return FittedModel("seq2seq", np.stack(loop.infer(job.held_out))[..., None], curve)


def _names(job: TrainingContext, tokenizer: Any) -> tuple[Prefix, ...]:
    """Labels whose names give the same tokens are told apart by their parent, else by a number."""
    names: dict[Prefix, None] = {}
    for label in job.data.labels:
        parent = job.taxonomy[label.parent].name if label.parent else ""
        own = plain_tokens(tokenizer, label.name, LONGEST_NAME)
        endings = chain(["", parent], map(str, count(2)))
        for attempt, ending in enumerate(endings):
            # A tokenizer that has no digits gives the same token for every number.
            extra = plain_tokens(tokenizer, ending, LONGEST_NAME) * (1 + attempt // 100)
            if (name := (*own, *extra, tokenizer.eos_token_id)) not in names:
                names[name] = None
                break
    return tuple(names)

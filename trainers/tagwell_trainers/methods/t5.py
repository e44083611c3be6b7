"""Prompt + model tuning (Cao et al., 2023): a soft prompt alone at first, then T5 with it."""

from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec
import torch
import transformers
from safetensors.torch import load_file, save_file

from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.trained.seq2seq import (
    PROMPT,
    SPEC,
    Prefix,
    PromptedT5,
    Seq2SeqSpec,
)
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    content_tokens,
    load_pretrained,
    torch_device,
)
from tagwell_trainers.context import SCORE_AS_SERVED, FittedModel, TrainingContext
from tagwell_trainers.engine.loop import ParameterGroup, TrainingLoop

PROMPT_LEARNING_RATE = 0.3
"""T5's embeddings are large numbers, and its prompts need steps to match."""
COMMON_TOKENS = 5000
"""The prompt starts as embeddings that are drawn from this many of the commonest tokens."""
MAX_NAME_TOKENS = 24
TRAINING_TIME_SHARE = 0.75
"""The rest of the time is for scoring the held-out rows and the gate."""


def fit(context: TrainingContext, folder: Path) -> FittedModel:
    """Tune the prompt and T5 to write each text's label, and store both in `folder`."""
    settings = context.settings.t5
    if not settings.prompt_tokens and settings.prompt_alone == 1:
        raise TagwellError(
            "training.t5 has no prompt and a frozen model, so nothing would be tuned. "
            "Raise prompt_tokens or lower prompt_alone."
        )
    previous = context.previous_folder(folder)
    model, tokenizer = load_pretrained(
        transformers.AutoModelForSeq2SeqLM, previous or settings.base, dtype=torch.float32
    )
    company = {"name", "tags", "description"} <= set(context.task.fields)
    spec = Seq2SeqSpec(_tokenize_label_names(context, tokenizer), context.data.multi_label, company)
    common_embeddings = model.get_input_embeddings().weight.detach()[:COMMON_TOKENS]
    prompt = common_embeddings[torch.randint(len(common_embeddings), [settings.prompt_tokens])]
    if previous:
        prompt = load_file(previous / PROMPT)["prompt"]
    model.to(torch_device(context.models)).requires_grad_(False)
    classifier = PromptedT5(model, tokenizer, prompt, spec, context.models.max_tokens)

    def loss(inputs: Sequence[TokenWindows], targets: torch.Tensor) -> torch.Tensor:
        # A text with several labels is taught one of them at a time, and one with none nothing.
        labels = torch.multinomial(targets + 1e-9, 1)[:, 0].tolist()
        return -(classifier.log_likelihood(inputs, labels) * targets.any(dim=1)).sum()

    groups = (
        [ParameterGroup([classifier.prompt], PROMPT_LEARNING_RATE)]
        if settings.prompt_tokens
        else []
    )
    if settings.prompt_alone < 1:
        frozen_until = settings.prompt_alone if groups else 0
        groups.append(
            ParameterGroup(list(model.parameters()), settings.learning_rate, frozen_until)
        )
    loop = TrainingLoop(context, "t5", classifier)
    loop.enable_gradient_checkpointing(model)
    seconds = TRAINING_TIME_SHARE * context.seconds_left
    curve = loop.fit(
        groups, loss, epochs=settings.epochs, batch_size=settings.batch, seconds=seconds
    )

    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    save_file({"prompt": classifier.prompt.detach()}, folder / PROMPT)
    (folder / SPEC).write_bytes(msgspec.json.encode(spec))
    return FittedModel("seq2seq", SCORE_AS_SERVED, curve)


def _tokenize_label_names(context: TrainingContext, tokenizer: Any) -> tuple[Prefix, ...]:
    """Return distinct tokens for each label.

    Names that give the same tokens are told apart by their parent's name, or else by a number.
    """
    names: dict[Prefix, None] = {}
    for label in context.data.labels:
        parent = context.taxonomy[label.parent].name if label.parent else ""
        name_tokens = content_tokens(tokenizer, label.name, MAX_NAME_TOKENS)
        endings = chain(["", parent], map(str, count(2)))
        for attempt, ending in enumerate(endings):
            # A tokenizer that has no digits gives the same token for every number.
            extra = content_tokens(tokenizer, ending, MAX_NAME_TOKENS) * (1 + attempt // 100)
            name = (*name_tokens, *extra, tokenizer.eos_token_id)
            if name not in names:
                names[name] = None
                break
    return tuple(names)

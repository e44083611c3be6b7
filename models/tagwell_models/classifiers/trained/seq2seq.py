"""T5 behind a soft prompt. It can only write the name of a label, and says how likely each is."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch
import transformers
from safetensors.torch import load_file

from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    TorchScorer,
    cut,
    load_pretrained,
    pad,
    plain_tokens,
    pool_windows,
    serving_type,
    torch_device,
)
from tagwell_models.settings import ModelSettings

SPEC = "seq2seq.json"
PROMPT = "prompt.safetensors"
WINDOW = 448
BEAM = 8
UNLIKELY = 0.005
"""A branch below this is not followed. Its labels share its probability evenly."""

Prefix = tuple[int, ...]


class Seq2SeqSpec(msgspec.Struct, frozen=True):
    names: tuple[Prefix, ...]
    """The tokens of each label's name, with the end token. No two are the same."""
    multi_label: bool
    company: bool
    """Whether the fields are a company's name, tags and description."""


def sentence(text: str, company: bool) -> str:
    """The fields as prose. An empty field has no line, so it takes three to tell them apart."""
    fields = text.split("\n")
    if company and len(fields) >= 3:
        name, *tags, description = fields
        return f"{name}, concerns {', '.join(tags)}, is {description}"
    return ". ".join(fields)


class LabelWriter(torch.nn.Module):
    def __init__(
        self, model: Any, tokenizer: Any, prompt: torch.Tensor, spec: Seq2SeqSpec, max_tokens: int
    ) -> None:
        super().__init__()
        self.model = model
        self.prompt = torch.nn.Parameter(prompt.to(model.device))
        self.tokenizer = tokenizer
        self.spec = spec
        self._max_tokens = max_tokens
        self._cue = tokenizer("Sector:" if spec.company else "Label:")["input_ids"]
        self._under: dict[Prefix, list[int]] = defaultdict(list)
        self._next: dict[Prefix, list[int]] = defaultdict(list)
        for label, name in enumerate(spec.names):
            for length in range(len(name) + 1):
                self._under[name[:length]].append(label)
        for prefix in filter(None, self._under):
            self._next[prefix[:-1]].append(prefix[-1])

    def page(self, text: str) -> TokenWindows:
        tokens = plain_tokens(self.tokenizer, sentence(text, self.spec.company), self._max_tokens)
        return cut(tokens, WINDOW, (), self._cue)

    def likelihood(self, pages: Sequence[TokenWindows], labels: Sequence[int]) -> torch.Tensor:
        """The log probability of a label for each page, among the names that may be written."""
        names = [self.spec.names[x] for x, page in zip(labels, pages, strict=True) for _ in page]
        logits = self._decode(*self._encode(pages), [name[:-1] for name in names])
        choices = [
            (row, step, token)
            for row, name in enumerate(names)
            for step in range(len(name))
            for token in self._next[name[:step]]
        ]
        barred = torch.full_like(logits, -1e9)
        barred[torch.tensor(choices, device=logits.device).unbind(dim=1)] = 0
        wanted, real = pad([[list(name) for name in names]], 0, logits.device)
        steps = (logits + barred).log_softmax(dim=-1).gather(-1, wanted[..., None])[..., 0]
        return pool_windows((steps * real).sum(dim=1), pages, strongest=self.spec.multi_label)

    def forward(self, pages: Sequence[TokenWindows]) -> torch.Tensor:
        """The log probability of every label, by a beam search through the tree of names."""
        hidden, real = self._encode(pages)
        chances = torch.ones(len(hidden), len(self.spec.names))
        beams: list[tuple[int, Prefix, float]] = [(row, (), 1.0) for row in range(len(hidden))]
        while beams := self._worth_following(beams):
            rows = [row for row, _, _ in beams]
            logits = self._decode(hidden[rows], real[rows], [prefix for _, prefix, _ in beams])
            ends = logits[range(len(beams)), [len(prefix) for _, prefix, _ in beams]].cpu()
            grown = []
            for (row, prefix, chance), end in zip(beams, ends, strict=True):
                tokens = self._next[prefix]
                for token, share in zip(tokens, end[tokens].softmax(dim=0).tolist(), strict=True):
                    under = self._under[(*prefix, token)]
                    chances[row, under] = chance * share / len(under)
                    grown.append((row, (*prefix, token), chance * share))
            beams = grown
        return pool_windows(chances, pages, strongest=self.spec.multi_label).clamp(min=1e-9).log()

    def _worth_following(
        self, beams: list[tuple[int, Prefix, float]]
    ) -> list[tuple[int, Prefix, float]]:
        kept: dict[int, list[tuple[int, Prefix, float]]] = defaultdict(list)
        for row, prefix, chance in sorted(beams, key=lambda beam: -beam[2]):
            if len(self._under[prefix]) > 1 and chance >= UNLIKELY and len(kept[row]) < BEAM:
                # Where only one token may follow, the model need not be asked.
                while len(self._next[prefix]) == 1:
                    prefix = (*prefix, self._next[prefix][0])
                kept[row].append((row, prefix, chance))
        return [beam for row in kept.values() for beam in row]

    def _encode(self, pages: Sequence[TokenWindows]) -> tuple[torch.Tensor, torch.Tensor]:
        ids, real = pad(pages, 0, self.prompt.device)
        tokens = self.model.get_input_embeddings()(ids)
        prompt = self.prompt.to(tokens.dtype).expand(len(ids), -1, -1)
        real = torch.cat([real.new_ones(prompt.shape[:2]), real], dim=1)
        embedded = torch.cat([prompt, tokens], dim=1)
        return self.model.get_encoder()(inputs_embeds=embedded, attention_mask=real)[0], real

    def _decode(
        self, hidden: torch.Tensor, real: torch.Tensor, prefixes: Sequence[Prefix]
    ) -> torch.Tensor:
        start = self.model.config.decoder_start_token_id
        ids, _ = pad([[[start, *prefix] for prefix in prefixes]], 0, hidden.device)
        logits: torch.Tensor = self.model(
            encoder_outputs=(hidden,), attention_mask=real, decoder_input_ids=ids, use_cache=False
        ).logits
        return logits.float()


def load_seq2seq(folder: Path, settings: ModelSettings) -> TorchScorer:
    device = torch_device(settings)
    model, tokenizer = load_pretrained(
        transformers.AutoModelForSeq2SeqLM, folder, dtype=serving_type(device)
    )
    spec = msgspec.json.decode((folder / SPEC).read_bytes(), type=Seq2SeqSpec)
    prompt = load_file(folder / PROMPT)["prompt"]
    return TorchScorer(LabelWriter(model.to(device), tokenizer, prompt, spec, settings.max_tokens))

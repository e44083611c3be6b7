"""T5 with a soft prompt, whose decoding is constrained to the names of the labels."""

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
    content_tokens,
    load_pretrained,
    pad,
    pool_windows,
    serving_dtype,
    split_windows,
    torch_device,
)
from tagwell_models.settings import ModelSettings

SPEC = "seq2seq.json"
PROMPT = "prompt.safetensors"
WINDOW = 448
BEAM_WIDTH = 8
MIN_BEAM_PROBABILITY = 0.005
"""A less likely beam is not extended. Its labels share its probability evenly."""

Prefix = tuple[int, ...]
"""The first tokens of a label's name."""
Beam = tuple[int, Prefix, float]
"""A window's row, the tokens decoded so far, and their probability."""


class Seq2SeqSpec(msgspec.Struct, frozen=True):
    names: tuple[Prefix, ...]
    """The tokens of each label's name, with the end token. No two are the same."""
    multi_label: bool
    company: bool
    """Whether the fields are a company's name, tags and description."""


def as_prose(text: str, company: bool) -> str:
    """Join a text's fields into a sentence.

    An empty field has no line, so it takes three lines to tell a company's fields apart.
    """
    fields = text.split("\n")
    if company and len(fields) >= 3:
        name, *tags, description = fields
        return f"{name}, concerns {', '.join(tags)}, is {description}"
    return ". ".join(fields)


class PromptedT5(torch.nn.Module):
    """Scores each label by the probability that T5 writes its name."""

    def __init__(
        self, model: Any, tokenizer: Any, prompt: torch.Tensor, spec: Seq2SeqSpec, max_tokens: int
    ) -> None:
        super().__init__()
        self.model = model
        self.prompt = torch.nn.Parameter(prompt.to(model.device))
        self.tokenizer = tokenizer
        self.spec = spec
        self._max_tokens = max_tokens
        self._suffix = tokenizer("Sector:" if spec.company else "Label:")["input_ids"]
        self._labels_by_prefix: dict[Prefix, list[int]] = defaultdict(list)
        self._next_tokens: dict[Prefix, list[int]] = defaultdict(list)
        for label, name in enumerate(spec.names):
            for length in range(len(name) + 1):
                self._labels_by_prefix[name[:length]].append(label)
        for prefix in filter(None, self._labels_by_prefix):
            self._next_tokens[prefix[:-1]].append(prefix[-1])

    def tokenize(self, text: str) -> TokenWindows:
        tokens = content_tokens(self.tokenizer, as_prose(text, self.spec.company), self._max_tokens)
        return split_windows(tokens, WINDOW, (), self._suffix)

    def log_likelihood(self, inputs: Sequence[TokenWindows], labels: Sequence[int]) -> torch.Tensor:
        """Return the log probability of one label for each text, among the allowed names."""
        names = [
            self.spec.names[label]
            for label, text_windows in zip(labels, inputs, strict=True)
            for _ in text_windows
        ]
        logits = self._decode(*self._encode(inputs), [name[:-1] for name in names])
        allowed = [
            (row, step, token)
            for row, name in enumerate(names)
            for step in range(len(name))
            for token in self._next_tokens[name[:step]]
        ]
        logit_mask = torch.full_like(logits, -1e9)
        logit_mask[torch.tensor(allowed, device=logits.device).unbind(dim=1)] = 0
        target_ids, attention_mask = pad([[list(name) for name in names]], 0, logits.device)
        token_log_probabilities = (
            (logits + logit_mask).log_softmax(dim=-1).gather(-1, target_ids[..., None])[..., 0]
        )
        return pool_windows(
            (token_log_probabilities * attention_mask).sum(dim=1),
            inputs,
            use_max=self.spec.multi_label,
        )

    def forward(self, inputs: Sequence[TokenWindows]) -> torch.Tensor:
        """Return the log probability of every label, by beam search in the trie of names."""
        hidden, attention_mask = self._encode(inputs)
        probabilities = torch.ones(len(hidden), len(self.spec.names))
        beams: list[Beam] = [(row, (), 1.0) for row in range(len(hidden))]
        while beams := self._prune(beams):
            rows = [row for row, _, _ in beams]
            logits = self._decode(
                hidden[rows], attention_mask[rows], [prefix for _, prefix, _ in beams]
            )
            last_logits = logits[range(len(beams)), [len(prefix) for _, prefix, _ in beams]].cpu()
            extended = []
            for (row, prefix, probability), next_logits in zip(beams, last_logits, strict=True):
                tokens = self._next_tokens[prefix]
                for token, token_probability in zip(
                    tokens, next_logits[tokens].softmax(dim=0).tolist(), strict=True
                ):
                    labels_below = self._labels_by_prefix[(*prefix, token)]
                    probabilities[row, labels_below] = (
                        probability * token_probability / len(labels_below)
                    )
                    extended.append((row, (*prefix, token), probability * token_probability))
            beams = extended
        return (
            pool_windows(probabilities, inputs, use_max=self.spec.multi_label).clamp(min=1e-9).log()
        )

    def _prune(self, beams: list[Beam]) -> list[Beam]:
        """Keep each window's likeliest beams that can still lead to several labels."""
        kept: dict[int, list[Beam]] = defaultdict(list)
        for row, prefix, probability in sorted(beams, key=lambda beam: -beam[2]):
            if (
                len(self._labels_by_prefix[prefix]) > 1
                and probability >= MIN_BEAM_PROBABILITY
                and len(kept[row]) < BEAM_WIDTH
            ):
                # Where only one token may follow, the model need not be asked.
                while len(self._next_tokens[prefix]) == 1:
                    prefix = (*prefix, self._next_tokens[prefix][0])
                kept[row].append((row, prefix, probability))
        return [beam for row in kept.values() for beam in row]

    def _encode(self, inputs: Sequence[TokenWindows]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the encoder's hidden states and attention mask, with the prompt in front."""
        ids, attention_mask = pad(inputs, 0, self.prompt.device)
        tokens = self.model.get_input_embeddings()(ids)
        prompt = self.prompt.to(tokens.dtype).expand(len(ids), -1, -1)
        attention_mask = torch.cat(
            [attention_mask.new_ones(prompt.shape[:2]), attention_mask], dim=1
        )
        embedded = torch.cat([prompt, tokens], dim=1)
        return self.model.get_encoder()(inputs_embeds=embedded, attention_mask=attention_mask)[
            0
        ], attention_mask

    def _decode(
        self, hidden: torch.Tensor, attention_mask: torch.Tensor, prefixes: Sequence[Prefix]
    ) -> torch.Tensor:
        """Return the logits of the next token at each position of each prefix."""
        start = self.model.config.decoder_start_token_id
        ids, _ = pad([[[start, *prefix] for prefix in prefixes]], 0, hidden.device)
        logits: torch.Tensor = self.model(
            encoder_outputs=(hidden,),
            attention_mask=attention_mask,
            decoder_input_ids=ids,
            use_cache=False,
        ).logits
        return logits.float()


def load_seq2seq(folder: Path, settings: ModelSettings) -> TorchScorer:
    device = torch_device(settings)
    model, tokenizer = load_pretrained(
        transformers.AutoModelForSeq2SeqLM, folder, dtype=serving_dtype(device)
    )
    spec = msgspec.json.decode((folder / SPEC).read_bytes(), type=Seq2SeqSpec)
    prompt = load_file(folder / PROMPT)["prompt"]
    return TorchScorer(PromptedT5(model.to(device), tokenizer, prompt, spec, settings.max_tokens))

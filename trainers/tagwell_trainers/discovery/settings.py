"""The `discovery` section of the settings."""

from typing import Annotated

import msgspec


class LlmSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: str | None = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """A chat model: its name on Hugging Face or at `url`, or a folder. None names by keywords."""
    url: str | None = None
    """An OpenAI-compatible API, such as http://127.0.0.1:8000/v1. Texts are sent to it."""


class DiscoverySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    sample: Annotated[int, msgspec.Meta(ge=20)] = 20_000
    """The most documents that topics are formed from. The others are assigned to them."""
    dimensions: Annotated[int, msgspec.Meta(ge=2, le=100)] = 15
    lda_weight: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.5
    """How much the LDA mix counts beside the sentence embedding, which counts 1."""
    smallest_topic: Annotated[int, msgspec.Meta(ge=3)] | None = None
    """The fewest documents of the sample in a topic. By default it grows with the sample."""
    llm: LlmSettings = LlmSettings()

"""A chat model: one on this machine, or an OpenAI-compatible endpoint that the user has set."""

from collections.abc import Callable, Sequence
from typing import Any

from tagwell_core.errors import TagwellError
from tagwell_models.settings import ModelSettings
from tagwell_trainers.discovery.remote_llm import RemoteLlm
from tagwell_trainers.discovery.settings import LlmSettings

Chat = list[dict[str, str]]
Llm = Callable[[Sequence[Chat], str, int], list[str]]
"""Returns a reply to each chat, given how a reply must begin and its limit in tokens."""
CHAT_BATCH_SIZE = 8


def chat(instruction: str, examples: Sequence[tuple[str, str]], question: str) -> Chat:
    """Build a chat of an instruction, few-shot examples and a question.

    A small model needs the examples.
    """
    turns = [turn for pair in examples for turn in zip(("user", "assistant"), pair, strict=True)]
    turns = [("system", instruction), *turns, ("user", question)]
    return [{"role": role, "content": content} for role, content in turns]


def open_llm(settings: LlmSettings, models: ModelSettings, key: str | None) -> Llm | None:
    """Return the chat model that the settings name, or None if they name none."""
    if settings.model is None:
        return None
    if settings.url:
        return RemoteLlm(settings.url, settings.model, key)
    return LocalLlm(settings.model, models)


class LocalLlm:
    """A chat model in this process, loaded on first use.

    It decodes greedily, so a rerun gives the same replies.
    """

    def __init__(self, name: str, models: ModelSettings) -> None:
        self._name = name
        self._models = models
        self._loaded: tuple[Any, Any] | None = None

    def __call__(self, chats: Sequence[Chat], opening: str, max_tokens: int) -> list[str]:
        if self._loaded is None:
            self._loaded = self._load()
        model, tokenizer = self._loaded
        prompts = [self._prompt(tokenizer, turns) + opening for turns in chats]
        inputs = tokenizer(
            prompts,
            padding=True,
            padding_side="left",
            add_special_tokens=False,
            return_tensors="pt",
        ).to(model.device)
        generated = model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=False,
            pad_token_id=tokenizer.pad_token_id,
        )
        replies = generated[:, inputs["input_ids"].shape[1] :]
        return [
            opening + reply for reply in tokenizer.batch_decode(replies, skip_special_tokens=True)
        ]

    def _load(self) -> tuple[Any, Any]:
        import transformers

        from tagwell_models.classifiers.trained.torch_inputs import load_pretrained, torch_device
        from tagwell_trainers.engine.devices import compute_dtype

        device = torch_device(self._models)
        model, tokenizer = load_pretrained(
            transformers.AutoModelForCausalLM, self._name, dtype=compute_dtype(device)
        )
        if not tokenizer.chat_template:
            raise TagwellError(f"{self._name} has no chat template. Choose an instruct model.")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return model.to(device), tokenizer

    @staticmethod
    def _prompt(tokenizer: Any, turns: Chat) -> str:
        def strip_special_tokens(text: str) -> str:
            """Remove special tokens, so that a document can't end its turn."""
            for token in tokenizer.added_tokens_encoder:
                text = text.replace(token, " ")
            return text

        turns = [{**turn, "content": strip_special_tokens(turn["content"])} for turn in turns]
        return str(tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))

"""The `models` section of the settings."""

from typing import Annotated, Literal

import msgspec

from tagwell_core.hashing import digest


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A sentence encoder: its name on Hugging Face, or a folder."""
    multilingual_encoder: str | None = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The encoder for the languages that `encoder` does not read. With None, they get no tags."""
    ensemble_encoder: str | None = "ibm-granite/granite-embedding-107m-multilingual"
    """A second multilingual encoder, which helps to match short texts to a user's own labels."""
    ner: str = "dslim/distilbert-NER"
    """A token classifier by name or folder, or `spacy:PIPELINE`."""
    ner_by_language: dict[Annotated[str, msgspec.Meta(pattern="^[a-z]{2}$")], str] = {}
    """The NER models for particular languages, by ISO 639-1 code. Each is given as `ner` is."""
    max_tokens: Annotated[int, msgspec.Meta(ge=64)] = 4096
    """How much of a text counts."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    engine: Literal["torch", "onnx"] = "torch"
    """What runs the models on a GPU. A CPU always uses ONNX Runtime."""
    threads: Annotated[int, msgspec.Meta(ge=0)] = 0
    """How many texts are inferred at a time. With 0, one for each core."""

    @property
    def embedding_space(self) -> str:
        """A digest of the encoders. Embeddings can be compared only if it is the same."""
        return digest(self.encoder, self.multilingual_encoder or "")

"""The `models` section of the settings."""

from typing import Annotated, Literal

import msgspec

from tagwell_core.hashing import digest

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENSEMBLE_ENCODER = "ibm-granite/granite-embedding-107m-multilingual"


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A sentence encoder: its name on Hugging Face, or a folder."""
    multilingual_encoder: str | None = MULTILINGUAL_ENCODER
    """The encoder for the languages that `encoder` does not read. With None, they get no tags."""
    ensemble_encoder: str | None = "auto"
    """Another multilingual encoder, which helps to match short texts to a user's own labels."""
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
    def ensemble(self) -> str | None:
        """The ensemble encoder. With `auto`, a user's own multilingual encoder works alone."""
        if self.ensemble_encoder != "auto":
            return self.ensemble_encoder
        return ENSEMBLE_ENCODER if self.multilingual_encoder == MULTILINGUAL_ENCODER else None

    @property
    def embedding_space(self) -> str:
        """A digest of the encoders. Embeddings can be compared only if it is the same."""
        return digest(self.encoder, self.multilingual_encoder or "")

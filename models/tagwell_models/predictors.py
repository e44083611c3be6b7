"""The kinds of model in a registry, and how a version of each is opened and run."""

import logging
import secrets
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

from tagwell_core.errors import TagwellError
from tagwell_models.registry import ADDED_LABELS, Manifest, Registry
from tagwell_models.results import Failure, Result
from tagwell_models.settings import ModelSettings

log = logging.getLogger(__name__)

LOADERS = {
    "day-one": "tagwell_models.classifiers.zero_shot.classifier:load_classifier",
    "trained": "tagwell_models.classifiers.trained.classifier:TrainedClassifier",
    "entities": "tagwell_models.entities.predictors:load_entities",
    "company-names": "tagwell_models.entities.predictors:load_company_names",
}
"""Each is `load(folder, manifest, settings) -> Predictor`, imported only if its kind is used."""
ADDED_LABELS_LOADER = "tagwell_models.classifiers.added_labels.classifier:AddedLabelsClassifier"
OUT_OF_MEMORY_MESSAGES = ("Failed to allocate memory", "CUDA error: out of memory")
"""ONNX Runtime and CUDA report a full device with no error class of its own."""


class Predictor(Protocol):
    def predict(self, texts: Sequence[str]) -> list[Result]:
        """Return one result for each text, whatever the other texts are."""


class ModelFault(TagwellError):
    """A version can't answer at all. No text is to blame, so none may become a dead letter."""


def load_predictor(registry: Registry, manifest: Manifest, settings: ModelSettings) -> Predictor:
    """Verify a version's files and open it. Any failure is raised as a `ModelFault`."""
    model = manifest.card.model
    folder = registry.folder(manifest)
    if manifest.kind not in LOADERS:
        raise ModelFault(f"{model} is of the unknown kind {manifest.kind!r}. Upgrade Tagwell.")
    try:
        registry.verify(manifest)
        predictor = open_predictor(folder, manifest, settings)
        # A predictor takes an absent file for a part that the version does not have.
        if not all((folder / name).is_file() for name in manifest.checksums):
            raise TagwellError(f"{folder} was deleted meanwhile.")
    except TagwellError as error:
        raise ModelFault(f"{model} does not load: {error}") from error
    except Exception as error:
        raise ModelFault(
            f"{model} does not load ({error}). If {folder} is damaged, restore it from a backup."
        ) from error
    return predictor


def open_predictor(folder: Path, manifest: Manifest, settings: ModelSettings) -> Predictor:
    """Open the version or the draft in a folder, with any labels that were added to it."""
    predictor: Predictor = resolve_name(LOADERS[manifest.kind])(folder, manifest, settings)
    if (folder / ADDED_LABELS).is_dir():
        predictor = resolve_name(ADDED_LABELS_LOADER)(predictor, folder, manifest, settings)
    return predictor


def predict_safely(predictor: Predictor, texts: Sequence[str]) -> list[Result]:
    """Predict a batch, so that one bad text does not fail the others.

    A text that fails twice by itself, while the model still answers another, gets a `Failure`.
    """
    try:
        return _predict(predictor, texts) if texts else []
    except ModelFault:
        raise
    except Exception:
        _probe(predictor)
    return [_predict_alone(predictor, text) for text in texts]


def _predict_alone(predictor: Predictor, text: str) -> Result:
    for _ in range(2):
        try:
            return _predict(predictor, [text])[0]
        except Exception as error:
            if _is_out_of_memory(error):
                raise ModelFault("The model ran out of memory.") from error
            cause = f"{type(error).__name__}: {error}"[:300]
            _probe(predictor)
    log.warning("A text of %d characters makes a model fail.", len(text))
    return Failure(cause.encode(errors="replace").decode())


def _is_out_of_memory(error: Exception) -> bool:
    """Recognise a full host or GPU, without importing PyTorch or ONNX Runtime."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return any(message in str(error) for message in OUT_OF_MEMORY_MESSAGES)


def _probe(predictor: Predictor) -> None:
    """Raise a `ModelFault` if the model fails on a harmless text too."""
    # The number keeps a cache from answering in place of the model.
    text = f"Maria Lopez of Acme signed order {secrets.randbelow(10**6)} for the plant in Berlin."
    try:
        _predict(predictor, [text])
    except Exception as error:
        raise ModelFault(f"The model fails on any text ({error!r}).") from error


def _predict(predictor: Predictor, texts: Sequence[str]) -> list[Result]:
    return [result for _, result in zip(texts, predictor.predict(texts), strict=True)]

"""The training methods, and the base models of each. A new method is one file and a row here."""

from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tagwell_core.errors import TagwellError

if TYPE_CHECKING:
    from tagwell_trainers.context import Trainer

TRAINERS = {
    "words": "tagwell_trainers.methods.tfidf_svm:fit",
    "vectors": "tagwell_trainers.methods.frozen:fit",
    "larger": "tagwell_trainers.methods.frozen:fit_larger",
    "multilingual": "tagwell_trainers.methods.frozen:fit_multilingual",
    "encoder": "tagwell_trainers.methods.encoder:fit",
    "contrastive": "tagwell_trainers.methods.contrastive:fit",
    "lora": "tagwell_trainers.methods.lora:fit",
    "qlora": "tagwell_trainers.methods.lora:fit_quantised",
    "t5": "tagwell_trainers.methods.t5:fit",
}
"""The trainer of each base model. The keys name folders in a version, so they never change."""
FAST = ("words", "vectors", "multilingual")
FINE_TUNED = ("encoder", "contrastive", "lora", "qlora", "t5")
"""These are too slow to be fitted again for every held-out fold, as the others are."""
SLOW_TO_SERVE = ("larger", "lora", "qlora", "t5")
"""Beside other base models, these read only the texts that the others are unsure of."""
METHODS = {
    "auto": (*FAST, "larger", "contrastive", "encoder", "lora"),
    "fast": FAST,
    "encoder": ("encoder",),
    "contrastive": (*FAST, "contrastive"),
    "lora": ("lora",),
    "qlora": ("qlora",),
    "t5": ("t5",),
}
"""`auto` leaves out the base models that don't suit the data, the machine or the time budget."""
EXTRAS = {"lora": ("peft", "accelerate"), "qlora": ("peft", "accelerate", "bitsandbytes")}


def missing_extras(base_model: str) -> list[str]:
    """Return the optional packages that a base model needs and that are not installed."""
    return [package for package in EXTRAS.get(base_model, ()) if find_spec(package) is None]


def check_method(method: str) -> None:
    """Raise an error if the method does not exist or can't run in this install."""
    if method not in METHODS:
        raise TagwellError(f"There is no method {method!r}. The methods are {', '.join(METHODS)}.")
    missing = missing_extras(method)
    if missing:
        raise TagwellError(
            f"The method {method} needs {' and '.join(missing)}. "
            'In a clone of Tagwell, run: pip install ".[train]"'
        )


def load_trainer(base_model: str) -> "Trainer":
    trainer: Trainer = resolve_name(TRAINERS[base_model])
    return trainer

"""The methods, and the parts that each one trains. A new method is one file and a row here."""

from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tagwell_core.errors import TagwellError

if TYPE_CHECKING:
    from tagwell_trainers.context import Learner

LEARNERS = {
    "words": "tagwell_trainers.methods.tfidf_svm:learn",
    "vectors": "tagwell_trainers.methods.frozen:learn",
    "larger": "tagwell_trainers.methods.frozen:learn_larger",
    "matcher": "tagwell_trainers.methods.matcher:learn",
    "encoder": "tagwell_trainers.methods.encoder:learn",
    "lora": "tagwell_trainers.methods.lora:learn",
    "qlora": "tagwell_trainers.methods.lora:learn_quantised",
    "t5": "tagwell_trainers.methods.t5:learn",
}
FAST = ("words", "vectors", "matcher")
TUNED = ("encoder", "lora", "qlora", "t5")
"""Too slow to be fitted again for every held-out fold, as the others are."""
METHODS = {
    "auto": (*FAST, "larger", "encoder", "lora"),
    "fast": FAST,
    "encoder": ("encoder",),
    "lora": ("lora",),
    "qlora": ("qlora",),
    "t5": ("t5",),
}
"""`auto` leaves out the parts that don't suit the data, the machine or the time budget."""
EXTRAS = {"lora": ("peft", "accelerate"), "qlora": ("peft", "accelerate", "bitsandbytes")}


def missing_extras(part: str) -> list[str]:
    return [package for package in EXTRAS.get(part, ()) if find_spec(package) is None]


def check_method(method: str) -> None:
    if method not in METHODS:
        raise TagwellError(f"There is no method {method!r}. The methods are {', '.join(METHODS)}.")
    if missing := missing_extras(method):
        raise TagwellError(
            f"The method {method} needs {' and '.join(missing)}. "
            'In a clone of Tagwell, run: pip install ".[train]"'
        )


def learner(part: str) -> "Learner":
    found: Learner = resolve_name(LEARNERS[part])
    return found

"""Imports spaCy without PyTorch, which its blank pipeline never uses."""

import importlib
import sys
import threading


class _HideTorch:
    """Only from the thread that made it, since another may be loading a PyTorch model."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "torch" and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name, name=name)


def import_spacy_without_torch() -> None:
    """spaCy's thinc imports PyTorch wherever it is installed: 500 MB and seconds at each start.

    The other modules of this package import spaCy inside functions, so that this can come first.
    """
    finder = _HideTorch()
    sys.meta_path.insert(0, finder)
    try:
        importlib.import_module("spacy")
    finally:
        sys.meta_path.remove(finder)

"""Tagwell's Python API. Models and libraries load on first use, so importing this is quick."""

from tagwell.api.client import Client
from tagwell.api.local import enrich, predict
from tagwell.api.types import Candidate, Event, Label, Prediction
from tagwell_core.errors import TagwellError

__all__ = [
    "Candidate",
    "Client",
    "Event",
    "Label",
    "Prediction",
    "TagwellError",
    "enrich",
    "predict",
]

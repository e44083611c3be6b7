"""The types that the Python API takes and returns."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NotRequired, Protocol, TypedDict, TypeVar

Event = dict[str, Any]
"""An enriched event as its JSON Schema defines it, or `{"error": …, "row": …}` for a bad row."""
Rows = Iterable[Mapping[str, Any]] | Mapping[str, Any]


class Label(TypedDict):
    id: str
    name: str
    confidence: float


class Candidate(TypedDict):
    id: str
    confidence: float


class Prediction(TypedDict):
    """A task's tag for one text, with the ten likeliest labels even if it abstains."""

    decision: Literal["accepted", "parent", "abstained", "corrected"]
    labels: list[Label]
    candidates: list[Candidate]
    calibrated: bool
    model: str
    taxonomy: str
    reason: NotRequired[Literal["empty", "junk", "language", "unsure"]]
    error: NotRequired[str]


class DataFrame(Protocol):
    """The part of a pandas DataFrame that is used, so that pandas need not be installed."""

    @property
    def columns(self) -> Any: ...

    def itertuples(self, index: bool = ..., name: Any = ...) -> Iterable[tuple[Any, ...]]: ...

    def assign(self, **columns: Any) -> Any: ...


Frame = TypeVar("Frame", bound=DataFrame)

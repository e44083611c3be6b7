"""The clustering methods. A new one is one file and a row here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tagwell_core.errors import TagwellError

if TYPE_CHECKING:
    from tagwell_trainers.discovery.sample import ClusteringMethod

METHODS = {
    "clusters": "tagwell_trainers.discovery.methods.clusters:cluster",
    "nmf": "tagwell_trainers.discovery.methods.nmf:cluster",
    "ctm": "tagwell_trainers.discovery.methods.ctm:cluster",
    "labels": "tagwell_trainers.discovery.methods.labels:cluster",
}


def check_method(name: str) -> None:
    if name not in METHODS:
        raise TagwellError(f"There is no method {name!r}. The methods are {', '.join(METHODS)}.")


def load_method(name: str) -> "ClusteringMethod":
    method: ClusteringMethod = resolve_name(METHODS[name])
    return method

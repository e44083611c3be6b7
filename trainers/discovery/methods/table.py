"""A new way to form topics is one file and a row here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from models.errors import TagwellError

if TYPE_CHECKING:
    from trainers.discovery.sample import Method

METHODS = {
    "clusters": "trainers.discovery.methods.clusters:form",
    "nmf": "trainers.discovery.methods.nmf:form",
    "ctm": "trainers.discovery.methods.ctm:form",
    "labels": "trainers.discovery.methods.labels:form",
}


def check_method(name: str) -> None:
    if name not in METHODS:
        raise TagwellError(f"There is no method {name!r}. The methods are {', '.join(METHODS)}.")


def method(name: str) -> "Method":
    found: Method = resolve_name(METHODS[name])
    return found

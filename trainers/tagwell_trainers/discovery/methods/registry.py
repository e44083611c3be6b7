"""A new way to form topics is one file and a row here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tagwell_core.errors import TagwellError

if TYPE_CHECKING:
    from tagwell_trainers.discovery.sample import Method

METHODS = {
    "clusters": "tagwell_trainers.discovery.methods.clusters:form",
    "nmf": "tagwell_trainers.discovery.methods.nmf:form",
    "ctm": "tagwell_trainers.discovery.methods.ctm:form",
    "labels": "tagwell_trainers.discovery.methods.labels:form",
}


def check_method(name: str) -> None:
    if name not in METHODS:
        raise TagwellError(f"There is no method {name!r}. The methods are {', '.join(METHODS)}.")


def method(name: str) -> "Method":
    found: Method = resolve_name(METHODS[name])
    return found

"""Reads the concepts of a SKOS scheme, and of IPTC's NewsCodes JSON, as rows.

Neither has lines to point at, so a row's line is the concept's position.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tagwell.readers.rows import Row
from tagwell.readers.sources import name_of, open_bytes, read_whole
from tagwell.readers.taxonomies.languages import UNTAGGED, in_main_language, name_fields
from tagwell_core.errors import TagwellError

if TYPE_CHECKING:
    from rdflib import Graph
    from rdflib.term import Node

RDF_FORMATS = {
    ".ttl": "turtle",
    ".nt": "nt",
    ".rdf": "xml",
    ".xml": "xml",
    ".owl": "xml",
    ".jsonld": "json-ld",
}
"""rdflib's name for the format of each suffix."""
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
_IPTC_RETIRED = "http://cv.iptc.org/newscodes/ikos/retired"


class _NewsCode(msgspec.Struct, rename="camel"):
    uri: str
    qcode: str = ""
    pref_label: dict[str, str] = {}
    definition: dict[str, str] = {}
    broader: list[str] = []
    retired: str | None = None
    """The date from which it is retired."""


def news_codes(document: Mapping[str, Any], name: str) -> Iterator[Row]:
    """Yield the concepts of a NewsCodes document. Their ids are QCodes, as in IPTC's xlsx."""
    try:
        codes = msgspec.convert(document["conceptSet"], list[_NewsCode])
    except msgspec.ValidationError as error:
        raise TagwellError(f"{name} has a bad `conceptSet`: {error}.") from None
    ids = {code.uri: code.qcode or code.uri for code in codes}
    for position, code in enumerate(codes, 1):
        values = {
            "id": ids[code.uri],
            "parent": next(filter(None, map(ids.get, code.broader)), None),
            "description": in_main_language(code.definition),
            "retired": bool(code.retired),
        }
        yield Row(position, values | name_fields(code.pref_label))


def read_skos(path: str | Path, rdf_format: str) -> Iterator[Row]:
    """Yield the concepts of a SKOS file, each under the first of its broader concepts."""
    from rdflib import RDF, SKOS, URIRef

    graph = _parse(path, rdf_format)
    found = sorted(set(graph.subjects(RDF.type, SKOS.Concept)), key=str)
    if not found:
        raise TagwellError(f"{name_of(path)} has no `skos:Concept`, so it is no SKOS scheme.")
    ids = _concept_ids(graph, found)
    for position, concept in enumerate(found, 1):
        broader = {*graph.objects(concept, SKOS.broader), *graph.subjects(SKOS.narrower, concept)}
        parents = [ids[other] for other in broader if other in ids and other != concept]
        names = _texts(graph, concept, "prefLabel")
        notes = _texts(graph, concept, "definition") or _texts(graph, concept, "scopeNote")
        aliases = [
            text
            for kind in ("altLabel", "hiddenLabel")
            for texts in _texts(graph, concept, kind).values()
            for text in texts
        ]
        is_deprecated = str(graph.value(concept, URIRef(_DEPRECATED))) == "true"
        values = {
            "id": ids[concept],
            "parent": min(parents, default=None),
            "description": in_main_language(_first_of_each(notes)),
            "aliases": list(dict.fromkeys(aliases)),
            "retired": is_deprecated or (concept, URIRef(_IPTC_RETIRED), None) in graph,
        }
        yield Row(position, values | name_fields(_first_of_each(names)))


def _parse(path: str | Path, rdf_format: str) -> "Graph":
    from rdflib import Graph

    name = name_of(path)
    with open_bytes(path) as stream:
        data = read_whole(stream, name)
    try:
        if rdf_format == "json-ld" and _has_remote_context(msgspec.json.decode(data)):
            raise ValueError("its `@context` is a link, which is not fetched. Save it as Turtle")
        # Without a base, a relative URI would take on the path of the current folder.
        return Graph().parse(data=data, format=rdf_format, publicID="taxonomy:/")
    except Exception as error:
        # Each of rdflib's parsers raises errors of its own.
        cause = " ".join(str(error).split())[:300]
        raise TagwellError(f"{name} can't be read as SKOS: {cause}.") from None


def _has_remote_context(value: object, in_context: bool = False) -> bool:
    """Say whether a JSON-LD value links to a context, which rdflib would download."""
    if isinstance(value, list):
        return any(_has_remote_context(item, in_context) for item in value)
    if isinstance(value, dict):
        return any(
            _has_remote_context(item, key in ("@context", "@import")) for key, item in value.items()
        )
    return in_context and isinstance(value, str)


def _concept_ids(graph: "Graph", found: "list[Node]") -> "dict[Node, str]":
    """Identify the concepts by their notations if each has its own, and else by their URIs."""
    from rdflib import SKOS

    notations = {
        concept: min(map(str, graph.objects(concept, SKOS.notation)), default="")
        for concept in found
    }
    if len(set(notations.values()) - {""}) == len(found):
        return notations
    return {concept: str(concept).removeprefix("taxonomy:/") for concept in found}


def _texts(graph: "Graph", concept: "Node", kind: str) -> dict[str, list[str]]:
    """Return a concept's texts of one kind by language, those of SKOS-XL included."""
    from rdflib import Literal, URIRef

    extended = URIRef(_SKOS_XL + kind) / URIRef(_SKOS_XL + "literalForm")
    by_language = defaultdict(list)
    for text in sorted(graph.objects(concept, URIRef(_SKOS + kind) | extended), key=str):
        if isinstance(text, Literal) and text.strip():
            by_language[text.language or UNTAGGED].append(text.strip())
    return dict(sorted(by_language.items()))


def _first_of_each(by_language: Mapping[str, list[str]]) -> dict[str, str]:
    return {language: texts[0] for language, texts in by_language.items()}

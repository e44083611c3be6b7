"""Tagwell's models beside their peers, each on one thread, in CPU time."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import torch
from more_itertools import chunked, distribute
from threadpoolctl import threadpool_limits

from benchmarks.datasets import Row, load
from benchmarks.entities import recognition_f1
from benchmarks.speed import peers
from benchmarks.speed.figures import HOME, ROUNDS, distilled_home, ratio
from tagwell.config.home import Home
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.services.bootstrap_models import ensure_model
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.classifiers.zero_shot.classifier import load_classifier
from tagwell_models.classifiers.zero_shot.label_vectors import FILE, write_vectors
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export import base_models
from tagwell_models.export.spec import SPEC
from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.languages import ENGLISH, is_foreign
from tagwell_models.predictors import Predictor, load_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_streams.intake.main_text import extract_article
from tagwell_streams.stages.tagging.mentions import EntityInput

ONE_THREAD = ModelSettings(threads=1, device="cpu")
DAY_ONE_HOME = HOME / "day-one"
TEXT_PAGES = 91
FORMS = 500
SCORED_PAGES = 500
torch.set_num_threads(1)
threadpool_limits(1)


def pages(data: Path) -> Iterator[Row]:
    """Pages like those that the students were distilled on, and HTML of unfamiliar sites."""
    home = distilled_home(data)
    nearest = peers.Nearest()
    labels = nearest.embed([f"{x.name}: {x.description}" for x in home.taxonomy("topics")])
    finders = {"transformers": peers.TransformersNer(), "spacy": peers.SpacyNer()}
    models = {"distilled": _page_models(home), "day one": _page_models(Home.open(DAY_ONE_HOME))}

    def peer(finder: str, texts: Sequence[str]) -> None:
        finders[finder](nearest.pages(texts, labels)[1])

    # Each round has pages of its own, so no cache helps.
    records = [{"title": x["title"], "text": x["text"]} for x in load(data, "bbc/test")]
    work = {"distilled": partial(_tag, home, models["distilled"])}
    for name in finders:
        work[name] = lambda some, name=name: peer(name, [f"{x['title']} {x['text']}" for x in some])
    rates = _rates(work, records[:TEXT_PAGES])
    for name in finders:
        yield {"of": f"bbc, distilled to {name}", **ratio(rates["distilled"], rates[name])}

    def from_html(name: str, html: Sequence[str]) -> None:
        _tag(home, models[name], [msgspec.structs.asdict(extract_article(x)) for x in html])

    work = {name: partial(from_html, name) for name in models}
    for name in finders:
        work[name] = lambda some, name=name: peer(name, list(map(peers.main_text, some)))
    # The peers' models read only English.
    html = [x["html"] for x in load(data, "html/test") if not is_foreign(x["text"], ENGLISH)]
    rates = _rates(work, html)
    for ours, theirs in product(models, finders):
        yield {"of": f"html, {ours} to {theirs}", **ratio(rates[ours], rates[theirs])}


def edits(data: Path) -> Iterator[Row]:
    """A page with a sentence added to its middle paragraph, beside a new page, on day one."""
    home = Home.open(DAY_ONE_HOME)
    tag = partial(_tag, home, _page_models(home))

    def edited(record: Row) -> Row:
        lines = record["text"].split("\n")
        lines[len(lines) // 2] += " The figure was corrected on Monday, a spokeswoman said."
        return record | {"text": "\n".join(lines)}

    records = [{"title": x["title"], "text": x["text"]} for x in load(data, "bbc/test")]
    work = {"new": tag, "edited": lambda some: tag(list(map(edited, some)))}
    rates = _rates(work, records[-TEXT_PAGES:])
    yield {"of": "an edited page, to a new one", **ratio(rates["edited"], rates["new"])}


def agreement(data: Path) -> Iterator[Row]:
    """The F1 of the students' answers against the full models', and the students' entity F1."""
    home = distilled_home(data)
    records = load(data, "bbc/test")[:TEXT_PAGES]
    models = _page_models(home)
    answers = [_tag(home, x, records) for x in (models, _page_models(Home.open(DAY_ONE_HOME)))]
    topics = [{(n, x.id) for n, (y, _) in enumerate(z) for x in y.tag.labels} for z in answers]
    entities = [
        {(n, at, x.type) for n, (_, y) in enumerate(z) for x in y.entities for at in x.spans}
        for z in answers
    ]
    rows = load(data, "ner/test")
    yield {
        "topics": _f1(*topics),
        "entities": _f1(*entities),
        "ner": _entity_f1(rows, _spans(models[1], [row["text"] for row in rows])),
    }


def quantisation(data: Path) -> Iterator[Row]:
    """The day-one model of `reuters`' topics, on its int8 graph and on its float one."""
    rows = load(data, "reuters/test")[:SCORED_PAGES]
    taxonomy = read_taxonomy(data / "reuters/taxonomy.json")
    task = Task("", "pages", "{title}\n{text}", multi_label=True)
    truth = {(n, label) for n, row in enumerate(rows) for label in row["labels"]}
    with TemporaryDirectory(dir=HOME) as root:
        registry = Registry(Path(root))
        manifest = ensure_task_model(registry, "reuters", task, taxonomy, ONE_THREAD)
        for graph in ("int8", "float"):
            if graph == "float":
                _unquantise(folder := registry.folder(manifest))
                write_vectors(folder, taxonomy, open_encoder(folder, ONE_THREAD))
            model = load_classifier(registry.folder(manifest), manifest, ONE_THREAD)
            answers = enumerate(model.predict([task.render(row) or "" for row in rows]))
            found = {(n, label.id) for n, x in answers for label in x.tag.labels}
            yield {"graph": graph, "topics_micro_f1": _f1(found, truth)}


def registrations(data: Path) -> Iterator[Row]:
    """The peer embeds each field once, and looks it up among the labels' names and aliases."""
    home, nearest = Home.open(HOME), peers.Nearest()
    sources = {"job_title": "titles", "country": "countries", "message": "banking77"}
    columns = {x: {row["text"]: row for row in load(data, f"{y}/test")} for x, y in sources.items()}
    columns["company"] = {row["name"]: row for row in load(data, "companies/train")}
    forms = [dict(zip(columns, x, strict=True)) for x in zip(*columns.values(), strict=False)]
    tasks = {x: y.fields[0] for x, y in home.settings.tasks.items() if y.fields[0] in columns}
    models = {name: _live(home, name) for name in (*tasks, COMPANY_NAMES)}
    spelled = {
        x: [(z, y.id) for y in home.taxonomy(x) for z in (y.name, *y.aliases)] for x in tasks
    }
    known = {name: nearest.embed([text for text, _ in own]) for name, own in spelled.items()}
    known[COMPANY_NAMES] = nearest.embed([row["name"] for row in load(data, "companies/test")])
    tasks[COMPANY_NAMES] = "company"

    def tagwell(forms: Sequence[Row]) -> None:
        for some in chunked(forms, 100):
            for name, field in tasks.items():
                models[name].predict([form[field] for form in some])

    def peer(forms: Sequence[Row]) -> dict[str, Sequence[int]]:
        vectors = {field: nearest.embed([form[field] for form in forms]) for field in columns}
        return {name: (vectors[x] @ known[name].T).argmax(axis=1) for name, x in tasks.items()}

    rates = _rates({"tagwell": tagwell, "peer": peer}, forms[: ROUNDS * FORMS])
    labelled = [row for row in columns["country"].values() if row["label"]]
    texts = [row["text"] for row in labelled]
    ours = [x.tag.labels and x.tag.labels[0].id for x in models["country"].predict(texts)]
    theirs = [
        spelled["country"][n][1] for n in (nearest.embed(texts) @ known["country"].T).argmax(1)
    ]
    right = [
        sum(x == row["label"] for x, row in zip(y, labelled, strict=True)) for y in (ours, theirs)
    ]
    yield {
        "of": "registrations, to nearest neighbour",
        **ratio(rates["tagwell"], rates["peer"]),
        "countries_right": [round(x / len(labelled), 3) for x in right],
    }


def _page_models(home: Home) -> tuple[Predictor, Predictor]:
    return _live(home, "topics"), _live(home, ENTITIES)


def _tag(home: Home, models: Sequence[Predictor], records: Sequence[Row]) -> list[tuple]:
    """Return each page's topics and entities. They go in batches as small as the server's."""
    topics, entities = models
    found = []
    for some in chunked(records, 4):
        found += zip(
            topics.predict([home.task("topics").render(x) for x in some]),
            entities.predict([EntityInput("pages", x).text for x in some]),
            strict=True,
        )
    return found


def _f1(found: set, expected: set) -> float:
    return round(2 * len(found & expected) / (len(found) + len(expected)), 3)


def _rates(
    work: dict[str, Callable[[Sequence], object]], items: Sequence
) -> dict[str, list[float]]:
    """Items a CPU second. Each round has items of its own, after a warm-up on the last."""
    rates: dict[str, list[float]] = {name: [] for name in work}
    for run in work.values():
        run(items[-1:])
    for some in map(list, distribute(ROUNDS, items[:-1])):
        for name, run in work.items():
            began = time.process_time()
            run(some)
            rates[name].append(len(some) / (time.process_time() - began))
    return rates


def _live(home: Home, name: str) -> Predictor:
    ensure_model(home, name)
    return load_predictor(home.registry, home.registry.live(name), ONE_THREAD)


def _unquantise(folder: Path) -> None:
    spec = replace(base_models.read_spec(folder), int8=False)
    # They are hard links to the cache, which must not be written through.
    for name in (SPEC, FILE):
        (folder / name).unlink()
    (folder / SPEC).write_bytes(msgspec.json.encode(spec))


def _spans(model: Predictor, texts: Sequence[str]) -> list[peers.Spans]:
    return [[(*at, x.type) for x in y.entities for at in x.spans] for y in model.predict(texts)]


def _entity_f1(rows: Sequence[Row], found: Sequence[peers.Spans]) -> float:
    def entity(start: int, end: int, kind: str) -> Row:
        return {"type": kind, "mentions": [{"field": "text", "start": start, "end": end}]}

    return round(recognition_f1(rows, [[entity(*x) for x in spans] for spans in found]), 3)

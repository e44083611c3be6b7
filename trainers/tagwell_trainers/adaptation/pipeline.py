"""From unlabelled texts to an adapted zero-shot version in the registry."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from more_itertools import chunked, map_reduce
from rich.progress import Progress

from tagwell_core.errors import TooLittleText
from tagwell_core.hashing import digest, file_hash
from tagwell_models.arrays import Floats
from tagwell_models.classifiers.zero_shot import adaptation
from tagwell_models.classifiers.zero_shot.classifier import ZeroShotClassifier
from tagwell_models.classifiers.zero_shot.model import ZeroShotModel
from tagwell_models.classifiers.zero_shot.reader import role_of
from tagwell_models.classifiers.zero_shot.routing import VIEWS, Route, View, view_folder
from tagwell_models.encoders import static_student
from tagwell_models.export.base_models import link_files
from tagwell_models.model_config import Adapted, StudentLimits, Verdict, ZeroShotConfig
from tagwell_models.predictors import open_predictor
from tagwell_models.registry import MANIFEST, Manifest, read_manifest, read_version_taxonomy
from tagwell_models.settings import ModelSettings
from tagwell_trainers.adaptation.denoising import (
    MIN_RECORDS_PER_LABEL,
    are_long,
    fit_adaptation,
    has_enough_neighbours,
)
from tagwell_trainers.adaptation.gate import judge
from tagwell_trainers.adaptation.student import StudentFitter

MIN_RECORDS = 100
"""The fewest that one view learns from."""
MAX_HELD_OUT = 300
HELD_OUT_SHARE = 0.15
MAX_CELLS = 8_000_000
"""The limit on the records that a view keeps, times the labels."""
BATCH_CHARACTERS = 30_000
"""The encoder's cache holds this much, so one pass serves the student and the labels."""
ERROR_SHARE = 0.4
"""The share of a task's allowed errors that its own confidences may add up to."""
MIN_THRESHOLD = 0.5
MIN_STUDENT_RECORDS = 400
MIN_AGREEMENT = 0.96
MAX_FALLBACK_SHARE = 0.6
MARGINS = np.arange(0.2, 4, 0.1).round(1)
UNKNOWN_QUANTILE = 0.97
STUDENT_ROUTES: tuple[Route, ...] = ("native", "foreign")


def adapt(
    live_folder: Path,
    draft: Path,
    texts: Sequence[str],
    settings: ModelSettings,
    progress: Progress,
) -> tuple[Manifest, Verdict]:
    """Write an adapted copy of a zero-shot version into a draft. Return it, and the verdict.

    1. Read the texts with the encoders, less a share that is held out.
    2. Fit each view's adaptation, and its student if the texts are long.
    3. On the held-out texts, choose the threshold and when a student may answer.
    4. Compare the finished files with the live version.
    """
    live = read_manifest(live_folder / MANIFEST)
    config = msgspec.structs.replace(live.config_as(ZeroShotConfig), adapted=None)
    taxonomy = read_version_taxonomy(live_folder)

    def open_version(folder: Path, config: ZeroShotConfig) -> ZeroShotClassifier:
        model = ZeroShotModel(folder, config, taxonomy, settings)
        return ZeroShotClassifier(config, taxonomy, live.card, model)

    link_files(live_folder, draft)
    # These are written anew, and through a link that would change the live version.
    for path in (draft / MANIFEST, *_learnt_files(draft)):
        path.unlink()
    base = open_version(draft, config)
    routed = sorted(base.scorable(texts).items(), key=lambda item: digest(item[0]))
    n_held_out = min(MAX_HELD_OUT, round(HELD_OUT_SHARE * len(routed)))
    held_out = dict(routed[:n_held_out])
    students = _fit_views(draft, base, dict(routed[n_held_out:]), config.multi_label, progress)

    adapted = Adapted(len(texts), config.precision, students={})
    classifier = open_version(draft, msgspec.structs.replace(config, adapted=adapted))
    probabilities = classifier.probabilities(list(held_out))
    # Pages get confidences that are too modest, and short texts do not.
    if not config.multi_label and are_long(list(held_out)):
        threshold = _threshold(probabilities.max(axis=1), config.precision)
        adapted = msgspec.structs.replace(adapted, threshold=threshold)
        classifier = open_version(draft, msgspec.structs.replace(config, adapted=adapted))
    for route in students:
        rows = [row for row, own in enumerate(held_out.values()) if own == route]
        own_texts = [text for text, own in held_out.items() if own == route]
        limits = _student_limits(classifier, own_texts, route, probabilities[rows])
        if limits:
            adapted.students[route] = limits
        else:
            (view_folder(draft, VIEWS[route][0]) / static_student.FILE).unlink()
    learnt = _learnt_files(draft)
    if not learnt:
        raise TooLittleText(_why_nothing(base, [route for _, route in routed]))

    config = msgspec.structs.replace(config, adapted=adapted)
    identity = digest(live.identity, msgspec.json.encode(config), *map(file_hash, learnt))
    manifest = msgspec.structs.replace(live, identity=identity, config=config)
    verdict, scores = judge(
        open_predictor(draft, manifest, settings),
        open_predictor(live_folder, live, settings),
        list(held_out),
        taxonomy,
        multi_label=config.multi_label,
    )
    return msgspec.structs.replace(manifest, scores=scores), verdict


def _fit_views(
    draft: Path,
    base: ZeroShotClassifier,
    routed: dict[str, Route],
    pages: bool,
    progress: Progress,
) -> list[Route]:
    """Write each view's adaptation and student. Return the routes that have a student."""
    model = base.model
    by_route = map_reduce(routed, routed.__getitem__)
    fitters = {
        route: StudentFitter(model.readers[VIEWS[route][0]].encoder, role_of(pages=pages))
        for route in STUDENT_ROUTES
        if _suits_a_student(by_route.get(route, []))
    }
    if model.by_taxonomy is None:
        by_route = {route: by_route[route] for route in fitters}
    read: dict[View, list[tuple[str, Floats, Floats]]] = defaultdict(list)
    bar = progress.add_task("Reading the records", total=sum(map(len, by_route.values())))
    for route, texts in by_route.items():
        batch_size = max(1, BATCH_CHARACTERS * len(texts) // sum(map(len, texts)))
        for batch in chunked(texts, batch_size):
            if route in fitters:
                reader = model.readers[VIEWS[route][0]]
                for tokens in reader.tokenize(batch):
                    fitters[route].add(reader.passages(tokens, pages=pages)[0])
            if model.by_taxonomy:
                readings = model.read(batch, route, pages=pages)
                found = model.by_taxonomy.similarities(batch, route, readings, pages=pages)
                for view, similarities in found.items():
                    read[view] += zip(batch, readings[view].embeddings, similarities, strict=True)
            progress.advance(bar, len(batch))

    for route, fitter in fitters.items():
        fitter.fit().save(view_folder(draft, VIEWS[route][0]))
    for view, records in read.items():
        step = len(records) * len(base.decider.ids) // MAX_CELLS + 1
        own, embeddings, scores = zip(*records[::step], strict=True)
        similarities = np.stack(scores)
        if len(records) >= MIN_RECORDS and has_enough_neighbours(similarities):
            fitted = fit_adaptation(
                own,
                np.stack(embeddings),
                similarities,
                multi_label=pages,
                multilingual=view == "multilingual",
            )
            fitted.save(view_folder(draft, view))
    return list(fitters)


def _learnt_files(folder: Path) -> list[Path]:
    return sorted([*folder.rglob(adaptation.FILE), *folder.rglob(static_student.FILE)])


def _suits_a_student(texts: Sequence[str]) -> bool:
    # On short texts an encoder is quick, and a table of tokens is poor.
    return len(texts) >= MIN_STUDENT_RECORDS and are_long(texts)


def _threshold(confidences: Floats, precision: float) -> float:
    """Return the lowest threshold above which the mean confidence is well over the target."""
    ordered = np.sort(confidences)[::-1]
    means = np.cumsum(ordered) / np.arange(1, len(ordered) + 1)
    enough = ordered[means >= 1 - ERROR_SHARE * (1 - precision)]
    return round(min(precision, max(MIN_THRESHOLD, float(enough.min(initial=1)))), 2)


def _student_limits(
    classifier: ZeroShotClassifier, texts: Sequence[str], route: Route, full: Floats
) -> StudentLimits | None:
    """Return the loosest limits under which the cascade agrees with the encoder, if any pay."""
    if not texts:
        return None
    scored, margins, unknown = classifier.model.ask_student(texts, route)

    def labels(probabilities: Floats) -> set[str]:
        return {label.id for label in classifier.decider.decide(probabilities).tag.labels}

    expected = list(map(labels, full))
    found = [labels(answer.probabilities) for answer in scored]
    shared = np.array([len(a & b) for a, b in zip(expected, found, strict=True)])
    n_expected = np.array(list(map(len, expected)))
    n_found = np.array(list(map(len, found)))
    max_unknown = float(np.quantile(unknown, UNKNOWN_QUANTILE))
    for margin in MARGINS.tolist():
        is_sure = (margins >= margin) & (unknown <= max_unknown)
        right = np.where(is_sure, shared, n_expected).sum()
        given = np.where(is_sure, n_found, n_expected).sum()
        if 2 * right >= MIN_AGREEMENT * (given + n_expected.sum()):
            pays = 1 - is_sure.mean() <= MAX_FALLBACK_SHARE
            return StudentLimits(margin, round(max_unknown, 3)) if pays else None
    return None


def _why_nothing(base: ZeroShotClassifier, routes: Sequence[Route]) -> str:
    n_records = len(routes)
    if base.model.by_taxonomy:
        needed = round(MIN_RECORDS / (1 - HELD_OUT_SHARE))
        by_view = Counter(view for route in routes for view in VIEWS[route])
        return (
            f"Adapting needs {needed} different texts that one encoder reads, and about "
            f"{MIN_RECORDS_PER_LABEL} for each label in use: up to "
            f"{MIN_RECORDS_PER_LABEL * len(base.decider.ids):,} for this task. It has "
            f"{max(by_view.values(), default=0):,}. Junk, known values and the short answers of a "
            "multi-label task don't count. Aliases and translations help with fewer texts."
        )
    return (
        "There is nothing to learn: every label has starter examples, and these "
        f"{n_records:,} texts are too few, too short or too varied for a student."
    )

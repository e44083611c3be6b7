"""The HTML report of a training run or an evaluation: one file, with no scripts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tagwell_core.errors import TagwellError
from tagwell_trainers.context import CurvePoint
from tagwell_trainers.evaluation.metrics import Evaluation

WIDTH, HEIGHT = 360, 200


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    points: Sequence[tuple[float, float]]
    top: float = 1
    right: float = 1
    mark: float | None = None
    """The height of a line across."""

    def place(self, x: float, y: float) -> tuple[float, float]:
        return round(WIDTH * x / (self.right or 1), 1), round(HEIGHT * (1 - y / (self.top or 1)), 1)


def write_report(
    path: Path,
    title: str,
    facts: Sequence[str],
    scores: Mapping[str, Mapping[str, float]],
    evaluation: Evaluation,
    target: float,
    curves: Mapping[str, Sequence[CurvePoint]],
) -> None:
    """`scores` has a column for each model. The lists of errors are drawn from `evaluation`."""
    taxonomy = evaluation.taxonomy
    write_page(
        path,
        "evaluation/report.html",
        title=title,
        facts=facts,
        scores=scores,
        tradeoff=Chart(
            f"Precision (the line is the target, {target:g})",
            "share of the labels found" if evaluation.multi_label else "share of the rows answered",
            evaluation.precision_by_coverage(),
            mark=target,
        ),
        curves=[chart for part, curve in curves.items() for chart in _charts(part, curve)],
        evaluation=evaluation,
        name=lambda label: taxonomy[label].name if label in taxonomy else label or "(none)",
        width=WIDTH,
        height=HEIGHT,
    )


def write_page(path: Path, template: str, **values: object) -> None:
    templates = PackageLoader("tagwell_trainers", ".")
    environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined)
    page = environment.get_template(template).render(values)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise TagwellError(f"{path} can't be written: {error.strerror}.") from None


def _charts(part: str, curve: Sequence[CurvePoint]) -> list[Chart]:
    if not curve:
        return []
    losses = [(point.at, point.loss) for point in curve if point.loss is not None]
    unit, right = "epochs" if losses else "examples", curve[-1].at
    ranks = [(point.at, point.score) for point in curve]
    charts = [Chart(f"{part}: held-out mean reciprocal rank", unit, ranks, right=right)]
    if losses:
        top = max(loss for _, loss in losses)
        charts.append(Chart(f"{part}: training loss", unit, losses, top, right))
    return charts

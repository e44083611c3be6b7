"""Writes the HTML report of a training run or an evaluation: one file, with no scripts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tagwell_core.errors import TagwellError
from tagwell_trainers.context import CurvePoint
from tagwell_trainers.evaluation.metrics import Evaluation

WIDTH = 360
HEIGHT = 200


@dataclass(frozen=True)
class Chart:
    """A line chart, whose axes run from 0 to `right` and to `top`."""

    title: str
    x_title: str
    points: Sequence[tuple[float, float]]
    top: float = 1
    right: float = 1
    mark: float | None = None
    """The height of a horizontal reference line."""

    def place(self, x: float, y: float) -> tuple[float, float]:
        """Return a point's coordinates in the SVG."""
        left = WIDTH * x / (self.right or 1)
        top = HEIGHT * (1 - y / (self.top or 1))
        return round(left, 1), round(top, 1)


def write_report(
    path: Path,
    title: str,
    facts: Sequence[str],
    scores: Mapping[str, Mapping[str, float]],
    evaluation: Evaluation,
    target: float,
    curves: Mapping[str, Sequence[CurvePoint]],
) -> None:
    """Write the report.

    `scores` has a column for each model, and the lists of errors come from `evaluation`.
    """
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
        curves=[
            chart for base_model, curve in curves.items() for chart in _charts(base_model, curve)
        ],
        evaluation=evaluation,
        name=lambda label: taxonomy[label].name if label in taxonomy else label or "(none)",
        width=WIDTH,
        height=HEIGHT,
    )


def write_page(path: Path, template: str, **values: object) -> None:
    """Render one of this package's templates to a file."""
    templates = PackageLoader("tagwell_trainers", ".")
    environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined)
    page = environment.get_template(template).render(values)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise TagwellError(f"{path} can't be written: {error.strerror}.") from None


def _charts(base_model: str, curve: Sequence[CurvePoint]) -> list[Chart]:
    """Return the charts of a base model's learning curve and, if it has one, its loss."""
    if not curve:
        return []
    losses = [(point.at, point.loss) for point in curve if point.loss is not None]
    unit = "epochs" if losses else "examples"
    right = curve[-1].at
    ranks = [(point.at, point.score) for point in curve]
    charts = [Chart(f"{base_model}: held-out mean reciprocal rank", unit, ranks, right=right)]
    if losses:
        top = max(loss for _, loss in losses)
        charts.append(Chart(f"{base_model}: training loss", unit, losses, top, right))
    return charts

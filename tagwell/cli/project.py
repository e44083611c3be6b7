"""tagwell project"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagwell.cli.options import Csv, Kafka, Map, mapped_file
from tagwell.cli.terminal import say
from tagwell.reporting import printable

if TYPE_CHECKING:
    from tagwell_trainers.projection.results import Projection

PANEL = "A file of rows with `user` and `items`, or @profiles for Tagwell's own people."
SHOWN_AFFINITIES = 5
KINDS_OF_CHECK = 3


def project(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=PANEL)],
    destination: Annotated[str, typer.Argument(metavar="DESTINATION", help="The same.")],
    target: Annotated[
        str, typer.Option(metavar="EXPR", help="An item, or items joined by and, or, not.")
    ],
    names: Annotated[
        str | None, typer.Option(metavar="FILE", help="Rows of `id` and `name`, for coded items.")
    ] = None,
    validate: Annotated[
        bool, typer.Option("--validate", help="Also run three checks, beside look-alike fusion.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write summary.json and affinities.csv here.")
    ] = None,
    mappings: Map = None,
    csv: Csv = False,
    kafka: Kafka = None,
) -> None:
    """Print each destination user's probability of belonging to an audience of the source."""
    from dataclasses import replace

    import msgspec

    from tagwell.audience import projecting
    from tagwell.cli.audience_output import open_reader, print_rows
    from tagwell.config.home import Home
    from tagwell.readers.panels import read_names, read_panel
    from tagwell.writers.csv_rows import CsvWriter

    if out:
        out.mkdir(parents=True, exist_ok=True)
    item_names = read_names(names) if names else {}
    panels = []
    files: dict[projecting.Side, str] = {"source": source, "destination": destination}
    for side, file in files.items():
        if file == projecting.PROFILES:
            with open_reader(kafka) as reader:
                panels.append(projecting.profiles_panel(reader, side, target))
        else:
            panels.append(replace(read_panel(mapped_file(file, mappings)), names=item_names))
    projection = projecting.project(Home.open(), panels[0], panels[1], target, validate)
    if out:
        summary = msgspec.json.format(msgspec.json.encode(projection.summary))
        (out / "summary.json").write_bytes(summary + b"\n")
        (out / "affinities.csv").write_bytes(CsvWriter().encode(projection.affinities))
    print_rows(projecting.user_probabilities(panels[1], projection), csv)
    _describe(projection, validate)


def _describe(projection: "Projection", validated: bool) -> None:
    """Say how large the projected audience is, what marks it, and how the checks went."""
    summary = projection.summary
    size = summary.size
    say(
        f"The target is {summary.source_share:.1%} of the source. {summary.common_features:,} "
        f"common features cover {summary.covered:.0%} of the destination, and tell the target "
        f"from the others with a ROC-AUC of {summary.auc:.2f}.\n"
        f"Projected size: {size.value:,.0f} ({size.low:,.0f} to {size.high:,.0f})."
    )
    for row in projection.affinities[:SHOWN_AFFINITIES]:
        interval = f"{row.low:.2f} to {row.high:.2f}"
        say(printable(f"  {row.affinity:.2f}× ({interval})  {row.name or row.item}"))
    if validated:
        say("Checks: ROC-AUC, calibration error and size error, then those of look-alike fusion.")
        for check in summary.checks:
            figures = (
                f"{scores.auc:.3f} {scores.calibration_error:.3f} {scores.size_error:4.0%}"
                for scores in (check.projection, check.fusion)
            )
            say(printable(f"  {'  |  '.join(figures)}  {check.check}: {check.target}"))
        if len({check.check for check in summary.checks}) < KINDS_OF_CHECK:
            say("  The other checks have too few users.")

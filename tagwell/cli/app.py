"""The `tagwell` command. Each command imports what it needs, so that --help is instant."""

import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup, TyperOption

from tagwell.cli import (
    adapt,
    audience,
    catalog,
    dead_letters,
    demo,
    discover,
    enrich,
    evaluate,
    export,
    models,
    move,
    pages,
    predict,
    project,
    refresh,
    roles,
    send,
    status,
    suggest,
    tail,
    tasks,
    taxonomy,
    train,
)
from tagwell.cli.options import reads_table
from tagwell.cli.store_check import checks_store, group_checks_store
from tagwell.cli.terminal import log_to_stderr, say
from tagwell.reporting import printable
from tagwell_core.errors import TagwellError


class _RootGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_flag_types(self, ctx)
        return super().parse_args(ctx, args)


def _hide_flag_types(command: Any, context: Any) -> None:
    """Keep `<bool>` out of the help, where it suggests that a flag takes a value."""
    for parameter in command.get_params(context):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    if isinstance(command, TyperGroup):
        for subcommand in command.commands.values():
            _hide_flag_types(subcommand, context)


app = typer.Typer(
    cls=_RootGroup,
    help="Tags pages, form submissions and companies as they arrive. "
    "Settings, models and state are in $TAGWELL_HOME, by default ./.tagwell.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    # A traceback with locals would print users' records.
    pretty_exceptions_enable=False,
)
app.command(rich_help_panel="Run")(demo.demo)
app.command(rich_help_panel="Run")(roles.up)
app.command(rich_help_panel="Run")(roles.worker)
app.command(rich_help_panel="Run")(roles.serve)
app.command(rich_help_panel="Run")(roles.scheduler)
app.command(rich_help_panel="Run")(roles.collector)
app.command(rich_help_panel="Run")(roles.console)
app.command(rich_help_panel="Run")(roles.destinations)
app.command(rich_help_panel="Tag")(reads_table(send.send))
app.command(rich_help_panel="Tag")(tail.tail)
app.command(rich_help_panel="Tag")(export.export)
app.command(rich_help_panel="Tag")(reads_table(enrich.enrich))
app.command(rich_help_panel="Tag")(reads_table(predict.predict))
app.add_typer(group_checks_store(tasks.app), name="tasks", rich_help_panel="Tag")
app.command(rich_help_panel="Train")(checks_store(reads_table(adapt.adapt)))
app.command(rich_help_panel="Train")(reads_table(suggest.suggest))
app.command(rich_help_panel="Train")(checks_store(reads_table(train.train)))
app.command(rich_help_panel="Train")(checks_store(refresh.refresh))
app.command("eval", rich_help_panel="Train")(reads_table(evaluate.evaluate))
app.add_typer(group_checks_store(models.app), name="models", rich_help_panel="Train")
app.command(rich_help_panel="Train")(checks_store(reads_table(discover.discover)))
app.add_typer(group_checks_store(taxonomy.app), name="taxonomy", rich_help_panel="Train")
app.command(rich_help_panel="Audience")(audience.profile)
app.add_typer(audience.app, name="segments", rich_help_panel="Audience")
app.command(rich_help_panel="Audience")(audience.accounts)
app.command(rich_help_panel="Audience")(audience.surges)
app.add_typer(pages.app, name="pages", rich_help_panel="Audience")
app.command(rich_help_panel="Audience")(project.project)
app.command(rich_help_panel="Operate")(status.status)
app.command(rich_help_panel="Operate")(audience.forget)
app.command(rich_help_panel="Operate")(move.move)
app.add_typer(group_checks_store(catalog.app), name="catalog", rich_help_panel="Operate")
app.add_typer(dead_letters.app, name="dead-letters", rich_help_panel="Operate")


def main() -> None:
    """Run the command line. An expected error is shown with no traceback."""
    # PyTorch's threads would spin while they wait, which is many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    log_to_stderr()
    try:
        app(prog_name="tagwell")
    except (TagwellError, OSError) as error:
        say("\n".join(map(printable, f"Error: {error}".split("\n"))))
        sys.exit(error.exit_status if isinstance(error, TagwellError) else 1)

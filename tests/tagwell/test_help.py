import logging

import pytest
import typer

from tagwell.cli.app import app
from tagwell.cli.terminal import log_to_stderr


def command_paths(command, path=()):
    yield path
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_paths(subcommand, (*path, name))


def test_no_help_shows_a_flag_as_taking_a_value(run):
    paths = list(command_paths(typer.main.get_command(app)))
    assert ("taxonomy", "accept") in paths
    for path in paths:
        shown = run(*path, "--help").stdout
        assert "--help" in shown
        assert "bool" not in shown.lower(), path


def test_an_option_still_shows_what_it_takes(run):
    assert "HOST:PORT" in run("status", "--help").stdout


@pytest.mark.parametrize("package", ["tagwell", "tagwell_models", "tagwell_streams"])
def test_the_information_that_each_package_logs_is_shown(package, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    # The levels are put back afterwards, with the loggers that hold them.
    monkeypatch.setattr(logging.root.manager, "loggerDict", {})
    log_to_stderr()
    logging.getLogger(f"{package}.module").info("Ready.")
    assert capsys.readouterr().err == "Ready.\n"

import json

import pytest
from typer.testing import CliRunner

from tagwell.cli.app import app
from tagwell_trainers.data import synonyms


@pytest.fixture
def run(home, tmp_path, monkeypatch):
    """Runs a command in this process. A list among its arguments becomes a file of JSON Lines."""
    monkeypatch.setenv("TAGWELL_HOME", str(home))
    monkeypatch.setattr(synonyms, "VOCABULARY", 100)

    def invoke(*arguments, status=0):
        for rows in (x for x in arguments if isinstance(x, list)):
            (tmp_path / "rows.jsonl").write_text("".join(json.dumps(x) + "\n" for x in rows))
        words = [str(tmp_path / "rows.jsonl" if isinstance(x, list) else x) for x in arguments]
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return done

    return invoke

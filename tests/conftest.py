import os
import shutil
from functools import partial

import pytest

from tests.browser import open_browser
from tests.seaweed import s3_behind_a_relay
from tests.stack import Broker, Stack, run_tagwell

# Tests run side by side, and PyTorch's threads must not spin while they wait for a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

MARKS_OF_FIXTURES = {"broker": "kafka", "browser": "browser", "served": "models", "needs": "slow"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark each test by the fixtures that it uses, before `-m` selects by the marks."""
    for item in items:
        for fixture in MARKS_OF_FIXTURES.keys() & item.fixturenames:
            item.add_marker(MARKS_OF_FIXTURES[fixture])


@pytest.fixture
def home(tmp_path):
    """The path of a home folder that does not exist yet."""
    return tmp_path / "home"


@pytest.fixture
def tagwell(home):
    """Runs the command in `home`, and fails the test if it does, unless `check=False`."""
    return partial(run_tagwell, home)


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose program is missing. In CI nothing may be skipped so."""

    def check(*programs):
        if missing := [program for program in programs if not shutil.which(program)]:
            reason = f"this test needs {' and '.join(missing)} on the PATH"
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def broker(needs, tmp_path_factory):
    needs("java", "mvn")
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture(scope="session")
def s3_server(needs, tmp_path_factory):
    needs("weed")
    with s3_behind_a_relay(tmp_path_factory.mktemp("s3") / "weed") as running:
        yield running


@pytest.fixture
def s3(s3_server, monkeypatch):
    """A real S3 server that can be cut off. `s3.url` is an empty prefix on it."""
    for name, value in s3_server.variables.items():
        monkeypatch.setenv(name, value)
    s3_server.url = s3_server.new_url()
    yield s3_server
    s3_server.disconnect_stores()


@pytest.fixture(scope="module")
def browser(needs):
    needs("chromium")
    with open_browser() as running:
        yield running


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A model server with the starter tasks and the real base models."""
    with Stack(tmp_path_factory.mktemp("served")) as stack:
        stack.server = stack.serve()
        stack.url = f"http://127.0.0.1:{stack.ports['model_server']}"
        yield stack


@pytest.fixture(scope="module", params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def runtime(request):
    """The broker, or None for the embedded runtime."""
    return request.getfixturevalue("broker") if request.param == "kafka" else None

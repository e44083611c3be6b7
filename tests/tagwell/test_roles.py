"""One role's failure, or a change of the settings, stops no other role."""

import urllib.request
from contextlib import suppress

import pytest
import yaml

from tests.receiver import STREAM, Receiver, registration
from tests.stack import Stack, wait_for

pytestmark = pytest.mark.models


def answers(port, path):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}{path}"):
        return True
    return False


def test_up_outlives_a_role_that_refuses_to_run_and_a_rebuilt_read_store(home):
    # The model server refuses this task, whose taxonomy is missing.
    tasks = {"desk": {"taxonomy": "absent.yaml"}}
    receiver = Receiver()
    destinations = [{"name": "crm", "streams": [STREAM], "webhook": receiver.url}]
    with receiver, Stack(home, tasks=tasks, destinations=destinations) as stack:
        up = stack.start("up")
        wait_for(lambda: "Started worker" in stack.logs(), what="the roles")
        stack.on_log(lambda log: log.append([registration("early")]))
        wait_for(lambda: receiver.ids == ["early"], what="an event from before the role was ready")
        wait_for(lambda: "`tagwell serve` can't run" in stack.logs(), what="the refusal")
        wait_for(lambda: answers(stack.ports["console"], "/api/accounts"), what="the console")
        stack.send("page-views", {"url": "https://a.example/", "visitor": "v"})
        stack.settle()
        assert "Is Tagwell already running?" in stack.run("up", check=False).stderr

        settings = yaml.safe_load(stack.home.settings_file.read_text())
        settings["audience"] = {"half_life_days": 7}
        stack.home.settings_file.write_text(yaml.safe_dump(settings))
        stack.run("accounts")
        wait_for(lambda: stack.logs().count("The console is at") == 2, what="the new settings")
        assert answers(stack.ports["console"], "/api/accounts")
        for role in ("console", "collector"):
            assert answers(stack.ports[role], "/healthz")
            assert answers(stack.ports[role], "/readyz")
        for role in ("worker", "scheduler", "collector", "console", "destinations"):
            assert stack.logs().count(f"Started {role} ") == 1
        up.terminate()
        assert up.wait(30) == 0

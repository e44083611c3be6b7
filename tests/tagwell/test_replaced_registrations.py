import json
from contextlib import closing

from tagwell.services.replaced_registrations import RegistrationOwners
from tagwell_streams.log import Output
from tagwell_streams.runtimes.embedded.database import Database
from tests.streams.pipeline import Pipeline

ADA = {"id": 1001, "email": "ada@acme.example"}
MAX = {"id": "1001", "Work Email": "max@globex.example"}


def test_send_warns_of_a_row_that_replaces_someone_elses_registration(tagwell):
    def send(row, *options):
        return tagwell("send", "registrations", "-", *options, input=json.dumps(row)).stderr

    assert "Warning" not in send(ADA) + send(MAX, "--id-source", "expo")
    warned = send(MAX)
    assert "registration 1001 had another e-mail address" in warned
    assert "--id-source" in warned


async def test_a_registration_is_known_after_its_input_has_expired(tmp_path):
    flow = Pipeline()
    await flow.register(**ADA)
    with closing(Database(tmp_path / "streams.db")) as log:
        for stream in ("people", "internal.contacts"):
            latest = flow.latest(stream).items()
            await log.append(
                [Output(stream, x.encode(), json.dumps(y).encode()) for x, y in latest]
            )
        owners = RegistrationOwners(log)
        rows = [ADA | {"email": "ADA@acme.example"}, {"id": 1001}, MAX]
        assert [await owners.replaces_another(row) for row in rows] == [False, False, True]

"""What `forget` leaves in the bytes of the workers' state folders."""

import secrets
import signal

from tests.stack import Stack, wait_for
from tests.streams import dying_worker


def holders(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def test_no_file_of_any_worker_holds_a_forgotten_person(broker, served, home):
    # Random, so that compression leaves them as they are.
    message, visitor, key, other = (secrets.token_urlsafe(18) for _ in range(4))
    ada = {"email": "ada@acme.example", "visitor": visitor, "message": message}
    forms = [ada | {"id": f"{n}{key}"} for n in range(12)]
    kafka = {"session_timeout_seconds": 6}
    with Stack(home, broker, model_server_url=served.url, kafka=kafka) as stack:
        # It dies with a journal open, which its successors then copy into their stores.
        dying_worker.set_trap(home, signal.SIGKILL, "before the outputs", "registrations")
        first = stack.start("worker", program=dying_worker.PROGRAM)
        stack.send("registrations", *forms, {"id": "bo", "message": other})
        assert first.wait(120) == -signal.SIGKILL
        stack.start("worker")
        stack.settle()
        # These take partitions away from it. One then stops, and leaves its folder behind.
        leaver, _ = stack.start("worker"), stack.start("worker")
        wait_for(lambda: len({x.parts[-5] for x in holders(home / "state", message)}) == 3)
        leaver.terminate()
        leaver.wait(60)
        assert holders(home / "state", visitor)

        stack.run("forget", "ada@acme.example")

        stack.stop()
        assert [holders(home / "state", text) for text in (message, visitor, key)] == [[], [], []]
        assert holders(home / "state", other)

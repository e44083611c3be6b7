"""What `forget` leaves in the bytes of the workers' state folders."""

import secrets
import signal
import subprocess

from tests.stack import Stack, wait_for
from tests.streams import dying_worker


def holders(folder, text):
    """The files that hold the text. A running worker may delete one meanwhile."""
    search = ["grep", "--recursive", "--files-with-matches", "--fixed-strings", "-e", text, folder]
    return subprocess.run(search, capture_output=True, text=True).stdout.splitlines()


def test_no_file_of_any_worker_holds_a_forgotten_person(broker, served, home):
    # Random, so that compression leaves them as they are.
    message, visitor, key, other = (secrets.token_urlsafe(18) for _ in range(4))
    ada = {"email": "ada@acme.example", "visitor": visitor, "message": message}
    # So many that every partition has some.
    forms = [ada | {"id": f"{n}{key}"} for n in range(60)]
    kafka = {"session_timeout_seconds": 6}
    with Stack(home, broker, model_server_url=served.url, kafka=kafka) as stack:
        # It dies with a journal open, which its successors then copy into their stores.
        dying_worker.set_trap(home, signal.SIGKILL, "before the outputs", "registrations")
        first = stack.start("worker", program=dying_worker.PROGRAM)
        stack.send("registrations", *forms, {"id": "bo", "message": other})
        stack.send("page-views", {"url": "https://news.example/unknown", "visitor": visitor})
        assert first.wait(120) == -signal.SIGKILL
        stack.start("worker")
        stack.settle()
        # These take partitions away from it. One then stops, and leaves its folder behind.
        leaver, _ = stack.start("worker"), stack.start("worker")
        wait_for(lambda: sum(bool(holders(x, message)) for x in home.glob("state/*/*/*")) == 3)
        leaver.terminate()
        leaver.wait(60)
        assert holders(home / "state", visitor)

        stack.run("forget", "ada@acme.example")

        stack.stop()
        assert [holders(home / "state", text) for text in (message, visitor, key)] == [[], [], []]
        assert holders(home / "state", other)

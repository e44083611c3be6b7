"""A real S3 server on loopback."""

import json
import socket
import subprocess
import threading
import uuid
from contextlib import contextmanager, suppress

from obstore.store import S3Store

from tagwell_core.store import locations
from tests.stack import free_port, listens, wait_for

BUCKET = "tagwell"


@contextmanager
def seaweed(folder):
    """Gives the environment variables with which a client reaches the server's one bucket."""
    folder.mkdir()
    keys = {"accessKey": "test-access-key", "secretKey": "test-secret-key"}
    identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{suffix}": free_port() for part in parts for suffix in ("", ".grpc")}
    options = {
        **ports,
        "ip": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        (folder / "weed.log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            wait_for(lambda: process.poll() is not None or listens(ports["s3.port"]), what="S3")
            assert process.poll() is None, (folder / "weed.log").read_text()
            shell = ["weed", "shell", f"-master=127.0.0.1:{ports['master.port']}"]
            shell[-1] += f".{ports['master.port.grpc']}"
            create = f"s3.bucket.create -name {BUCKET}\n"
            subprocess.run(shell, input=create, text=True, cwd=folder, check=True, timeout=120)
            yield {
                "AWS_ACCESS_KEY_ID": keys["accessKey"],
                "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
                "AWS_ALLOW_HTTP": "true",
            }
        finally:
            process.kill()


@contextmanager
def s3_behind_a_relay(folder):
    with seaweed(folder) as variables, socket.create_server(("127.0.0.1", 0)) as listener:
        yield Relay(listener, variables)
        listener.shutdown(socket.SHUT_RDWR)


class Relay:
    """Passes connections on to the S3 server, except in an outage."""

    def __init__(self, listener, variables):
        self._server = ("127.0.0.1", int(variables["AWS_ENDPOINT_URL"].rpartition(":")[2]))
        endpoint = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.variables = variables | {"AWS_ENDPOINT_URL": endpoint}
        self.is_down = False
        self.refused = 0
        self.unanswered_request = None
        """The next request that starts with these bytes reaches the server, but gets no answer."""
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def new_url(self):
        return f"s3://{BUCKET}/{uuid.uuid4().hex[:8]}"

    def objects(self, url):
        """Every object under the prefix, read without Tagwell."""
        client = S3Store.from_url(url)
        names = [found["path"] for found in client.list().collect()]
        return {name: lambda name=name: bytes(client.get(name).bytes()) for name in names}

    def disconnect_stores(self):
        """Stop the threads with which this process follows its stores."""
        while locations._opened:
            locations._opened.popitem()[1].close()

    @contextmanager
    def outage(self):
        self.is_down = True
        try:
            yield
        finally:
            self.is_down = False

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(self._server) as server:
            is_muted = threading.Event()
            answers = threading.Thread(target=self._copy, args=[server, client, is_muted])
            answers.daemon = True
            answers.start()
            with suppress(OSError):
                while (data := client.recv(2**20)) and not self.is_down:
                    if self.unanswered_request and data.startswith(self.unanswered_request):
                        self.unanswered_request = None
                        is_muted.set()
                    server.sendall(data)
            self.refused += self.is_down
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
            answers.join()

    def _copy(self, server, client, is_muted):
        with suppress(OSError):
            while (data := server.recv(2**20)) and not is_muted.is_set():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

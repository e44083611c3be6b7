"""A real S3 server on loopback."""

import json
import subprocess
from contextlib import contextmanager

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

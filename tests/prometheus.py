"""A real Prometheus on loopback, with the project's alert rules."""

import json
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager

import yaml

from tests.stack import ROOT, free_port, listens, wait_for

RULES = ROOT / "deploy/prometheus/alerts.yml"


@contextmanager
def prometheus(folder, scraped_port):
    """Gives a function that runs a query."""
    folder.mkdir()
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [
            {"job_name": "up", "static_configs": [{"targets": [f"127.0.0.1:{scraped_port}"]}]}
        ],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    port = free_port()
    options = [
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address=127.0.0.1:{port}",
        "--log.level=warn",
    ]

    def query(expression):
        url = f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(expression)}"
        with urllib.request.urlopen(url) as response:
            return json.load(response)["data"]["result"]

    with subprocess.Popen(["prometheus", *options]) as process:
        try:
            wait_for(lambda: listens(port), what="Prometheus")
            yield query
        finally:
            process.kill()

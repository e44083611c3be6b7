"""Times the model server's first start with an empty cache, and gives its memory afterwards.

The base models must be in Hugging Face's cache, so that no download is counted.
"""

import json
import tempfile
import time
import urllib.request
from pathlib import Path

import psutil

from tests.stack import Stack, listens, wait_for

TEXTS = {
    "topics": "Siemens baut in Bremen einen Windpark, sagte Anna Berg am Montag.",
    "entities": "Siemens baut in Bremen einen Windpark, sagte Anna Berg am Montag.",
    "job_title": "Referentin für Zollabwicklung",
    "seniority": "Referentin für Zollabwicklung",
    "intent": "Kann ich meinen Hund zur Messe mitbringen?",
    "attendee_type": "Tageskarte Dienstag",
    "sector": "Wir fertigen Zahnräder für Getriebe.",
}
"""They make every model load its multilingual parts too."""
OWN_LABELS = "name\nRoofing\nPlumbing\nJoinery\n"


def infer(port: int, name: str, text: str) -> None:
    texts = [text, "Anna Berg of Siemens opened the wind farm in Bremen on Monday."]
    inputs = [{"name": "text", "datatype": "BYTES", "shape": [2], "data": texts}]
    body = json.dumps({"inputs": inputs}).encode()
    urllib.request.urlopen(f"http://127.0.0.1:{port}/v2/models/{name}/infer", body).close()


def measure(folder: Path, cache: Path) -> dict[str, float]:
    with Stack(folder / "home") as stack:
        port = stack.ports["model_server"]
        started = time.monotonic()
        server = psutil.Process(stack.start("serve", TAGWELL_CACHE=str(cache)).pid)
        wait_for(lambda: listens(port), 1200, "the model server")
        seconds = time.monotonic() - started
        cpu_seconds = sum(server.cpu_times()[:4])
        for name, text in TEXTS.items():
            infer(port, name, text)
        status = Path(f"/proc/{server.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) // 1024
        megabytes = server.memory_info().rss // 2**20

        labels = folder / "trades.csv"
        labels.write_text(OWN_LABELS)
        stack.run("tasks", "add", "trade", "--taxonomy", labels, TAGWELL_CACHE=str(cache))
        infer(port, "trade", "Dachdeckermeister")
        with_own_task = server.memory_info().rss // 2**20
    return {
        "seconds": round(seconds),
        "cpu": round(cpu_seconds),
        "mb": megabytes,
        "peak_mb": peak,
        "mb_with_own_task": with_own_task,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(json.dumps(measure(Path(temporary), Path(temporary) / "cache")))

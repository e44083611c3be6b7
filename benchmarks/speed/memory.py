"""Memory with a million keys, time against the input's size, and a soak."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.datasets import Row, load
from benchmarks.speed import traffic
from benchmarks.speed.traffic import encoded, rate, running
from tests.stack import Stack

SMALL, LARGE = 90_000, 900_000
"""Each view leaves a key, and each fifth a visitor's too."""
SOAK_MINUTES = 30
BURST_SECONDS = 20


def megabytes(process: object) -> int:
    """Resident, with the processes that parse HTML."""
    own = psutil.Process(process.pid)
    return round(sum(x.memory_info().rss for x in (own, *own.children(recursive=True))) / 1e6)


def scale(data: Path) -> Iterator[Row]:
    made = traffic.views()
    with running(data) as stack:
        _warm(stack, data)
        for size in (SMALL, LARGE):
            outputs = [x for row in islice(made, size) for x in encoded("page-views", [row])]
            used = sum(psutil.Process(stack.worker.pid).cpu_times()[:2])
            speed = stack.on_log(partial(rate, stream="page-views", outputs=outputs))
            peak = (
                Path(f"/proc/{stack.worker.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            )
            yield {
                "views": size,
                "seconds": round(size / speed, 1),
                "cpu_seconds": round(sum(psutil.Process(stack.worker.pid).cpu_times()[:2]) - used),
                "worker_mb": megabytes(stack.worker),
                "worker_alone_peak_mb": round(int(peak) * 1024 / 1e6),
                "server_mb": megabytes(stack.server),
                "state_mb": _disk(stack.path / "state"),
                "kafka_mb": _disk(stack.broker.folder / "logs", "*.log"),
            }


def soak(data: Path) -> Iterator[Row]:
    """Bursts of new records on every stream. It gives the median of each five minutes."""
    made, readings = traffic.views(), []
    html, firms = cycle(load(data, "html/test")), cycle(load(data, "companies/train"))
    titles, asks = cycle(load(data, "titles/train")), cycle(load(data, "banking77/train"))
    with running(data) as stack:
        _warm(stack, data)
        began = time.monotonic()
        for n in range(SOAK_MINUTES * 60 // BURST_SECONDS):
            page, forms = next(html), zip(islice(titles, 20), asks, strict=False)
            rows = {
                "pages": [{"url": f"{page['url']}/{n}", "html": page["html"]}],
                "companies": [{**x, "id": f"{n}-{x['id']}"} for x in islice(firms, 4)],
                "registrations": [{"job_title": a["text"], "message": b["text"]} for a, b in forms],
                "page-views": list(islice(made, 2000)),
            }
            outputs = [x for stream, own in rows.items() for x in encoded(stream, own)]
            stack.on_log(lambda log, outputs=outputs: log.append(outputs))
            time.sleep(max(0, began + (n + 1) * BURST_SECONDS - time.monotonic()))
            readings.append((megabytes(stack.worker), megabytes(stack.server)))
        stack.settle()
    fifths = np.median(np.reshape(readings, (SOAK_MINUTES // 5, -1, 2)), axis=1).round()
    yield {"worker_mb": fifths[:, 0].tolist(), "server_mb": fifths[:, 1].tolist()}


def _warm(stack: Stack, data: Path) -> None:
    """Makes the viewed pages known, and starts the HTML parser."""
    [first, *_] = load(data, "html/test")
    pages = [*traffic.known_pages(data), {"url": first["url"], "html": first["html"]}]
    stack.on_log(partial(rate, stream="pages", outputs=encoded("pages", pages)))


def _disk(folder: Path, pattern: str = "*") -> int:
    return round(sum(x.stat().st_size for x in folder.rglob(pattern) if x.is_file()) / 1e6)

"""Saves a small home folder as this release stores it: `python -m tests.stored.make NAME`.

Run it before a release that changes a format, and never change an archive that is there.
"""

import asyncio
import json
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from tagwell.config.home import Home
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Output
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.worker import run_embedded
from tagwell_streams.runtimes.kafka import journal
from tagwell_streams.stages.pipeline import stages
from tagwell_streams.topics import HANDLED
from tests.stack import run_tagwell
from tests.streams.fakes import WordModels
from tests.trainers import tiny

COMPANY = {"id": "acme", "name": "Acme", "description": "Cards for Shopify and payments"}
INPUTS = [
    ("pages", {"url": "https://news.example/a", "text": "Stripe and payments"}),
    ("companies", COMPANY),
    ("registrations", {"id": "1", "visitor": "ada", "job_title": "Ninja", "company": "Acme"}),
    ("labels", {"task": "job_title", "text": "Ninja", "label": "a"}),
    ("page-views", {"url": "https://news.example/a", "visitor": "ada", "at": "2026-03-01"}),
    ("companies", {"name": "No id"}),
]
LEFT_OUT = (".lock", "-wal", "-shm", ".html", ".gitignore")


async def work(home, inputs):
    """Takes the inputs through the embedded runtime. Returns what the models were asked."""
    models, settings, path = WordModels(), home.settings, home.path / "streams.db"
    pipeline = stages(settings.tasks, settings.streams, settings.drift, settings.audience, models)
    intake = Intake(settings.tasks, settings.streams, models)
    with closing(Database(path)) as log:
        await log.append([Output(stream, None, json.dumps(row).encode()) for stream, row in inputs])
        worker = asyncio.create_task(run_embedded(path, intake, pipeline))
        async with asyncio.timeout(60):
            while any([(await log.backlog(x)).waiting for x in HANDLED]):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        worker.cancel()
        await asyncio.wait([worker])
    return models.asked


def fill(path, encoder):
    path.mkdir()
    (path / "tagwell.yaml").write_text(f"format: 1\nmodels:\n  encoder: {encoder}\n")
    rows = [json.dumps({"text": x.text, "label": x.labels[0]}) for x in tiny.examples(each=10)]
    run_tagwell(path, "train", "requests", "-", "--method", "fast", input="\n".join(rows))
    settings = (path / "tagwell.yaml").read_text()
    (path / "tagwell.yaml").write_text(settings.replace(f"encoder: {encoder}", "max_tokens: 512"))
    asyncio.run(work(Home.open(path), INPUTS))
    run_tagwell(path, "segments", "save", "acme", "account=Acme")
    run_tagwell(path, "refresh", "requests")
    entry = journal.new_entry(7, {b"key": b"1"}, [Output("profiles", b"ada", None)])
    (path / "journal.msgpack").write_bytes(msgspec.msgpack.encode(entry.opening))


def main(name):
    def kept(member):
        starter = "/taxonomies/" in member.name and "requests" not in member.name
        return None if starter or member.name.endswith(LEFT_OUT) else member

    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder, "home"), tiny.build("bert", Path(folder, "encoder")))
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "x:xz") as archive:
            archive.add(Path(folder, "home"), "home", filter=kept)


if __name__ == "__main__":
    main(sys.argv[1])

"""Runs each `sh` block of the docs as a reader would, with free ports in place of the usual."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import openpyxl
import pytest

from tests.stack import ROOT, Stack, environment, listens, wait_for
from tests.subjects import articles
from tests.tagwell.test_distil import sentences

pytestmark = pytest.mark.docs


PATHS = {
    path.stem: path
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
}
PAGES = {name: path.read_text() for name, path in PATHS.items()}
COMMAND = re.compile(r"^(?:.*<<'EOF'\n(?s:.*?)^EOF|[^\s#](?:.*\\\n)*.*)$", re.MULTILINE)
ON_DATA = (
    "collector models audiences projection entities training labelling discovery refresh operating"
    " files python"
)
NOT_RUN = ("docker ", "source ", "export TAGWELL_TOKEN")
RANKS = ["VP", "Intern,", "Head of", "Senior"]


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)
    return [command for block in blocks for command in COMMAND.findall(block)]


class Reader(ExitStack):
    """Runs a page's commands in an empty folder, with `tagwell up` in the background."""

    def __init__(self, folder, served, broker=None, **settings):
        super().__init__()
        self.folder = folder
        self.up = None
        self.output = ""
        self.stack = self.enter_context(Stack(folder / ".tagwell", **settings))
        shutil.copytree(served.path / "models", self.stack.path / "models", copy_function=os.link)
        ports = self.stack.ports
        self._ports = {
            8080: ports["console"],
            8081: ports["collector"],
            8082: ports["model_server"],
        }
        self._ports[9092] = broker and broker.port
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = environment("", PATH=path, TAGWELL_WRITE_KEY="a-key-for-the-docs")
        self.callback(self.stop)

    def follow(self, page):
        for command in commands(page):
            self.run(re.sub(r"(?<=127.0.0.1:)\d+", lambda x: str(self._ports[int(x[0])]), command))

    def run(self, command):
        if command.startswith(NOT_RUN):
            return
        if command.startswith(("make ", ".venv/bin/python")):
            return dry_run(command)
        words = shlex.split(command, comments=True)
        if words[0] == "export":
            self.env.update([words[1].split("=", 1)])
        elif words[:2] == ["tagwell", "up"]:
            self._start(words)
        else:
            if words[:2] == ["tagwell", "move"]:
                self.stop()
            elif self.up and "--follow" in command:
                self.stack.settle()
            bash = ["bash", "-eo", "pipefail", "-c", command.replace(" --follow", "")]
            if words[0] == "curl":
                bash[-1] = command.replace("curl", "curl --fail --noproxy '*'", 1)
            done = subprocess.run(
                bash, cwd=self.folder, env=self.env, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            self.output += done.stdout

    def _start(self, words):
        self.up = self.stack.start(*words[1:], TAGWELL_WRITE_KEY=self.env["TAGWELL_WRITE_KEY"])
        self.stack.kafka = words[3] if words[2:] else None
        for role in ("console", "collector", "model_server"):
            wait_for(lambda role=role: listens(self.stack.ports[role]), what=role)

    def stop(self):
        if self.up:
            self.up.terminate()
            assert self.up.wait(60) == 0
            self.up = None

    def write(self, name, rows):
        with (self.folder / name).open("w", newline="") as file:
            if name.endswith(".jsonl"):
                file.writelines(json.dumps(row) + "\n" for row in rows)
            else:
                table = csv.DictWriter(file, list(rows[0]))
                table.writeheader()
                table.writerows(rows)


def dry_run(command):
    """Check only the syntax of a command that installs, runs for long or needs outside data."""
    words = shlex.split(command, comments=True)
    words = [*words, "--dry-run"] if words[0] == "make" else [sys.executable, *words[1:3], "--help"]
    subprocess.run(words, cwd=ROOT, check=True, capture_output=True)


def test_no_page_with_commands_is_left_out():
    for page in {x for x in PAGES if commands(x)} - {
        "README",
        "tutorial",
        "backup",
        *ON_DATA.split(),
    }:
        for command in commands(page):
            assert command.startswith(("make ", ".venv/bin/python")), page
            dry_run(command)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = PATHS[page].parent / target if target else PATHS[page]
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert anchor in (
            "",
            *(re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings),
        )


def test_the_readme(broker, served, tmp_path):
    with Reader(tmp_path, served, broker, kafka={"prefix": "readme.", "partitions": 1}) as reader:
        reader.follow("README")
        assert reader.output.count('"entities":[{"id":"name:cocacola"') == 2
    header, *rows = openpyxl.load_workbook(tmp_path / "tagged.xlsx").active.values
    shown = ["job_title", "seniority", "country", "attendee_type", "account"]
    for row in rows:
        cells = [row[header.index(f"tagwell_{name}")] for name in shown]
        assert "|".join(f" {cell} " if cell else " " for cell in cells) in PAGES["README"]
    assert len(rows) == 2


def test_the_tutorial_and_a_backup_of_its_home(broker, needs, served, tmp_path):
    needs("kcat")
    with Reader(tmp_path, served, broker, kafka={"partitions": 1}) as reader:
        reader.follow("tutorial")
        assert "\n1\n" in reader.output
        [moved] = [x for x in reader.output.splitlines() if '"key":"4"' in x]
        assert '"decision":"corrected"' in moved
        reader.stop()
        unshare_files(reader.stack.path / "models")
        reader.follow("backup")

    with Stack(tmp_path / "restored", model_server_url=served.url) as restored:
        registries = [x.home.registry for x in (restored, reader.stack)]
        assert registries[0].live("job_title") == registries[1].live("job_title")
        registries[0].verify(registries[0].live("job_title"))
        restored.start("worker")
        restored.send("registrations", {"id": "2", "job_title": "Growth Ninja"})
        restored.settle()
        event = restored.events("registrations.enriched", "2")[-1]
        assert (event["rev"], event["inferred"]) == (3, False)
        assert event["tags"]["seniority"]["decision"] == "corrected"


def unshare_files(folder):
    """Replace links to the cache by copies. tar fails if another test links a file meanwhile."""
    linked = folder.rename(folder.with_name("linked"))
    subprocess.run(["cp", "-a", linked, folder], check=True)
    shutil.rmtree(linked)


def test_the_reference(served, tmp_path):
    settings = {"discovery": {"llm": {"model": None}}, "training": {"larger": None}}
    with Reader(tmp_path, served, **settings) as reader:
        write_files(reader)
        reader.run("tagwell taxonomy rename marketing 'All marketing' --task job_title")
        reader.run("tagwell up")
        send_visitors(reader.stack)
        for page in ON_DATA.split():
            reader.follow(page)
        assert '"probability"' in reader.output


def write_files(reader):
    text = "Stripe adds checks against card payment fraud at online shops."
    reader.write("pages.jsonl", [{"url": "https://news.example/b", "text": text}])
    reader.write("entities.jsonl", [{"id": "stripe", "name": "Stripe"}])
    reader.write("articles.csv", list(map(json.loads, sentences(300).splitlines())))
    reader.write("pages.csv", articles("solar", "football", "baking"))
    reader.write("other-pages.csv", articles("solar", each=3, skip=30))
    reader.write("messages.csv", [{"message": x["text"]} for x in articles("football", "baking")])
    areas = ["Europe", "Asia", "Retail", "Brands", "Growth"]
    jobs = {"Marketing": "marketing", "Procurement": "procurement"}
    rows = [{"text": f"{x} {y}, {z}", "label": jobs[y]} for x in RANKS for y in jobs for z in areas]
    reader.write("labelled.csv", rows[1:])
    reader.write("other.csv", rows[:1])
    shared = [["country=DE", "job_title=marketing"], ["country=PE", "job_title=procurement"]]
    social = [
        {"user": n, "items": [*shared[n % 2], ("Nintendo", "Sony")[n % 2]]} for n in range(60)
    ]
    reader.write("social.jsonl", [*social, {"user": "one more", "items": ["Sega"]}])
    reader.write("survey.csv", [{"user": n, "items": "|".join(shared[n % 2])} for n in range(60)])


def send_visitors(stack):
    url = "https://news.example/a"
    people = [("VP Marketing", "DE"), ("Procurement", "PE")]
    stack.send("pages", {"url": url, "text": "Card payments"})
    stack.send("labels", {"task": "topics", "key": url, "label": "payments"})
    stack.settle()
    for title, country in people:
        visitors = [f"{country}-{x}" for x in range(15)]
        stack.send("page-views", *({"url": url, "visitor": x} for x in visitors))
        stack.send(
            "registrations",
            *({"visitor": x, "job_title": title, "country": country} for x in visitors),
        )
    stack.settle()

"""Runs enrich, train and discover with the `tagwell` beside this Python, and checks each result."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

TAGWELL = Path(sys.executable).with_name("tagwell")
SUBJECTS = ("solar", "football", "baking")
articles = runpy.run_path(str(Path(__file__).parents[1] / "tests/subjects.py"))["articles"]


def tagwell(*arguments, rows):
    """Run a command on the rows, and return its first line of JSON."""
    print("tagwell", *arguments, flush=True)
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    output = subprocess.check_output([TAGWELL, *arguments, "rows.jsonl"])
    return json.loads(output.splitlines()[0])


# The test suite covers the second encoder, which would add minutes here.
Path(".tagwell").mkdir()
Path(".tagwell/tagwell.yaml").write_text("models: {multilingual_encoder: null}\n")

event = tagwell("enrich", "registrations", rows=[{"job_title": "VP Marketing", "country": "UK"}])
assert event["tags"]["job_title"]["labels"][0]["id"] == "marketing", event
assert event["tags"]["country"]["labels"][0]["id"] == "GB", event

page = {"url": "https://news.example/a", "html": "<p>Microsoft opened an office in Lisbon.</p>"}
event = tagwell("enrich", "pages", rows=[page])
assert "ORG" in {entity["type"] for entity in event["entities"]}, event

labelled = [
    {"text": row["text"], "label": subject} for subject in SUBJECTS for row in articles(subject)
]
summary = tagwell("train", "--method", "fast", "subject", rows=labelled)
assert summary["promoted"] and summary["scores"]["accuracy"] > 0.9, summary

summary = tagwell("discover", "--no-llm", "--out", "run", rows=articles(*SUBJECTS))
assert summary["topics"] >= 3, summary

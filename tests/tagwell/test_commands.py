"""The commands that need no services, as a user runs them."""

import json
import re
import subprocess
import sys
import zipfile

import pytest

from tests.stack import ROOT, environment, json_lines

pytestmark = pytest.mark.models


COMPANIES = (
    "id,name,description\n"
    "b,Bolt Pay,Card payment processing for shops that sell The Coca-Cola Company's drinks.\n"
    ",No Id,Something\n"
    "a,Aero Haul,Road freight and trucking.\n"
    "b,Bolt Pay,Card payment processing for shops that sell The Coca-Cola Company's drinks.\n"
)


def test_enrich_answers_each_row_in_order_and_infers_only_what_changed(tagwell):
    first = tagwell("enrich", "companies", "-", input=COMPANIES, check=False)
    second = tagwell(
        "enrich", "companies", "-", input=COMPANIES.replace("Road", "Rail"), check=False
    )

    def seen(done):
        return [(e["key"], e["rev"], e["inferred"]) for e in json_lines(done.stdout)]

    assert seen(first) == [("b", 1, True), ("a", 1, True), ("b", 1, False)]
    assert seen(second) == [("b", 1, False), ("a", 2, True), ("b", 1, False)]
    assert first.returncode == 1
    assert "line 3: missing field" in first.stderr


def test_enrich_says_when_it_prints_a_newer_row_in_place_of_the_one_given(tagwell):
    rows = ['{"id": 1, "country": "Peru"}', '{"id": 1, "country": "Chad", "at": "2020-03-01"}']
    done = tagwell("enrich", "registrations", "-", input="\n".join([rows[0], *rows]))
    assert done.stderr.count("'1' is printed as an earlier row had it") == 1


def test_enrich_links_a_forms_company_and_honours_labels(tagwell):
    tagwell("catalog", "import", "-", input="id,name,types\nko,The Coca-Cola Company,company\n")
    forms = "Job Title,Company,E-mail\n" + "Chief Vibes,Coca Cola Co.,ada@example.com\n" * 2
    first = tagwell("enrich", "registrations", "-", input=forms).stdout
    label = "task,text,label\njob_title,chief vibes,marketing\n"
    changed = json_lines(tagwell("enrich", "labels", "-", input=label).stdout)

    events = json_lines(first)
    assert [(e["id"], e["linked"]) for e in events[0]["entities"]] == [("ko", True)]
    assert "ada@" not in first
    assert sorted(event["key"] for event in changed) == sorted({event["key"] for event in events})
    assert {event["tags"]["job_title"]["decision"] for event in changed} == {"corrected"}


def test_enrich_joins_views_to_the_content_that_they_carry(tagwell):
    views = [{"url": "https://a.example/", "visitor": "v", "text": "Wind turbines at sea."}]
    views.append({"url": "https://b.example/", "visitor": "v"})
    done = tagwell("enrich", "page-views", "-", input="\n".join(map(json.dumps, views)))
    carried, unknown = json_lines(done.stdout)
    assert "topics" in carried["page"]["tags"]
    assert unknown["page"] is None


def test_predict_prints_a_line_for_every_row_of_a_task_added_in_the_settings(tagwell, home):
    home.mkdir()
    (home / "pets.csv").write_text("id,name,aliases\ndog,Dog,puppy\ncat,Cat,kitten\n")
    (home / "tagwell.yaml").write_text("tasks:\n  pet: {taxonomy: pets.csv}\n")
    rows = '{"text": "Kitten"}\n{"other": 1}\n{"text": "asdf"}\n'
    done = tagwell("predict", "pet", "-", input=rows, check=False)

    known, bad, junk = json_lines(done.stdout)
    assert (known["decision"], known["labels"][0]["id"]) == ("accepted", "cat")
    assert known["candidates"][0]["id"] == "cat"
    assert bad["decision"] == junk["decision"] == "abstained"
    assert done.returncode == 1
    assert "line 2" in done.stderr


def test_a_catalogue_import_adds_unless_it_is_told_to_replace(tagwell):
    def size(*options, row):
        done = tagwell("catalog", "import", "-", *options, input=f"id,name\n{row}\n")
        return int(re.search(r"has (\d+)", done.stderr)[1])

    assert [size(row="a,A"), size(row="b,B"), size(row="a,Aa")] == [1, 2, 2]
    assert size("--replace", row="c,C") == 1


def test_send_keeps_what_it_cannot_read_as_a_dead_letter(tagwell):
    huge = json.dumps({"id": "x", "name": "x" * 22_000_000})
    done = tagwell("send", "companies", "-", input=f'{{"id": 1\n{huge}\n', check=False)
    broken, cut = json_lines(tagwell("dead-letters", "list", "--json").stdout)

    assert done.returncode == 1
    assert (broken["truncated"], cut["truncated"]) == (False, True)
    assert "too large" in cut["cause"]
    replayed = tagwell("dead-letters", "replay").stderr
    assert "fix line 1 of its file" in replayed
    assert "Replayed 0 " in replayed


def test_send_finds_the_columns_that_the_settings_add_and_names_the_rest_once(tagwell, home):
    home.mkdir()
    (home / "tagwell.yaml").write_text(
        "streams: {registration_fields: [company_size]}\n"
        "tasks: {budget: {stream: registrations, template: '{budgetRange}', taxonomy: b.csv}}\n"
    )
    forms = "CompanySize,budgetRange,Shoe Size\n10,low,38\n20,high,44\n"
    done = tagwell("send", "registrations", "-", input=forms)

    first, _ = json_lines(tagwell("tail", "registrations").stdout)
    assert (first["company_size"], first["budgetRange"]) == ("10", "low")
    assert done.stderr.count("Not tagged or kept") == 1
    assert "kept: 'shoe_size'. " in done.stderr


def test_git_takes_the_settings_of_a_home_and_none_of_its_records(tagwell, home):
    tagwell("send", "registrations", "-", input='{"email": "ada@example.com"}')
    subprocess.run(["git", "init", "--quiet"], cwd=home, check=True)
    offered = subprocess.check_output(["git", "status", "--short"], cwd=home, text=True)
    assert "tagwell.yaml" in offered
    assert "streams.db" not in offered


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ("", ["tail", "nope"], "pages.enriched"),
        ("", ["send", "pages", "absent.csv"], "absent.csv"),
        ("", ["predict", "nope", "-"], "The tasks are topics"),
        ("", ["status", "--kafka", "nonsense"], "HOST:PORT"),
        ("", ["serve", "--host", "0.0.0.0"], "TAGWELL_TOKEN"),
        ("", ["worker", "--host", "0.0.0.0"], "TAGWELL_TOKEN"),
        ("host: 0.0.0.0", ["up"], "TAGWELL_TOKEN"),
        ("prots: {}", ["status"], "prots"),
        ("format: 2", ["status"], "upgrade Tagwell"),
        ("tasks: {../x: {taxonomy: x}}", ["status"], "can't name a task"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(tagwell, home, settings, arguments, message):
    home.mkdir()
    (home / "tagwell.yaml").write_text(settings)
    done = tagwell(*arguments, check=False, input="")
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_neither_help_nor_a_worker_loads_a_machine_learning_library():
    code = (
        "import sys, tagwell.cli.app, tagwell.config.home, tagwell.roles.lifecycle;"
        "import tagwell_streams.runtimes.kafka.worker, tagwell_streams.stages.pipeline;"
        "print({'torch', 'transformers', 'onnxruntime', 'spacy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_wheel_runs_outside_the_checkout(tmp_path, home):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert all(name.startswith("tagwell") for name in wheel.namelist())
        wheel.extractall(tmp_path / "site")

    code = "import tagwell.cli.app as cli, sys; print(cli.__file__, file=sys.stderr); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "enrich", "registrations", "-"],
        input='{"country": "Deutschland"}',
        cwd=tmp_path / "site",
        env=environment(home),
        capture_output=True,
        text=True,
    )
    assert str(tmp_path / "site") in done.stderr
    assert json.loads(done.stdout)["tags"]["country"]["labels"][0]["id"] == "DE"

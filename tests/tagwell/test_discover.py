"""`discover`, with the real sentence encoder, UMAP and HDBSCAN."""

import json
import shutil
import subprocess
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import product

import msgspec
import pytest
import yaml

from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_models.results import ScoredLabel, Tag
from tagwell_streams.events import PageEnriched
from tagwell_streams.log import Output
from tagwell_trainers.discovery.methods import ctm
from tests.stack import Stack, json_lines
from tests.subjects import articles

pytestmark = pytest.mark.models


THREE = ("solar", "football", "baking")
LABELS = """
- {id: energy, name: Energy}
- {id: pv, name: Solar power, parent: energy, description: Solar panels and photovoltaic farms.}
- {id: wind, name: Wind power, parent: energy, description: Wind turbines.}
"""


@pytest.fixture
def labels(home):
    """A taxonomy of the user's own, with no label for any subject."""
    path = Home.open(home).path / "taxonomies/topics.yaml"
    path.write_text("- {id: chess, name: Chess, description: Openings and grandmasters.}\n")
    return path


@pytest.fixture
def discover(run, labels, tmp_path):
    def invoke(rows, *options, out="out", **more):
        given = [] if rows is None else [rows]
        done = run("discover", *given, "--out", tmp_path / out, "--no-llm", *options, **more)
        found = json.loads((tmp_path / out / "topics.json").read_text())
        found["rows"] = json_lines((tmp_path / out / "assignments.jsonl").read_text())
        return found | {"said": done.stderr, "by_id": {x["id"]: x for x in found["topics"]}}

    return invoke


def subjects(found):
    """Each subject's topic, having checked that no topic mixes subjects."""
    seen = defaultdict(Counter)
    for row in found["rows"]:
        seen[row["id"].partition("-")[0]][row["topic"]] += 1
    topics = [topic for counts in seen.values() for topic in counts if topic]
    assert len(topics) == len(set(topics))
    return {subject: counts.most_common(1)[0][0] for subject, counts in seen.items()}


def predicted(run, text, task="topics"):
    return [x["id"] for x in json.loads(run("predict", task, [{"text": text}]).stdout)["labels"]]


def test_a_run_describes_each_subject_and_changes_no_taxonomy(discover, labels):
    before = labels.read_text()

    found = discover(articles(*THREE), "--topics", 3)

    solar = found["by_id"][subjects(found)["solar"]]
    assert (solar["documents"], found["outliers"]) == (30, 0)
    assert solar["keywords"][0] == "solar"
    assert {"solar", "photovoltaic"} <= set(solar["central_words"][:4])
    assert len(solar["examples"]) == 5
    assert set(found["scores"]) == {"coherence", "diversity", "silhouette", "perplexity"}
    assert labels.read_text() == before


def test_the_same_seed_gives_the_same_topics_in_any_order_of_rows(discover):
    rows = articles(*THREE)

    first, second = discover(rows), discover(rows[::-1], out="second")

    assert first["topics"] == second["topics"]
    assert first["rows"] == second["rows"][::-1]


@pytest.mark.parametrize("method", ["nmf", "ctm"])
def test_other_methods_find_the_subjects(method, discover, monkeypatch):
    monkeypatch.setattr(ctm, "STEPS", 500)

    found = discover(articles(*THREE), "--method", method, "--topics", 3)

    pairs = Counter((row["id"].partition("-")[0], row["topic"]) for row in found["rows"])
    commonest = pairs.most_common(3)
    assert len({topic for (_, topic), _ in commonest}) == 3
    assert sum(count for _, count in commonest) >= 75


def test_every_row_gets_a_line_and_only_real_text_a_topic(discover, tmp_path):
    rows = [*articles("solar", "football", each=10), {"id": 7, "text": ""}, {"text": "n/a"}]
    file = tmp_path / "in.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in [*rows, rows[0]]) + "{broken\n")

    found = discover(file, status=1)

    *good, empty, filler, repeat, broken = found["rows"]
    assert len(set(subjects({"rows": good}).values()) - {None}) == 2
    assert [(x["id"], x["topic"]) for x in (empty, filler, broken)] == [
        (7, None),
        (22, None),
        (24, None),
    ]
    assert repeat == good[0]
    assert "line 24" in found["said"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"text": "One text, over and over"}] * 50, [], "10 different texts, and found 1"),
        ([{"text": ""}] * 50, [], "empty or filler: 50"),
        ([{"body": "text"}], [], "Its columns are body"),
        (articles("solar"), ["--topics", 20], "too few for 20 topics"),
        (articles("solar"), ["--previous", "nowhere"], "Name the --out folder"),
        (articles("solar"), ["--method", "labels"], "needs an LLM"),
        (None, [], "pages.enriched has no records"),
    ],
)
def test_what_cannot_be_used_is_explained(rows, options, message, discover):
    with pytest.raises(TagwellError, match=message):
        discover(rows, *options)


TRANSLATED = {
    "solar": [
        ("Die Solaranlage", "Das Solardach", "Der Solarpark"),
        ("liefert Strom ins Netz", "senkt die Stromrechnung", "lädt die Batterie mit Sonnenstrom"),
    ],
    "football": [
        ("El delantero", "El portero de fútbol", "El capitán del equipo"),
        ("marcó un gol en el partido", "ganó la liga de fútbol", "falló un penalti en la copa"),
    ],
    "baking": [
        ("Le pain au levain", "Le gâteau au chocolat", "La pâte feuilletée"),
        ("cuit dans un four chaud", "demande de la farine et du beurre", "lève avec la levure"),
    ],
}


def translated():
    return [
        {"id": f"{subject}-x{i}", "text": " ".join(parts)}
        for subject, choices in TRANSLATED.items()
        for i, parts in enumerate(product(*choices))
    ]


def test_a_corpus_in_several_languages_is_grouped_by_subject(discover):
    found = discover(articles(*THREE) + translated(), "--topics", 3)

    topics = subjects(found)
    assert all(row["topic"] == topics[row["id"].partition("-")[0]] for row in found["rows"])
    assert "multilingual" in found["said"]


def test_with_no_multilingual_encoder_other_languages_are_pointed_out(discover, home):
    settings = yaml.safe_load(Home.open(home).settings_file.read_text())
    settings["models"] = {**settings.get("models", {}), "multilingual_encoder": None}
    Home.open(home).settings_file.write_text(yaml.safe_dump(settings))

    assert "Set models.multilingual_encoder" in discover(articles(*THREE) + translated())["said"]


def test_non_answers_make_no_topic_and_count_as_rows_with_none(discover):
    openings = ("", "Sorry, ", "Honestly, ", "Hmm, ")
    evasions = (
        "nothing springs to mind",
        "I have nothing further to say",
        "I really couldn't tell you",
        "no opinion either way",
        "not that I can think of",
        "he said so last year",
    )
    texts = [*map("".join, product(openings, evasions)), "n/a", "n/a", ""]
    non_answers = [{"id": f"none-{i}", "text": text} for i, text in enumerate(texts)]

    found = discover(articles(*THREE) + non_answers)

    assert len(found["topics"]) == 3
    assert [row["topic"] is None for row in found["rows"]] == [False] * 90 + [True] * len(texts)
    assert (found["documents"], found["outliers"]) == (90 + len(texts), len(texts))


def test_documents_beyond_the_sample_are_assigned_and_a_long_one_has_two_topics(discover, home):
    with Home.open(home).settings_file.open("a") as file:
        file.write("discovery: {sample: 60}\n")
    halves = (articles(x, each=30, skip=30) for x in ("solar", "baking"))
    both = {"id": "both", "text": " ".join(row["text"] for half in halves for row in half)}

    found = discover([*articles(*THREE), both], "--topics", 3)

    topics = subjects({"rows": found["rows"][:-1]})
    assert [x["topics"] for x in found["rows"][:-1]] == [
        [topics[x]] for x in THREE for _ in range(30)
    ]
    assert set(found["rows"][-1]["topics"]) == {topics["solar"], topics["baking"]}


def test_a_rerun_on_other_documents_keeps_ids_and_finds_what_is_new_or_fading(discover, tmp_path):
    before = subjects(discover(articles(*THREE), "--topics", 3))

    later = articles("solar", "football", "malware", skip=30)
    found = discover(later, "--previous", tmp_path / "out", out="second")

    after = subjects(found)
    assert (after["solar"], after["football"]) == (before["solar"], before["football"])
    assert found["by_id"][after["malware"]]["status"] == "new"
    assert found["by_id"][before["baking"]]["status"] == "fading"

    back = discover(articles(*THREE), "--previous", tmp_path / "second", out="third")
    assert subjects(back) == before


def test_a_topic_that_the_taxonomy_has_keeps_its_id(discover, labels):
    labels.write_text(LABELS)

    found = discover(articles(*THREE), "--topics", 3)

    assert subjects(found)["solar"] == "pv"
    assert (found["by_id"]["pv"]["status"], found["by_id"]["pv"]["parent"]) == ("kept", "energy")


def test_accepted_topics_are_served_beside_the_old_ones_and_are_the_next_runs_ids(
    discover, run, home, labels
):
    labels.write_text(LABELS)
    topics = subjects(discover(articles(*THREE, each=50), "--topics", 3))
    open_ones = json_lines(run("taxonomy", "proposals", "--json").stdout)
    assert {(x["topic"], x["records"]) for x in open_ones} == {(topics[x], 50) for x in THREE[1:]}

    run("taxonomy", "accept")

    assert predicted(run, "Our striker scored twice in the football match") == [topics["football"]]
    assert predicted(run, "Solar panels power the grid") == ["pv"]
    assert "wind" in Home.open(home).taxonomy("topics")
    assert "No proposal" in run("taxonomy").stderr

    run("taxonomy", "merge", topics["baking"], "--into", "wind")
    again = subjects(discover(articles(*THREE, skip=30), out="second"))
    assert again == topics | {"baking": "wind"}


def test_labels_from_a_file_do_not_make_the_model_forget_discovered_topics(discover, run):
    topics = subjects(discover(articles(*THREE), "--topics", 3))
    run("taxonomy", "accept", "--replace", "--method", "fast")
    rows = [{**row, "labels": [topics["solar"]]} for row in articles("solar", skip=30)]

    done = run("train", "topics", rows, "--method", "fast")

    assert "Kept 90 model-labelled examples" in done.stderr
    assert "chess" in run("taxonomy", "show").stdout.splitlines()[-1]
    assert "(retired)" in run("taxonomy", "show").stdout


def test_what_a_task_is_unsure_of_becomes_a_label_and_its_old_labels_stay(discover, run):
    known = articles(*THREE, "flights")
    run("train", "desk", [{**x, "label": x["id"].partition("-")[0]} for x in known])

    found = discover(known + articles("malware", each=50), "--task", "desk", "--abstained")

    proposed = {x["id"].partition("-")[0] for x in found["rows"] if x["topic"]}
    assert proposed == {"malware"}
    run("taxonomy", "accept", "--task", "desk")
    assert predicted(run, "The airline cancelled all flights", "desk") == ["flights"]
    unseen = articles("malware", each=10, skip=50)
    tags = json_lines(run("predict", "desk", unseen).stdout)
    assert all(tag["candidates"][0]["id"] in found["by_id"] for tag in tags)


def test_a_verticals_pages_come_from_the_stream_at_their_latest_revision(runtime, discover, home):
    def page(row, vertical, rev=1):
        tag = Tag("accepted", False, "topics@1", "t", (ScoredLabel("chess", "Chess", 1),))
        record = {"url": row["id"], "text": row["text"], "vertical": vertical}
        at = datetime(2026, 1, rev, tzinfo=UTC)
        event = PageEnriched("e", row["id"], rev, at, True, record, {"topics": tag}, ())
        return Output("pages.enriched", row["id"].encode(), msgspec.json.encode(event))

    rows = articles("solar", "football")
    outputs = [page({**rows[0], "text": "An old draft about cake"}, "News")]
    outputs += [page(row, "News", rev=2) for row in rows]
    outputs += [page(row, "food") for row in articles("baking")]
    outputs += [Output("pages.enriched", b"football-3", None)]
    with Stack(home, runtime) as stack:
        stack.on_log(lambda log: log.append(outputs))

        found = discover(None, "--vertical", "news", "--topics", 2)

    assert sorted(x["id"] for x in found["rows"]) == sorted(
        {x["id"] for x in rows} - {"football-3"}
    )
    assert found["by_id"][subjects(found)["solar"]]["documents"] == 30


def test_the_report_opens_in_a_browser_and_shows_users_text_as_text(discover, needs, tmp_path):
    needs("chromium")
    script = "<script>document.title = 'ran'</script>"
    rows = [
        {**row, "title": script * (i < 30), "date": f"2026-03-{1 + i % 28:02}"}
        for i, row in enumerate(articles(*THREE))
    ]
    discover(rows, "--topics", 3)

    browser = [shutil.which("chromium"), "--headless", "--no-sandbox", "--disable-gpu"]
    options = [f"--user-data-dir={tmp_path / 'profile'}", "--disable-background-networking"]
    url = (tmp_path / "out/report.html").as_uri()
    page = subprocess.check_output([*browser, *options, "--dump-dom", url], text=True)

    assert "<title>Topics for the task topics</title>" in page
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert (page.count("<circle"), page.count('class="time"')) == (90, 3)

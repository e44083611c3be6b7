"""The Python API, in this process and through a console."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import urllib3

import tagwell
from tagwell.api import client as client_module
from tagwell.api import session
from tagwell_streams.log import Output
from tests.stack import ROOT, Stack, environment, listens, wait_for
from tests.streams.fakes import WordModels

TOKEN = "sesame"


class KeptWordModels(WordModels):
    def __init__(self, home):
        super().__init__()

    def serves(self, home):
        return True

    def refresh(self, home):
        pass


@pytest.fixture
def word_models(monkeypatch, home):
    monkeypatch.setenv("TAGWELL_HOME", str(home))
    monkeypatch.setattr(session, "_KeptModels", KeptWordModels)
    monkeypatch.setattr(session.SESSION, "_models", None)


def test_importing_tagwell_loads_no_library():
    code = "import sys; old = set(sys.modules); import tagwell; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.partition(".")[0] for name in loaded}
    assert packages - sys.stdlib_module_names == {"tagwell", "tagwell_core"}


async def test_dicts_give_events_inside_a_running_loop(word_models):
    rows = [
        {"Lead ID": np.int64(7), "Title": "Head of sales", "Q1": "Peru", "at": pd.NaT},
        {"Title": ["no", "text"]},
        {"Title": "Chef", "Q1": float("nan"), "at": pd.Timestamp("2026-03-25 09:30")},
    ]
    first, bad, last = tagwell.enrich("registrations", rows, map={"id": "Lead ID", "country": "Q1"})

    assert first["record"] == {"id": "7", "job_title": "Head of sales", "country": "Peru"}
    assert first["tags"]["job_title"]["labels"][0]["id"] == "sales"
    assert bad["row"] == 2 and "wrong type" in bad["error"]
    assert last["record"] == {"job_title": "Chef", "at": "2026-03-25T09:30:00Z"}


def test_a_dataframe_gives_a_copy_with_the_columns_of_a_spreadsheet(word_models):
    given = {"Title": ["Chef", None, "Cook boom"], "Paid": [1.5, np.nan, 2], 3: pd.NA}
    frame = pd.DataFrame(given, index=["b", "a", "a"])
    before = frame.copy()

    out = tagwell.enrich("registrations", frame)

    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(out[list(frame.columns)], before, check_column_type=False)
    assert out["tagwell_job_title_id"].fillna("").tolist() == ["Chef", "", ""]
    assert out["tagwell_error"].notna().tolist() == [False, False, True]
    assert out["tagwell_country_confidence"].dtype == out["tagwell_job_title_confidence"].dtype
    assert list(tagwell.enrich("registrations", frame[:0]).columns) == list(out.columns)


def test_predict_answers_each_text_of_a_series(word_models):
    chef, other = tagwell.predict("job_title", pd.Series(["A chef", "x y"]))
    assert (chef["decision"], chef["labels"][0]["id"], chef["candidates"]) == (
        "accepted",
        "chef",
        [],
    )
    assert other["labels"][0]["id"] == "y"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tagwell.enrich("people", [{}]), "not one of these streams"),
        (lambda: tagwell.enrich("pages", "pages.csv"), "list of dicts"),
        (lambda: tagwell.enrich("pages", pd.DataFrame({"x": [1]})), "None of the columns 'x'"),
        (lambda: tagwell.predict("colour", ["red"]), "no task 'colour'"),
        (lambda: tagwell.predict("topics", pd.DataFrame({"x": [1]})), "one column"),
    ],
)
def test_a_mistake_raises_an_error_that_names_it(word_models, call, message):
    with pytest.raises(tagwell.TagwellError, match=message):
        call()


def test_the_real_models_stay_loaded_between_calls(served):
    germany, missing = tagwell.predict("country", ["Deutschland", None], home=served.path)
    loaded = session.SESSION._models
    [chad] = tagwell.predict("country", "Chad", home=served.path)

    assert [found["labels"][0]["id"] for found in (germany, chad)] == ["DE", "TD"]
    assert missing["reason"] == "empty"
    assert session.SESSION._models is loaded


@pytest.mark.slow
def test_a_script_with_no_main_guard_can_tag_html(home, tmp_path):
    page = {"url": "https://a.example/", "html": "<body><p>Wind turbines at sea.</p></body>"}
    (tmp_path / "script.py").write_text(
        "import tagwell, tagwell.api.session\n"
        "from tests.tagwell.test_python_api import KeptWordModels\n"
        "tagwell.api.session._KeptModels = KeptWordModels\n"
        f"print(tagwell.enrich('pages', {page!r})[0]['record']['text'], __file__)\n"
    )
    env = environment(home, PYTHONPATH=f"{ROOT}{os.pathsep}{os.environ.get('PYTHONPATH', '')}")
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], env=env, timeout=300)
    assert output.decode().strip() == f"Wind turbines at sea. {tmp_path / 'script.py'}"


@pytest.fixture(scope="module")
def stack(served, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("client"), model_server_url=served.url) as stack:
        stack.start("console", TAGWELL_TOKEN=TOKEN)
        wait_for(lambda: listens(stack.ports["console"]))
        stack.url = f"http://127.0.0.1:{stack.ports['console']}"
        yield stack


def post(stack, stream, body):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return urllib3.request("POST", f"{stack.url}/api/enrich/{stream}", body=data, headers=headers)


def test_a_draft_gets_its_topics_and_entities_and_nothing_is_stored(stack):
    text = "Microsoft said in London that a zygote of a plan will fight card payment fraud."
    draft = {"url": "https://cms.example/draft", "title": "Payments", "text": text}
    padded = json.dumps(draft).encode()[:-1].ljust(15 * 2**20) + b"}"

    [first] = post(stack, "pages", padded).json()
    [second] = post(stack, "pages", [draft | {"text": "Wind turbines at sea."}]).json()

    assert first["tags"]["topics"]["labels"] != second["tags"]["topics"]["labels"]
    assert "Microsoft" in [entity["name"] for entity in first["entities"]]
    assert first["rev"] == second["rev"] == 1
    files = [path for path in stack.path.rglob("*") if path.is_file()]
    assert not any(b"zygote" in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    ("stream", "body", "status", "cause"),
    [
        ("labels", {}, 404, "not one of pages"),
        ("pages", b"{", 400, "not valid JSON"),
        ("pages", [1], 400, "Row 1: wrong type"),
        ("pages", {"url": "https://a.example/"}, 400, "needs `html` or `text`"),
        ("pages", [{}] * 1001, 413, "at most 1,000"),
        ("pages", {"text": "a" * 2**24}, 413, "the limit is 16,777,216"),
        ("pages?map=text", {}, 400, "FIELD=COLUMN"),
    ],
    ids=["stream", "json", "no object", "no text", "rows", "size", "map"],
)
def test_a_bad_request_gets_its_cause(stack, stream, body, status, cause):
    response = post(stack, stream, body)
    assert (response.status, cause in response.json()["error"]) == (status, True)


def test_the_client_answers_as_the_functions_do_with_the_live_corrections(stack, monkeypatch):
    monkeypatch.setattr(client_module, "REQUEST_ROWS", 2)
    client = tagwell.Client(stack.url, TOKEN)
    frame = pd.DataFrame({"Where": ["Deutschland", None, "Peru"]})

    def countries():
        out = client.enrich("registrations", frame, map={"country": "Where"})
        return out["tagwell_country_id"].fillna("").tolist()

    def publish(value):
        output = Output("training-examples", b"1", value and json.dumps(value).encode())
        stack.on_log(lambda log: log.append([output]))

    assert countries() == ["DE", "", "PE"]
    example = {"id": "1", "at": "2026-03-25T09:30:00Z", "task": "country", "key": None}
    publish(example | {"text": "peru", "labels": ["US"]})
    assert countries() == ["DE", "", "US"]
    publish(None)
    assert countries() == ["DE", "", "PE"]

    events = client.enrich("registrations", [{"country": "Chad"}] * 2 + [{"country": 1}])
    assert [event.get("row") for event in events] == [None, None, 3]
    assert client.predict("country", ["Chad"])[0]["labels"][0]["id"] == "TD"
    with pytest.raises(tagwell.TagwellError, match="401"):
        tagwell.Client(stack.url, "wrong").predict("country", ["Chad"])

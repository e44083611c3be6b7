"""`tagwell train entities`, with the real teacher and encoder."""

import json
import random

import onnxruntime
import pytest

from tagwell.config.home import Home
from tagwell_models.interface import ENTITIES, RecognisedText
from tagwell_models.predictors import load_predictor
from tests.stack import json_lines, run_tagwell

pytestmark = pytest.mark.models


PEOPLE = [f"{x} {y}" for x in ["Anna", "Peter", "Maria", "David"] for y in ["Berg", "Lopez", "Kim"]]
FIRMS = ["Siemens", "Toyota", "Pfizer", "Barclays", "Airbus", "Nokia"]
PLACES = ["Berlin", "Toronto", "Osaka", "Lima", "Oslo", "Cairo"]
FRAMES = [
    "{0} has joined {1} and will move to {2} next year.",
    "Shares in {1} rose after {0} opened its plant in {2}.",
    "In {2}, prices fell again, said {0}, who works for {1}.",
]
NEW = "Laura Novak has joined Microsoft and will move to Madrid next year."


def sentences(count):
    rng = random.Random(0)
    draws = ([rng.choice(x) for x in (FRAMES, PEOPLE, FIRMS, PLACES)] for _ in range(count))
    return "\n".join(json.dumps({"text": frame.format(*names)}) for frame, *names in draws)


def live(home, name=ENTITIES):
    opened = Home.open(home)
    return load_predictor(opened.registry, opened.registry.live(name), opened.settings.models)


def names(model, text):
    return {(x.name, x.type) for x in model.predict([text])[0].entities}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    home = tmp_path_factory.mktemp("taught")
    [run] = json_lines(run_tagwell(home, "train", ENTITIES, "-", input=sentences(400)).stdout)
    assert (run["outcome"], run["model"]) == ("promoted", "entities@2")
    return home


def test_the_student_finds_names_that_it_never_read(taught):
    found = names(live(taught), NEW)
    assert found == {("Laura Novak", "PER"), ("Microsoft", "ORG"), ("Madrid", "LOC")}
    assert live(taught).predict(["", "\n", "…"]) == [
        live(taught).predict([x])[0] for x in ("", "\n", "…")
    ]


def test_it_shares_the_encoders_run_with_topics(taught, monkeypatch):
    run_tagwell(taught, "predict", "topics", "-", input='{"text": "Solar power"}')
    topics, student, inputs = live(taught, "topics"), live(taught), []
    run = onnxruntime.InferenceSession.run
    monkeypatch.setattr(
        onnxruntime.InferenceSession, "run", lambda *x: inputs.append(list(x[2])) or run(*x)
    )
    body = " ".join(f"{NEW} It is number {n}." for n in range(20))
    topics.predict([f"A title\n{body}"])
    assert len(inputs) > 2
    inputs.clear()
    student.predict([f"A title\n\n{body}"])
    assert inputs == [["spellings", "vectors"]]


def test_it_keeps_its_teachers_names_outlasts_a_catalogue_and_stays_rolled_back(taught):
    home = Home.open(taught)
    teacher = load_predictor(
        home.registry, home.registry.manifest(ENTITIES, 1), home.settings.models
    )
    [earlier], [own] = teacher.predict([NEW]), live(taught).predict([NEW])
    assert live(taught).predict([RecognisedText.of(NEW, earlier.recognition)]) == [earlier]
    assert teacher.predict([RecognisedText.of(NEW, own.recognition)]) == [earlier]

    run_tagwell(taught, "catalog", "import", "-", input='{"id": "ms", "name": "Microsoft"}')
    assert home.registry.live(ENTITIES).config.teacher == home.settings.models.ner
    assert "ms" in {x.id for x in live(taught).predict([NEW])[0].entities}

    run_tagwell(taught, "models", "promote", ENTITIES, 1)
    assert "rolled back" in run_tagwell(taught, "refresh", ENTITIES).stderr


def test_too_little_text_is_refused(tagwell):
    done = tagwell("train", ENTITIES, "-", input=sentences(20), check=False)
    assert (done.returncode, "Too little text" in done.stderr) == (3, True)
    assert "waits for 3,000" in tagwell("refresh", ENTITIES).stderr

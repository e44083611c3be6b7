"""`tagwell train entities`, with the real teacher and encoder."""

import json
import random
import shutil

import pytest
import torch

from tagwell.config.home import Home
from tagwell_models.backends.network import Network
from tagwell_models.entities import build
from tagwell_models.entities.tagger_training import export_tagger
from tagwell_models.export.base_models import export_base, link_files, read_spec
from tagwell_models.interface import ENTITIES, RecognisedText
from tagwell_models.model_config import EntityConfig
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings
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


def test_the_cascade_finds_names_that_it_never_read(taught):
    found = names(live(taught), NEW)
    assert found == {("Laura Novak", "PER"), ("Microsoft", "ORG"), ("Madrid", "LOC")}
    assert live(taught).predict(["", "\n", "…"]) == [
        live(taught).predict([x])[0] for x in ("", "\n", "…")
    ]


def test_the_teacher_reads_only_what_the_student_doubts(taught, monkeypatch):
    model = live(taught)
    run = Network.run
    read = []
    monkeypatch.setattr(Network, "run", lambda *x: read.append(len(x[1])) or run(*x))
    familiar = FRAMES[1].format("Anna Kim", "Nokia", "Lima")
    assert names(model, familiar) == {("Anna Kim", "PER"), ("Nokia", "ORG"), ("Lima", "LOC")}
    assert read == []
    unfamiliar = "Geologists at the University of Otago mapped Lake Wanaka."
    found = names(model, f"{familiar} {unfamiliar}")
    assert {("University of Otago", "ORG"), ("Lake Wanaka", "LOC"), ("Nokia", "ORG")} <= found
    assert read == [1]


def test_other_languages_are_read_by_a_model_that_learnt_from_the_same_texts(taught):
    registry = Home.open(taught).registry
    folders = [registry.folder(registry.manifest(ENTITIES, version)) for version in (1, 2)]
    before, after = (read_spec(folder / build.MULTILINGUAL) for folder in folders)
    assert before.identity != after.identity
    found = names(live(taught), "Die Ärztin Laura Novak zieht im nächsten Jahr nach Madrid.")
    assert found == {("Laura Novak", "PER"), ("Madrid", "LOC")}


class EveryWordIsAPlace(torch.nn.Module):
    def forward(self, spellings, vectors):
        return torch.tensor([0.0, 9.0]) + 0 * (spellings[..., :1] + vectors[..., :1])


def test_a_student_of_format_1_still_answers(tmp_path):
    settings = ModelSettings()
    folder = tmp_path / "student"
    link_files(export_base(settings.encoder, "encoder"), folder / "encoder")
    shutil.copy(export_base(settings.ner, "token_classifier") / "tokenizer.json", folder)
    (folder / "student.json").write_text('{"format": 1, "labels": ["O", "B-LOC"], "window": 128}')
    inputs = {"spellings": torch.zeros(1, 2, 3).long(), "vectors": torch.zeros(1, 2, 384)}
    (folder / "student.onnx").write_bytes(export_tagger(EveryWordIsAPlace(), inputs))

    registry = Registry(tmp_path / "models")
    config = EntityConfig(encoder=settings.encoder, window=128)
    student = build.DistilledStudent(folder, config, {})
    manifest = build.publish_entity_model(registry, ENTITIES, [], settings, student)
    assert names(load_predictor(registry, manifest, settings), "Monday") == {("Monday", "LOC")}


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
    assert "waits for 500" in tagwell("refresh", ENTITIES).stderr

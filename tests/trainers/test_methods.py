"""Each method, from examples to a version that the server's loader opens.

These run on a GPU where there is one.
"""

import msgspec
import numpy as np
import pytest
import torch
from rich.progress import Progress
from safetensors.torch import load_file, save_file

from tagwell_models.classifiers.trained import familiarity
from tagwell_models.classifiers.trained.ensemble import ENSEMBLE_FILE, load_scorer
from tagwell_models.classifiers.trained.torch_inputs import torch_device
from tagwell_models.predictors import load_predictor, open_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import Example
from tagwell_trainers.engine import loop
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.calibration import mean_reciprocal_rank
from tagwell_trainers.fit_components import fit_base_models
from tagwell_trainers.methods import encoder, lora, t5, tfidf_svm
from tagwell_trainers.pipeline import TrainingRequest, train
from tests.trainers import tiny

pytestmark = [pytest.mark.slow, pytest.mark.models]


UNSEEN = {
    "refund": "what about my refund in berlin today",
    "invoice": "i need our invoice for monday please",
    "parking": "where is the garage for our team",
    "food": "any news on my vegan meal for monday",
}


def trained(method, settings, folder, examples=None, multi_label=False, start=None):
    examples, registry = examples or tiny.examples(), Registry(folder / "models")
    task = Task("", multi_label=multi_label)
    request = TrainingRequest(
        "ask", task, tiny.TAXONOMY, examples, method, settings, ModelSettings(), start
    )
    gate_set = gate.gate_set(examples, folder / "gate.json", tiny.TAXONOMY, multi_label)
    outcome = train(request, registry, gate_set, folder / "work", Progress(disable=True))
    return outcome, load_predictor(registry, outcome.manifest, ModelSettings())


def with_adapters(job, quantised):
    lora.link_base(job, job.work, quantised=quantised)
    return lora.load_with_adapters(job, job.work, quantised=quantised)


def answered(prediction):
    return {label.id for label in prediction.tag.labels}


@pytest.mark.parametrize("method", ["encoder", "lora", "qlora", "t5"])
def test_a_method_learns_is_served_in_any_batch_and_continues(method, tiny_settings, tmp_path):
    outcome, predictor = trained(method, tiny_settings(), tmp_path)

    assert outcome.manifest.scores["accuracy"] >= 0.9
    texts = list(UNSEEN.values())
    together = predictor.predict([*texts, "lunch today " * 700, "", "</s> <pad>"])
    assert [found.candidates[0].id for found in together[:4]] == list(UNSEEN)
    assert together[:4] == [predictor.predict([text])[0] for text in texts]
    suffixes = {path.suffix for path in (tmp_path / "models/ask/1").rglob("*") if path.is_file()}
    assert suffixes <= {".json", ".safetensors", ".onnx"}

    # At such a rate a base model would learn nothing.
    crawl = {name: {"learning_rate": 1e-9, "base": "gone"} for name in ("encoder", "decoder", "t5")}
    later, _ = trained(method, tiny_settings(**crawl), tmp_path, start=outcome.manifest)
    assert later.manifest.config.continues == 1
    assert later.manifest.scores["accuracy"] >= 0.9


@pytest.mark.parametrize("method", ["encoder", "lora", "t5"])
def test_a_method_learns_several_labels(method, tiny_settings, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "MAX_EXPORT_PARAMETERS", 0)
    pairs = zip(tiny.requests("refund"), reversed(tiny.requests("food")), strict=True)
    both = [Example(f"{a} {b}", ("food", "refund")) for a, b in pairs]
    settings = tiny_settings(decoder={"epochs": 10})

    _, predictor = trained(method, settings, tmp_path, tiny.examples() + both, True)

    two, one = predictor.predict(
        ["i need the refund today what about a dinner today", UNSEEN["parking"]]
    )
    assert (answered(two), answered(one)) == ({"food", "refund"}, {"parking"})


@pytest.mark.parametrize("part", ["encoder", "contrastive", "lora", "qlora", "t5"])
def test_the_stored_model_is_calibrated_and_is_as_good_as_in_training(part, job, monkeypatch):
    monkeypatch.setattr(encoder, "MAX_EXPORT_PARAMETERS", 0)
    job = job()

    fitted = fit_base_models(job, [part], optional=())[part]

    scorer = load_scorer(job.work / part, fitted.kind, job.models)
    served = scorer.features(job.data.texts(job.held_out))
    ours, theirs = (torch.tensor(x[..., 0]).softmax(dim=1) for x in (served, fitted.features))
    targets = job.data.targets[job.held_out].toarray()
    best = max(point.score for point in fitted.curve)
    assert mean_reciprocal_rank(served[..., 0], targets) >= best - 0.03 > 0.8
    np.testing.assert_allclose(ours, theirs, atol=0.05)


def test_lora_adapts_every_linear_module_and_qlora_holds_them_in_4_bits(job):
    body = with_adapters(job(), quantised=True).body

    tuned = {name.split(".lora_")[0] for name, x in body.named_parameters() if x.requires_grad}
    kinds = {name.rpartition(".")[2].removesuffix("_proj") for name in tuned}
    assert kinds == {"q", "k", "v", "o", "gate", "up", "down"}
    assert {type(body.get_submodule(name).base_layer).__name__ for name in tuned} == {"Linear4bit"}


@pytest.mark.parametrize("unmasked", [True, False])
def test_only_an_unmasked_decoder_looks_ahead(unmasked, job):
    classifier = with_adapters(job(decoder={"unmasked": unmasked}), quantised=False)
    firsts = []
    classifier.body.register_forward_hook(lambda _, __, out: firsts.append(out[0][0, 1]))

    for text in ("my refund", "my lunch"):
        classifier.pooled_states([classifier.tokenize(text)])

    assert torch.equal(*firsts) != unmasked


@pytest.mark.parametrize("unmasked", [True, False])
def test_padding_is_neither_attended_to_nor_pooled(unmasked, job):
    classifier = with_adapters(job(decoder={"unmasked": unmasked}), quantised=False).float()
    short, long = classifier.tokenize("my refund"), classifier.tokenize("lunch today " * 20)

    alone, padded = classifier.pooled_states([short])[0], classifier.pooled_states([short, long])[0]

    torch.testing.assert_close(alone, padded, atol=1e-4, rtol=0)


def test_fields_are_joined_by_the_separator_token(job):
    classifier = with_adapters(job(), quantised=False)

    [window] = classifier.tokenize("my refund\n</s>\nlunch")

    tokens = classifier.tokenizer.convert_ids_to_tokens(window)
    assert tokens[:4] == ["<s>", "my", "refund", "</s>"]
    assert tokens.count("</s>") == 3


def test_t5_tunes_the_prompt_alone_and_then_the_model_with_it(job, monkeypatch):
    step, changed = loop.TrainingLoop._step, []

    def watched(self, *arguments):
        weights = self._module.prompt, self._module.model.shared.weight
        before = [weight.clone() for weight in weights]
        loss = step(self, *arguments)
        changed.append(tuple(not torch.equal(*x) for x in zip(weights, before, strict=True)))
        return loss

    monkeypatch.setattr(loop.TrainingLoop, "_step", watched)
    job = job(t5={"prompt_alone": 0.5, "epochs": 1})
    t5.fit(job, job.work)

    half = len(changed) // 2
    assert set(changed[:half]) == {(True, False)}
    assert set(changed[half + 1 :]) == {(True, True)}


@pytest.mark.parametrize(
    ("half", "prompt", "frozen"), [({"prompt_alone": 1}, 3, True), ({"prompt_tokens": 0}, 0, False)]
)
def test_each_half_of_t5_tuning_runs_alone(half, prompt, frozen, job):
    job = job(t5={**half, "epochs": 1})

    t5.fit(job, job.work)

    base, tuned = (load_file(f"{x}/model.safetensors") for x in (job.settings.t5.base, job.work))
    assert all(torch.equal(base[name], tuned[name]) for name in base) == frozen
    assert len(load_file(job.work / "prompt.safetensors")["prompt"]) == prompt


def test_t5_shares_all_its_confidence_among_the_labels_even_if_their_names_clash(job):
    clashing = [Label("food-2", "Food", "money"), Label("x", "食物"), Label("y", "停车")]
    examples = tiny.examples() + [Example(f"about {x.id}", (x.id,)) for x in clashing]
    job = job(examples, taxonomy=Taxonomy([*tiny.TAXONOMY, *clashing]), t5={"epochs": 1})
    t5.fit(job, job.work)
    settings = msgspec.structs.replace(job.models, device=torch_device(job.models).type)

    probabilities = np.exp(load_scorer(job.work, "seq2seq", settings).features(["berlin", "lunch"]))

    assert probabilities.shape == (2, 7, 1)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("multi_label", [False, True])
def test_svms_that_start_from_a_few_rows_end_the_same(job, tmp_path, monkeypatch, multi_label):
    monkeypatch.setattr(tfidf_svm, "TOLERANCE", 0.001)
    from_all = tfidf_svm.fit(job(multi_label=multi_label), tmp_path).features
    monkeypatch.setattr(tfidf_svm, "ACTIVE_SET_FROM", 0)
    monkeypatch.setattr(tfidf_svm, "INITIAL_NEGATIVES", 2)
    from_few = tfidf_svm.fit(job(multi_label=multi_label), tmp_path).features
    np.testing.assert_allclose(from_few, from_all, atol=0.03)


def test_the_stored_words_model_gives_each_label_its_own_features(job, tmp_path):
    job = job()
    tfidf_svm.fit(job, tmp_path)

    features = load_scorer(tmp_path, "words", job.models).features(["garage", "parking", "Food"])

    by_svm, by_centroid, by_name, by_description, by_family = np.moveaxis(features, -1, 0)
    parking, food = ([x.id for x in job.data.labels].index(y) for y in ("parking", "food"))
    assert by_svm[0].argmax() == by_centroid[0].argmax() == by_description[1].argmax() == parking
    assert by_name[2, food] == pytest.approx(1)
    assert by_family[0, parking] == by_family[0, food] > by_family[0].min()


def test_a_version_without_the_optional_weights_opens_and_keeps_its_caution(
    tiny_settings, tmp_path
):
    outcome, _ = trained("fast", tiny_settings(), tmp_path, tiny.examples(each=15))
    folder = tmp_path / "models/ask/1"

    def best():
        predictor = open_predictor(folder, outcome.manifest, ModelSettings())
        return predictor.predict([UNSEEN["food"]])[0].candidates[0]

    weights = folder / familiarity.FOLDER / familiarity.FILE
    tensors = {name: x.clone() for name, x in load_file(weights).items() if name != "confidence"}
    save_file(tensors, weights)
    with_share = best()
    ensemble = msgspec.json.decode((folder / ENSEMBLE_FILE).read_bytes())
    del ensemble["off_topic_share"], ensemble["rival_weight"]
    (folder / ENSEMBLE_FILE).write_bytes(msgspec.json.encode(ensemble))
    without_share = best()

    assert without_share.id == with_share.id == "food"
    assert 0.5 < without_share.confidence < with_share.confidence

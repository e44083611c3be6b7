import random
from collections import Counter

import pytest

from tagwell_models.encoders.loading import base_encoder
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data import augment, synonyms
from tagwell_trainers.data.examples import Example


def lookup(word):
    return ["rapid"] if word == "fast" else []


def test_all_four_operations_occur_and_leave_the_other_fields_alone():
    rng, words = random.Random(0), ["fast", "card", "payments", "online"]

    varied = [augment.vary("Acme\nfast card payments online", lookup, rng) for _ in range(60)]

    assert {text.split("\n")[0] for text in varied} == {"Acme"}
    bags = {tuple(sorted(text.split()[1:])) for text in varied}
    expected = words, ["rapid", *words], ["rapid", *words[1:]], words[1:]
    assert {tuple(sorted(x)) for x in expected} <= bags


def test_only_small_labels_are_filled_up():
    sizes = {"large": 30, "small": 6, "tiny": 1}
    examples = [Example(f"{x} {i}", (x,)) for x, size in sizes.items() for i in range(size)]

    copies = Counter(x.labels[0] for x in augment.sources(examples, 10))

    assert copies == {"small": 4, "tiny": augment.MAX_COPIES}


def test_a_copy_never_repeats_a_text_that_is_taken():
    original, gate_row = Example("fast payments", ("a",)), Example("Payments, fast", ("a",))

    copies = augment.copies([original] * 20, {original.key, gate_row.key}, lambda _: lookup, 0)

    texts = [copy.text for _, copy in copies]
    assert "rapid payments" in texts
    assert "payments fast" not in texts
    assert len(set(texts)) == len(texts)


@pytest.mark.models
def test_synonyms_come_from_the_encoder_but_never_from_another_label(monkeypatch):
    monkeypatch.setattr(synonyms, "VOCABULARY", 200)
    examples = [Example("doctor", ("a",)), Example("physician", ("a",)), Example("doctors", ("b",))]
    taxonomy, settings = Taxonomy([Label("a", "A"), Label("b", "B")]), ModelSettings()
    encoder = base_encoder(settings)

    thesaurus = synonyms.Thesaurus(examples, taxonomy, encoder)

    assert thesaurus.for_example(examples[0])("Doctor") == ["physician"]

import pytest
import spacy
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tagwell_core.errors import TagwellError
from tagwell_models.backends.network import Network
from tagwell_models.entities.catalog import CatalogEntry
from tagwell_models.entities.scripts import is_unspaced
from tagwell_models.interface import ENTITIES

pytestmark = pytest.mark.models


def mentions(model, text):
    [found] = model.predict([text])
    return {(text[a:b], entity.type) for entity in found.entities for a, b in entity.spans}


def test_people_organisations_and_places_are_found_whole(without_catalog):
    text = "Jean-Luc O'Neill left Rolls-Royce for Acme Widgets, Inc. in St. Louis."
    assert mentions(without_catalog, text) == {
        ("Jean-Luc O'Neill", "PER"),
        ("Rolls-Royce", "ORG"),
        ("Acme Widgets, Inc.", "ORG"),
        ("St. Louis", "LOC"),
    }


def test_an_unknown_name_is_shown_as_written(without_catalog):
    [found] = without_catalog.predict(["Coca Cola Co. raised prices, The Coca-Cola Company said."])
    [entity] = found.entities
    assert (entity.id, entity.name, entity.linked) == ("name:cocacola", "Coca Cola Co.", False)
    assert len(entity.spans) == 2


def test_offsets_count_the_code_points_of_the_text_as_given(without_catalog):
    text = "🎉👨‍👩‍👧  Jose\u0301\u00a0Marti\u0301nez\tmoved\u200b to Bogota\u0301 [SEP] 🎉"
    assert mentions(without_catalog, text) == {
        ("Jose\u0301\u00a0Marti\u0301nez", "PER"),
        ("Bogota\u0301", "LOC"),
    }


def test_no_span_crosses_a_line_break(without_catalog):
    found = mentions(without_catalog, "An interview with Angela\n\nMerkel lives in Berlin.")
    assert {"Angela", "Merkel"} <= {name for name, _ in found}


@pytest.mark.parametrize("case", [str.title, str.upper, str.lower])
def test_letter_case_neither_makes_nor_hides_names(without_catalog, case):
    advice = "How to choose the best payment provider for your small business"
    assert mentions(without_catalog, case(advice)) == set()
    news = "Microsoft opens another office in Germany as profits rise"
    assert mentions(without_catalog, case(news)) == {
        (case("Microsoft"), "ORG"),
        (case("Germany"), "LOC"),
    }


def test_a_sentence_longer_than_the_model_reads_is_windowed(without_catalog):
    text = "Then " + "we drove on for hours and slept in Berlin and then " * 70 + "we stopped."
    [found] = without_catalog.predict([text])
    [berlin] = found.entities
    assert len(berlin.spans) == 70


def test_text_counts_up_to_max_tokens(open_entity_model, without_catalog):
    text = "She lives in Berlin. " + "The weather was fine all day. " * 20 + "He lives in Madrid."
    assert mentions(without_catalog, text) == {("Berlin", "LOC"), ("Madrid", "LOC")}
    assert mentions(open_entity_model(ENTITIES, [], max_tokens=64), text) == {("Berlin", "LOC")}


def test_a_result_does_not_depend_on_the_batch(with_catalog):
    texts = [
        "Emmanuel Macron met Apple in Paris.",
        "",
        "Macron makes shirts.",
        "Apple Records won.",
    ]
    alone = [with_catalog.predict([text])[0] for text in texts]
    assert with_catalog.predict(texts[::-1]) == alone[::-1]


PIECES = "Paris|Apple|Tim Cook|3M|Co.|Inc|U.S.|WHO|the|of|S|'s|&|.com|, |. |(|)|-|+| | | |\n|\u0301"


@settings(max_examples=150, deadline=None, derandomize=True)
@example("一Paris")
@given(st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=2), max_size=25).map("".join))
def test_spans_are_whole_words_on_one_line_and_never_overlap(with_catalog, text):
    [found] = with_catalog.predict([text])
    assert len({entity.id for entity in found.entities}) == len(found.entities)
    reached = 0
    for start, end in sorted(span for entity in found.entities for span in entity.spans):
        assert reached <= start < end <= len(text)
        assert text[start:end].strip().splitlines() == [text[start:end]]
        for edge in (start, end):
            around = text[edge - 1 : edge + 1] if 0 < edge < len(text) else ""
            # Chinese or Thai puts no space between a name and the next word.
            assert is_unspaced(around) or not around.isalnum()
        reached = end


def test_a_spacy_pipeline_can_recognise_instead(open_entity_model, tmp_path):
    nlp = spacy.blank("en")
    labelled = {"zorp co": "ORG", "Ada": "PERSON", "Ulm": "GPE", "Friday": "DATE", "Zip": "GADGET"}
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"pattern": name, "label": label} for name, label in labelled.items()]
    )
    nlp.to_disk(tmp_path)
    model = open_entity_model(ENTITIES, [CatalogEntry("z", "Zorp Inc.")], ner=f"spacy:{tmp_path}")
    [found] = model.predict(["On Friday, Ada took a Zip from zorp co to Ulm and Berlin."])
    assert [(entity.id, entity.type) for entity in found.entities] == [
        ("name:ada", "PER"),
        ("name:zip", "MISC"),
        ("z", "ORG"),
        ("name:ulm", "LOC"),
    ]


def test_a_spacy_pipeline_that_cannot_serve_is_refused(open_entity_model, tmp_path):
    with pytest.raises(TagwellError, match="neither installed nor"):
        open_entity_model(ENTITIES, [], ner="spacy:xx_not_installed")
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(TagwellError, match="finds no entities"):
        open_entity_model(ENTITIES, [], ner=f"spacy:{tmp_path}")


def test_only_the_new_sentences_of_an_edited_page_are_run(without_catalog, monkeypatch):
    run = Network.run
    sentences = []
    monkeypatch.setattr(Network, "run", lambda *x: sentences.append(len(x[1])) or run(*x))
    page = "Ivo Brandt runs a mill in Graz.\nHe sells flour to Spar.\nIt is sold in {} too."
    mentions(without_catalog, page.format("Linz"))
    found = mentions(without_catalog, page.format("Salzburg"))
    assert sentences == [3, 1]
    assert {("Ivo Brandt", "PER"), ("Graz", "LOC"), ("Salzburg", "LOC")} <= found

import pytest

from tagwell_models.entities.build import ensure_entity_model
from tagwell_models.entities.catalog import Entry
from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings

CATALOG = [
    Entry("coca-cola", "The Coca-Cola Company", ("Coke",), ("company",), "Soft drinks maker"),
    Entry("cola-drink", "Coca-Cola", (), ("Product",), "A fizzy soft drink"),
    Entry("apple", "Apple Inc.", (), ("company",), "Makes the iPhone and Mac computers"),
    Entry("apple-records", "Apple Records", ("Apple",), ("ORG",), "The Beatles' record label"),
    Entry("paris-fr", "Paris", (), ("city",), "Capital of France"),
    Entry("paris-tx", "Paris", (), ("city",), "City in Texas, United States"),
    Entry("athens", "Athens", (), ("Geographic Entity", "Organization"), "Capital of Greece"),
    Entry("cambridge-ma", "Cambridge, Massachusetts", (), ("city",)),
    Entry("planet", "Mercury (planet)", (), ("planet",), "Smallest planet, closest to the Sun"),
    Entry("fintech", "Mercury", (), ("company",), "Fintech that offers banking for startups"),
    Entry("macron", "Emmanuel Macron", (), ("Person",)),
    Entry("smith-1", "John Smith", (), ("Person",)),
    Entry("smith-2", "John Smith", (), ("Person",)),
    Entry("taylor", "Liz Taylor", (), ("Person",)),
    Entry("senate", "United States Senate", (), ("Organization",)),
    Entry("england", "England", (), ("country",)),
    Entry("english", "English", (), ("language",)),
    Entry("goldman", "Goldman Sachs", (), ("bank",)),
    Entry("help", "Help", (), ("song",)),
    Entry("police", "police", (), ("Organization",)),
    Entry("target", "Target Corporation", (), ("ORG",)),
    Entry("next", "Next plc", (), ("ORG",)),
    Entry("best-buy", "Best Buy", (), ("ORG",)),
    Entry("shopify", "Shopify"),
    Entry("jnj", "Johnson & Johnson", (), ("ORG",)),
    Entry("wendys", "Wendy's", (), ("ORG",)),
    Entry("nestle", "Nestlé S.A.", (), ("ORG",)),
    Entry("cisco", "Cisco Systems, Inc.", (), ("ORG",)),
    Entry("gm", "General Motors", (), ("ORG",)),
    Entry("merck-us", "Merck & Co.", (), ("ORG",)),
    Entry("merck-de", "Merck KGaA", (), ("ORG",)),
    Entry("3m", "3M", (), ("ORG",)),
    Entry("jordan", "Jordan", (), ("country",)),
    Entry("usa", "United States of America", (), ("country",)),
    Entry("who", "World Health Organization", (), ("ORG",)),
    Entry("abc", "American Broadcasting Company", ("ABC",), ("ORG",)),
]


@pytest.fixture(scope="session")
def open_entity_model(tmp_path_factory):
    registry = Registry(tmp_path_factory.mktemp("entity-models"))

    def open_model(name, catalog, **options):
        settings = ModelSettings(**options)
        manifest = ensure_entity_model(registry, name, catalog, settings)
        return load_predictor(registry, manifest, settings)

    return open_model


@pytest.fixture(scope="session")
def with_catalog(open_entity_model):
    return open_entity_model(ENTITIES, CATALOG)


@pytest.fixture(scope="session")
def without_catalog(open_entity_model):
    return open_entity_model(ENTITIES, [])


@pytest.fixture(scope="session")
def company_names(open_entity_model):
    return open_entity_model(COMPANY_NAMES, CATALOG)

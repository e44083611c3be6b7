import pytest

from tagwell_models.entities.build import ensure_entity_model
from tagwell_models.entities.catalog import CatalogEntry
from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings

CATALOG = [
    CatalogEntry(
        "coca-cola", "The Coca-Cola Company", ("Coke",), ("company",), "Soft drinks maker"
    ),
    CatalogEntry("cola-drink", "Coca-Cola", (), ("Product",), "A fizzy soft drink"),
    CatalogEntry("apple", "Apple Inc.", (), ("company",), "Makes the iPhone and Mac computers"),
    CatalogEntry(
        "apple-records", "Apple Records", ("Apple",), ("ORG",), "The Beatles' record label"
    ),
    CatalogEntry("paris-fr", "Paris", (), ("city",), "Capital of France"),
    CatalogEntry("paris-tx", "Paris", (), ("city",), "City in Texas, United States"),
    CatalogEntry(
        "athens", "Athens", (), ("Geographic Entity", "Organization"), "Capital of Greece"
    ),
    CatalogEntry("cambridge-ma", "Cambridge, Massachusetts", (), ("city",)),
    CatalogEntry(
        "planet", "Mercury (planet)", (), ("planet",), "Smallest planet, closest to the Sun"
    ),
    CatalogEntry(
        "fintech", "Mercury", (), ("company",), "Fintech that offers banking for startups"
    ),
    CatalogEntry("macron", "Emmanuel Macron", (), ("Person",)),
    CatalogEntry("smith-1", "John Smith", (), ("Person",)),
    CatalogEntry("smith-2", "John Smith", (), ("Person",)),
    CatalogEntry("taylor", "Liz Taylor", (), ("Person",)),
    CatalogEntry("senate", "United States Senate", (), ("Organization",)),
    CatalogEntry("england", "England", (), ("country",)),
    CatalogEntry("english", "English", (), ("language",)),
    CatalogEntry("goldman", "Goldman Sachs", (), ("bank",)),
    CatalogEntry("help", "Help", (), ("song",)),
    CatalogEntry("police", "police", (), ("Organization",)),
    CatalogEntry("target", "Target Corporation", (), ("ORG",)),
    CatalogEntry("next", "Next plc", (), ("ORG",)),
    CatalogEntry("best-buy", "Best Buy", (), ("ORG",)),
    CatalogEntry("shopify", "Shopify"),
    CatalogEntry("jnj", "Johnson & Johnson", (), ("ORG",)),
    CatalogEntry("wendys", "Wendy's", (), ("ORG",)),
    CatalogEntry("nestle", "Nestlé S.A.", (), ("ORG",)),
    CatalogEntry("cisco", "Cisco Systems, Inc.", (), ("ORG",)),
    CatalogEntry("gm", "General Motors", (), ("ORG",)),
    CatalogEntry("merck-us", "Merck & Co.", (), ("ORG",)),
    CatalogEntry("merck-de", "Merck KGaA", (), ("ORG",)),
    CatalogEntry("3m", "3M", (), ("ORG",)),
    CatalogEntry("jordan", "Jordan", (), ("country",)),
    CatalogEntry("usa", "United States of America", (), ("country",)),
    CatalogEntry("who", "World Health Organization", (), ("ORG",)),
    CatalogEntry("abc", "American Broadcasting Company", ("ABC",), ("ORG",)),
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

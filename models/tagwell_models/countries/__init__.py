"""Countries as people write them in forms, matched to a taxonomy with no model."""

from tagwell_models.countries.iso import country_taxonomy
from tagwell_models.countries.matcher import CountryMatcher

__all__ = ["CountryMatcher", "country_taxonomy"]

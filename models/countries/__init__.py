"""Countries as people write them in forms, matched to a taxonomy with no model."""

from models.countries.iso import country_taxonomy
from models.countries.matcher import CountryMatcher

__all__ = ["CountryMatcher", "country_taxonomy"]

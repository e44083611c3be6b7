"""Non-negative matrix factorisation of TF-IDF weights."""

import warnings

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from tagwell_trainers.discovery.neighbours import OUTLIER, Groups
from tagwell_trainers.discovery.sample import DiscoveryContext, Sample


def cluster(sample: Sample, context: DiscoveryContext) -> Groups:
    """Factorise the TF-IDF matrix, and give each document its strongest factor."""
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(sample.terms.counts)
    model = NMF(min(sample.n_components, *weights.shape), random_state=context.settings.seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # A factor's scale is arbitrary until it is multiplied by its words'.
        shares = model.fit_transform(weights) * np.linalg.norm(model.components_, axis=1)
    return np.where(shares.any(axis=1), shares.argmax(axis=1), OUTLIER)

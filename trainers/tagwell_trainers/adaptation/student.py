"""Fits a table of token vectors whose mean over a passage is close to the encoder's vector."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from tagwell_models.arrays import Floats, Ints
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.encoders.static_student import TokenTable
from tagwell_models.encoders.text_encoder import Role, TextEncoder

RIDGE_PENALTY = 0.08
SOLVER_STEPS = 20


class StudentFitter:
    """Collects the encoder's vectors of passages and of their tokens."""

    def __init__(self, encoder: TextEncoder, role: Role) -> None:
        self._encoder = encoder
        self._role = role
        self._passages: list[TokenSequences] = []
        self._vectors: list[Floats] = []
        self._token_totals: dict[int, Floats] = {}

    def add(self, passages: TokenSequences) -> None:
        encoded = self._encoder.encode_tokens(passages, self._role, token_vectors=True)
        self._passages.append(passages)
        self._vectors.append(self._encoder.ops.to_host(encoded.vectors))
        token_ids, rows = np.unique(passages.ids, return_inverse=True)
        owners = sparse.csr_array((np.ones(len(rows), np.float32), (rows, np.arange(len(rows)))))
        totals = owners @ self._encoder.ops.to_host(encoded.token_vectors)
        for token_id, total in zip(token_ids.tolist(), totals, strict=True):
            self._token_totals[token_id] = self._token_totals.get(token_id, 0) + total

    def fit(self) -> TokenTable:
        """Start from each token's mean vector in context, and fit what that leaves unexplained."""
        passages = TokenSequences.concatenate(self._passages)
        targets = np.vstack(self._vectors)
        token_ids, columns, counts = np.unique(
            passages.ids, return_inverse=True, return_counts=True
        )
        bags = _bags(passages.lengths, columns)
        totals = np.stack([self._token_totals[token_id] for token_id in token_ids.tolist()])
        table = (totals / (counts[:, None] + 1)).astype(np.float32)
        guesses = bags @ table
        table *= (guesses * targets).sum() / (guesses * guesses).sum()
        # A rare token may move further, since it says more about its passage.
        idf = np.log((len(passages) + 1) / (bags > 0).sum(axis=0)).astype(np.float32)
        corrections = _ridge((bags * idf).tocsr(), targets - bags @ table)
        return TokenTable(token_ids, table + idf[:, None] * corrections)


def _bags(lengths: Ints, columns: Ints) -> sparse.csr_array:
    """Return each passage's share of each token."""
    rows = np.repeat(np.arange(len(lengths)), lengths)
    shape = (len(lengths), columns.max() + 1)
    return sparse.csr_array(((1 / lengths[rows]).astype(np.float32), (rows, columns)), shape)


def _ridge(inputs: sparse.csr_array, targets: Floats) -> Floats:
    """Solve the ridge regressions of all dimensions as one system, by conjugate gradients."""
    transposed = inputs.T.tocsr()
    right_side = transposed @ targets

    def multiply(flat: Floats) -> Floats:
        weights = flat.reshape(right_side.shape)
        product: Floats = transposed @ (inputs @ weights) + RIDGE_PENALTY * weights
        return product.ravel()

    system = LinearOperator((right_side.size,) * 2, multiply, dtype=np.float32)
    solution: Floats = cg(system, right_side.ravel(), maxiter=SOLVER_STEPS)[0]
    return solution.reshape(right_side.shape)

"""A contextualised topic model (Bianchi et al., 2021): ProdLDA that is fed by embeddings."""

import torch
from torch import nn

from tagwell_trainers.discovery.neighbours import Groups
from tagwell_trainers.discovery.sample import DiscoveryContext, Sample

HIDDEN_SIZE = 200
VOCABULARY_SIZE = 2000
STEPS = 2000
BATCH_SIZE = 128
LEARNING_RATE = 5e-3


class ProdLda(nn.Module):
    def __init__(self, dimensions: int, topics: int, terms: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Linear(dimensions, HIDDEN_SIZE),
            nn.Softplus(),
            nn.Dropout(0.2),
            nn.Linear(HIDDEN_SIZE, 2 * topics),
            # Without the two normalisations all the topics collapse into one.
            nn.BatchNorm1d(2 * topics, affine=False),
        )
        self.decoder = nn.Sequential(
            nn.Softmax(dim=1),
            nn.Dropout(0.2),
            nn.Linear(topics, terms, bias=False),
            nn.BatchNorm1d(terms, affine=False),
            nn.LogSoftmax(dim=1),
        )
        # The Laplace approximation of a flat Dirichlet prior.
        self.prior = torch.distributions.Normal(0, (1 - 1 / topics) ** 0.5)

    def loss(self, vectors: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        """Return the negative evidence lower bound, averaged over the documents."""
        mean, log_variance = self.encoder(vectors).chunk(2, dim=1)
        posterior = torch.distributions.Normal(mean, (log_variance / 2).exp())
        divergence = torch.distributions.kl_divergence(posterior, self.prior).sum()
        total: torch.Tensor = divergence - (counts * self.decoder(posterior.rsample())).sum()
        return total / len(vectors)


def cluster(sample: Sample, context: DiscoveryContext) -> Groups:
    """Train the topic model, and give each document its strongest topic."""
    torch.manual_seed(context.settings.seed)
    counts = sample.terms.counts
    counts = counts[:, (-counts.sign().sum(axis=0)).argsort(kind="stable")[:VOCABULARY_SIZE]]
    vectors = torch.tensor(sample.vectors) * sample.vectors.shape[1] ** 0.5
    model = ProdLda(vectors.shape[1], max(2, sample.n_components), counts.shape[1])
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, betas=(0.99, 0.99))
    for steps in context.track_chunks(range(STEPS), "ctm: training", size=50):
        for _ in steps:
            rows = torch.randint(len(vectors), [BATCH_SIZE])
            optimizer.zero_grad()
            loss = model.loss(vectors[rows], torch.tensor(counts[rows.numpy()].toarray()))
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
    with torch.no_grad():
        groups: Groups = model.eval().encoder(vectors).chunk(2, dim=1)[0].argmax(dim=1).numpy()
    return groups

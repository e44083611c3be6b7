"""Fine-tunes a sentence encoder contrastively, and fits a head on its embeddings.

Each text is drawn towards another text of its label, as in SetFit, and towards its label's name,
as in JobBERT. The batch's other texts and other labels' names are the negatives.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

from tagwell_models.arrays import l2_normalize
from tagwell_models.classifiers.trained.torch_encoder import TorchEncoder
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    load_pretrained,
    pool_windows,
    torch_device,
)
from tagwell_trainers.context import FittedModel, TrainingContext
from tagwell_trainers.engine.loop import ParameterGroup, TrainingLoop
from tagwell_trainers.methods.encoder import RESERVED_SECONDS, save_encoder
from tagwell_trainers.methods.frozen import fit_head

MAX_NAMES = 64
"""How many labels' names one step compares its texts with."""
TRAINING_TIME_SHARE = 0.7
"""The rest of the time left is for reading all rows with the tuned encoder."""


class ContrastiveEncoder(torch.nn.Module):
    """An encoder that scores a text by its cosine to each label's name."""

    def __init__(self, encoder: TorchEncoder, context: TrainingContext) -> None:
        super().__init__()
        data = context.data
        self.encoder = encoder
        self._names = [encoder.tokenize(label.name) for label in data.labels]
        self._name_vectors: torch.Tensor | None = None
        self._families = data.families
        self._texts = data.texts()
        self._targets = data.targets
        rows = data.rows_outside(context.held_out_folds)
        by_label = data.targets[rows].T.tocsr()
        self._rows_by_label = np.split(rows[by_label.indices], by_label.indptr[1:-1])
        self._ranking_loss = MultipleNegativesRankingLoss(None)  # type: ignore[arg-type]

    def tokenize(self, text: str) -> TokenWindows:
        return self.encoder.tokenize(text)

    def embed(self, inputs: Sequence[TokenWindows]) -> torch.Tensor:
        return l2_normalize(pool_windows(self.encoder(inputs), inputs, use_max=False))

    def forward(self, inputs: Sequence[TokenWindows]) -> torch.Tensor:
        if self._name_vectors is None:
            self._name_vectors = self.embed(self._names)
        return self.embed(inputs) @ self._name_vectors.T

    def loss(self, inputs: Sequence[TokenWindows], targets: torch.Tensor) -> torch.Tensor:
        """Return the summed loss of some texts. A text with no label has nothing to be near."""
        self._name_vectors = None
        # The loop seeds PyTorch for each step, so a resumed run draws the same pairs.
        rng = np.random.default_rng(int(torch.randint(2**31, ())))
        anchors = self.embed(inputs)
        has_label = targets.cpu().numpy() > 0
        labelled = np.flatnonzero(has_label.any(axis=1))
        if not len(labelled):
            return 0 * anchors.sum()
        anchors = anchors[labelled]
        has_label = has_label[labelled]
        labels = np.array([rng.choice(np.flatnonzero(row)) for row in has_label])

        partner_rows = [rng.choice(self._rows_by_label[label]) for label in labels]
        partners = self.embed([self.tokenize(self._texts[row]) for row in partner_rows])
        partner_has_label = self._targets[partner_rows].toarray() > 0
        own = np.arange(len(labels))
        text_loss = self._rank(anchors, partners, own, has_label @ partner_has_label.T)

        named = self._labels_to_name(labels, rng)
        names = self.embed([self._names[label] for label in named])
        name_loss = self._rank(
            torch.cat([anchors, partners]),
            names,
            np.tile(np.searchsorted(named, labels), 2),
            np.vstack([has_label, partner_has_label])[:, named],
        )
        return text_loss + name_loss / 2

    def _labels_to_name(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return these labels and some others, in order. Siblings, the hardest, are preferred."""
        priority = rng.random(len(self._names))
        priority += np.isin(self._families, self._families[labels])
        return np.union1d(labels, np.argsort(-priority)[:MAX_NAMES])

    def _rank(
        self,
        queries: torch.Tensor,
        candidates: torch.Tensor,
        positives: np.ndarray,
        shares_label: np.ndarray,
    ) -> torch.Tensor:
        """Sum each query's loss for its positive among the candidates with none of its labels."""
        losses = [
            self._ranking_loss.compute_loss_from_embeddings(
                [query[None], candidates[[positive, *np.flatnonzero(~shared)]]], torch.empty(0)
            )
            for query, positive, shared in zip(queries, positives, shares_label, strict=True)
        ]
        return torch.stack(losses).sum()


def fit(context: TrainingContext, folder: Path) -> FittedModel:
    """Fine-tune the encoder, and store it with an `EmbeddingHead` and its ONNX export."""
    settings = context.settings.contrastive
    base = context.previous_folder(folder) or settings.base or context.models.encoder
    body, tokenizer = load_pretrained(transformers.AutoModel, base, dtype=torch.float32)
    encoder = TorchEncoder(body, tokenizer, context.models.max_tokens)
    model = ContrastiveEncoder(encoder, context).to(torch_device(context.models))
    loop = TrainingLoop(context, "contrastive", model)
    loop.enable_gradient_checkpointing(body)
    curve = loop.fit(
        [ParameterGroup(list(body.parameters()), settings.learning_rate)],
        model.loss,
        epochs=settings.epochs,
        batch_size=settings.batch or loop.default_batch_size(),
        seconds=TRAINING_TIME_SHARE * context.seconds_left - RESERVED_SECONDS,
    )
    head = fit_head(context, folder, save_encoder(context, folder, encoder, loop), window=None)
    return FittedModel(head.kind, head.features, curve)

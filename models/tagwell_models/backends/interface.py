"""What a backend does, and how sequences reach one."""

from typing import Protocol

from tagwell_models.arrays import ArrayOps, Bools, DeviceArray, Ints
from tagwell_models.backends.sequences import TokenSequences


class Backend(Protocol):
    ops: ArrayOps

    def forward(self, input_ids: Ints, attention_mask: Bools) -> DeviceArray:
        """Run a batch that is padded on the right, and return `(batch, tokens, dimensions)`.

        The result may be overwritten by the next call.
        """


class Scheduler(Protocol):
    """Decides which sequences share a forward pass. Many threads may call it at once."""

    ops: ArrayOps
    batches: bool
    """Whether it gains from being given many sequences at a time."""

    def run(self, sequences: TokenSequences) -> DeviceArray:
        """Return a row for each token of each sequence, in order."""

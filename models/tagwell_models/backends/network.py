"""An exported model that is open for inference: its spec, its tokenizer and its backend."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from tokenizers import Encoding, Tokenizer

from tagwell_core.hashing import remembered_file_hash
from tagwell_models.arrays import DeviceArray, Ints
from tagwell_models.backends.interface import Scheduler
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.export.spec import TOKENIZER, NetworkSpec

_tokenizers: WeakValueDictionary[bytes, Tokenizer] = WeakValueDictionary()


class NetworkOutput(NamedTuple):
    rows: DeviceArray
    """A row for each token, special tokens and prompts included."""
    lengths: Ints
    """How many rows each sequence has."""
    content_starts: Ints
    """The row of each sequence's first token of text."""


class Network:
    def __init__(self, folder: Path, spec: NetworkSpec, scheduler: Scheduler) -> None:
        self.spec = spec
        self.tokenizer = read_tokenizer(folder / TOKENIZER)
        self.ops = scheduler.ops
        self.batches = scheduler.batches
        self._scheduler = scheduler

    @property
    def max_content_tokens(self) -> int:
        return self.spec.max_length - len(self.spec.prefix) - len(self.spec.suffix)

    def tokenize(self, text: str) -> Encoding:
        """Tokenize all of a text, with offsets in code points and no special tokens."""
        return self.tokenizer.encode(text, add_special_tokens=False)

    def run(self, sequences: TokenSequences, prompt: Sequence[int] = ()) -> NetworkOutput:
        """Add the special tokens and the prompt to one or more sequences, and run them."""
        prefix = (*self.spec.prefix, *prompt)
        wrapped = sequences.wrap(prefix, self.spec.suffix)
        rows = self._scheduler.run(wrapped)
        return NetworkOutput(rows, wrapped.lengths, wrapped.starts + len(prefix))


def read_tokenizer(path: Path) -> Tokenizer:
    """Open a tokenizer. Models that have the same one share it, since it can take 280 MB."""
    key = remembered_file_hash(path)
    tokenizer = _tokenizers.get(key)
    if tokenizer is None:
        tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A "[SEP]" in a user's text is text.
        tokenizer.encode_special_tokens = True
        _tokenizers[key] = tokenizer
    return tokenizer

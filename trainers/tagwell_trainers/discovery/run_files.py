"""The files of a run's folder. They are JSON and safetensors, so they open with any libraries."""

import gzip
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tagwell_core.atomic import atomic_path
from tagwell_core.errors import TagwellError, check_format
from tagwell_models.arrays import Floats
from tagwell_models.taxonomy.tree import Label
from tagwell_trainers.discovery.corpus import DocumentId

FORMAT = 1
TOPICS = "topics.json"
ASSIGNMENTS = "assignments.jsonl"
SAMPLE = "sample.jsonl.gz"
EMBEDDINGS = "embeddings.safetensors"
REPORT = "report.html"
T = TypeVar("T")
Status = Literal["new", "kept", "fading"]


class DiscoveredTopic(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    name: str
    description: str
    parent: str | None = None
    status: Status = "new"
    named_by: Literal["llm", "keywords", "earlier"]
    documents: int
    keywords: list[str] = []
    central_words: list[str] = []
    examples: list[str] = []
    coherence: float | None = None

    @property
    def label(self) -> Label:
        return Label(self.id, self.name, self.parent, self.description)


class Split(msgspec.Struct, frozen=True):
    topic: str
    parts: list[DiscoveredTopic]
    """The new topics. They become the topic's children, so its id keeps its meaning."""


class Merge(msgspec.Struct, frozen=True):
    topic: str
    into: str
    documents: int


class Branch(msgspec.Struct, frozen=True):
    """A branch of the topic tree: what Ward's merging put together."""

    name: str
    topics: list[str]
    labels: list[str]
    """The names of the task's own labels."""
    lda: list[str]
    """The top words of LDA topics."""


class DiscoveryRun(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    task: str
    method: str
    vertical: str | None
    abstained: bool
    documents: int
    """How many rows were read, less those that `vertical` or `abstained` left out."""
    outliers: int
    """How many of them have no topic."""
    scores: dict[str, float]
    topics: list[DiscoveredTopic]
    parents: list[Label]
    splits: list[Split]
    merges: list[Merge]
    tree: list[Branch]
    retired: list[str] = []
    """The topics that the task had retired before this run."""

    @property
    def topics_by_id(self) -> dict[str, DiscoveredTopic]:
        """Return the topics, and the parts of the proposed splits."""
        topics = (*self.topics, *(part for split in self.splits for part in split.parts))
        return {topic.id: topic for topic in topics}

    @property
    def labels(self) -> dict[str, Label]:
        """Return every label that the run defines, by its id."""
        topics = self.topics_by_id.values()
        return {label.id: label for label in (*self.parents, *(topic.label for topic in topics))}


class Assignment(msgspec.Struct, frozen=True):
    """The topics of one row of the input."""

    id: DocumentId
    topic: str | None
    topics: tuple[str, ...] = ()
    """All of the row's topics, the main one first."""
    digest: str | None = None
    """A digest of the text, by which a later run knows the document."""


class SampleMember(msgspec.Struct, frozen=True, omit_defaults=True):
    """A document of the sample."""

    text: str
    topics: tuple[str, ...]
    part: str | None = None
    """The id of the part that it goes to if its main topic is split."""


class SampleEmbeddings(NamedTuple):
    """The embeddings of the sample. With them, accepting a topic needs no pass over the texts."""

    encoder: str
    identity: str
    """The identity of the encoder's export."""
    vectors: Floats
    """A row for each of the first members. Those after them are carried from earlier runs."""


def write_run(
    folder: Path,
    run: DiscoveryRun,
    assignments: Iterable[Assignment],
    members: list[SampleMember],
    embeddings: SampleEmbeddings,
) -> None:
    """Write a run's files, replacing those of any earlier run in the folder."""
    encoder = msgspec.json.Encoder()
    files = {
        ASSIGNMENTS: encoder.encode_lines(list(assignments)),
        SAMPLE: gzip.compress(encoder.encode_lines(members), 1, mtime=0),
        EMBEDDINGS: save(
            {"vectors": embeddings.vectors.astype(np.float16)},
            metadata={"encoder": embeddings.encoder, "identity": embeddings.identity},
        ),
        TOPICS: msgspec.json.format(encoder.encode(run)),
    }
    # The folder may hold the previous run, which a full disk must leave whole.
    with ExitStack() as replacements:
        # They are replaced in reverse, so the topics' file comes last.
        for name, data in reversed(files.items()):
            replacements.enter_context(atomic_path(folder / name)).write_bytes(data)


def read_run(folder: Path) -> DiscoveryRun:
    try:
        stored = msgspec.json.decode((folder / TOPICS).read_bytes(), type=dict[str, object])
        check_format(stored.get("format"), FORMAT, str(folder / TOPICS))
        return msgspec.convert(stored, DiscoveryRun)
    except (OSError, msgspec.DecodeError) as error:
        raise _not_a_run(folder / TOPICS, error) from error


def read_members(folder: Path) -> list[SampleMember]:
    return _read_lines(folder / SAMPLE, SampleMember)


def read_assignments(folder: Path) -> list[Assignment]:
    return _read_lines(folder / ASSIGNMENTS, Assignment)


def read_embeddings(folder: Path) -> SampleEmbeddings | None:
    """Read the sample's embeddings. A run of the first release has none."""
    path = folder / EMBEDDINGS
    if not path.is_file():
        return None
    try:
        with safe_open(path, "numpy") as file:
            vectors = file.get_tensor("vectors").astype(np.float32)
            return SampleEmbeddings(**file.metadata(), vectors=vectors)
    except SafetensorError as error:
        raise _not_a_run(path, error) from error


def _read_lines(path: Path, kind: type[T]) -> list[T]:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return msgspec.json.Decoder(kind).decode_lines(data)
    except (OSError, EOFError, msgspec.DecodeError) as error:
        raise _not_a_run(path, error) from error


def _not_a_run(path: Path, error: Exception) -> TagwellError:
    cause = getattr(error, "strerror", None) or error
    return TagwellError(
        f"{path} can't be read: {cause}. Name the --out folder of a finished `tagwell discover`."
    )

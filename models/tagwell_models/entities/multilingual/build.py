"""Makes the multilingual NER model on first use, and caches it for every home of the user."""

import logging
import subprocess
import sys
from pathlib import Path

from tagwell_core.cache import cached
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.entities.multilingual.sentences import read_examples
from tagwell_models.export.base_models import export_base, source_key

log = logging.getLogger(__name__)

REVISION = 1
"""Raise it when the head or its training changes."""


def multilingual_key(encoder: str) -> str:
    """Return a key that changes when the model would."""
    sentences = ("\n".join(sentences) for sentences in read_examples().values())
    return digest(REVISION, source_key(encoder), *sentences)


def multilingual_model(encoder: str) -> Path:
    """Return the folder of the token classifier that is built on this encoder."""

    def build(into: Path) -> None:
        exported = export_base(encoder, "encoder")
        log.info("Fitting NER for other languages on %s (first use only)...", encoder)
        # In a process of its own, so that a model server never holds PyTorch.
        command = [sys.executable, "-m", f"{__package__}.head", str(exported), str(into)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )
        if done.returncode != 0:
            cause = done.stderr.strip()[-500:] or f"exit code {done.returncode}"
            raise TagwellError(
                f"Could not fit NER on {encoder!r}: {cause}\n"
                "Choose another models.multilingual_encoder, or set it to null."
            )

    return cached("ner", multilingual_key(encoder), build)

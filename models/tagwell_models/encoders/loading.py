"""Opens text encoders as the settings say."""

from pathlib import Path

from tagwell_models.backends.loading import open_network
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.export.base_models import export_base
from tagwell_models.settings import ModelSettings


def open_encoder(folder: Path, settings: ModelSettings) -> TextEncoder:
    """Open the exported encoder in a folder."""
    return TextEncoder(folder, open_network(folder, settings), settings.max_tokens)


def base_encoder(settings: ModelSettings) -> TextEncoder:
    """Open `models.encoder`, after exporting it if this is its first use."""
    return open_encoder(export_base(settings.encoder, "encoder"), settings)

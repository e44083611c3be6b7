"""The model server."""

from models.server.app import create_app

__all__ = ["create_app"]

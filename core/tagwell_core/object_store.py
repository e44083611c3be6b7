"""Opens a folder or an S3 prefix as an object store, which can create an object conditionally."""

from datetime import timedelta
from pathlib import Path

from obstore.store import LocalStore, S3Store

ObjectStore = LocalStore | S3Store


def open_store(location: str, base: Path) -> ObjectStore:
    """Open an `s3://` or `file://` URL, or a folder, which may be relative to `base`.

    S3's credentials, region and endpoint come from the usual `AWS_` environment variables.
    """
    if location.startswith("s3://"):
        # Callers retry, and can say meanwhile that the store is down.
        return S3Store.from_url(
            location, retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=30)}
        )
    if location.startswith("file://"):
        return LocalStore.from_url(location, mkdir=True)
    return LocalStore(base / Path(location).expanduser(), mkdir=True)

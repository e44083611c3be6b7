"""Reads taxonomies as their files are now, so that a merge counts before any sweep."""

import threading

from cachetools import LRUCache, cached

from tagwell.config.home import Home
from tagwell_models.taxonomy.tree import Taxonomy

MAX_CACHED_TAXONOMIES = 64


def _file_version(home: Home, task: str) -> tuple[object, ...]:
    path = home.taxonomy_file(home.task(task))
    stat = path.stat()
    return path, stat.st_ino, stat.st_size, stat.st_mtime_ns


@cached(LRUCache(MAX_CACHED_TAXONOMIES), key=_file_version, lock=threading.Lock())
def current_taxonomy(home: Home, task: str) -> Taxonomy:
    """Return a task's taxonomy. Its file is read only if it has changed."""
    return home.taxonomy(task)

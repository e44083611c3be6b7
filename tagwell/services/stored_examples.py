"""Takes forgotten people's texts out of the store, and so out of every machine's copies."""

from collections.abc import Collection, Iterable

from tagwell.config.home import Home
from tagwell_core.store.base import Store
from tagwell_trainers.data import example_store


def erase_texts(
    home: Home, task: str, texts: Collection[str], corrected: Collection[str]
) -> set[str]:
    """Do what `example_store.remove` does, and delete the task's reports, which quote examples.

    The caller holds the task's `training_lock`.
    """
    removed: set[str] = set()
    # A home that has moved still has the files that it had then.
    stores = {store.url: store for store in (home.store, home.with_store(None).store)}
    for store in stores.values():
        if store.keys(f"training/{task}"):
            with store.editing(f"training/{task}") as workspace:
                removed |= example_store.remove(workspace, texts, corrected)
                # Before the edit is committed, since a second attempt would find nothing to remove.
                if removed:
                    _delete_reports(stores.values(), task)
        store.purge(f"training/{task}/")
        store.purge(f"reports/{task}-")
    return removed


def _delete_reports(stores: Iterable[Store], task: str) -> None:
    for store in stores:
        for report in store.glob(f"reports/{task}-*.html"):
            store.delete(report)

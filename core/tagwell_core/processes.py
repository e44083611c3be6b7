"""Keeps a pool's processes from outliving the one that started them."""

import multiprocessing
import os
import signal
import threading


def exit_with_parent() -> None:
    """Call it first in a child. The parent alone then handles Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_wait_for_parent, daemon=True).start()


def _wait_for_parent() -> None:
    # A parent that is killed can't stop its pool, which would keep its memory and its GPU.
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)

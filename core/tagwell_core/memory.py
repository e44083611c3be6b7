"""Says how much memory there is, and gives what was freed back to the operating system."""

import ctypes
import gc
import os
from contextlib import suppress
from pathlib import Path

CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
"""Where versions 2 and 1 of Linux's control groups give a container's limit."""


def memory_limit() -> int:
    """Return the bytes that the machine has, or that its container may use if those are fewer."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in CGROUP_LIMITS:
        # The file says "max" if there is no limit.
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def release_memory() -> None:
    """Collect reference cycles, then trim the heap."""
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    """Return the heap's free pages, which glibc keeps while any block above them is in use."""
    malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    if malloc_trim:
        malloc_trim(0)

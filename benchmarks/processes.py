"""Runs a command that prints JSON Lines, and measures its time and memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Run:
    lines: list[Any]
    seconds: float
    cpu_seconds: float
    peak_gb: float
    """Of the largest process. The export runs in one of its own, beside the trainer."""
    line_times: list[float]
    """The CPU seconds that it had used at each line."""


def tagwell(home: Path, *arguments: object) -> Run:
    return measured([sys.executable, "-m", "tagwell", *arguments], TAGWELL_HOME=str(home))


def measured(arguments: list[object], **variables: str) -> Run:
    command = list(map(str, arguments))
    environment, began = {**os.environ, **variables}, time.monotonic()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        used = psutil.Process(process.pid).cpu_times
        timed = [(json.loads(line), sum(used()[:2])) for line in process.stdout or ()]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    lines, times = map(list, zip(*timed, strict=True))
    cpu = usage.ru_utime + usage.ru_stime
    return Run(lines, time.monotonic() - began, cpu, usage.ru_maxrss / 2**20, times)

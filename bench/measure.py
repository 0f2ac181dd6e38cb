"""Running a command, and printing a figure beside its goal."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

# `clbench launch N` makes so many calls for each of N.
CALLS_A_LAUNCH = 4.01


def measure(command: list[str], keeps_output: bool = True, wanted: int = 0) -> dict[str, float]:
    """The figures that a command prints, its time, and the peak memory of its processes."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        began = time.perf_counter()
        output = log if keeps_output else subprocess.DEVNULL
        child = subprocess.Popen(command, stdout=output, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        text = log.read()
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != wanted:
        sys.exit(f"{' '.join(command)} ended with {child.returncode}:\n{text}")
    printed = re.findall(r"^(\w+)=(\d+\.\d)$", text, re.MULTILINE)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    own = {"seconds": seconds, "cpu_seconds": cpu_seconds, "peak": usage.ru_maxrss * 1024.0}
    return {name: float(value) for name, value in printed} | own


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


@dataclass
class Goal:
    what: str
    value: float
    bound: float
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.bound if self.at_least else self.value <= self.bound

    @property
    def wanted(self) -> str:
        return f"{'at least' if self.at_least else 'at most'} {self.bound:g}"

    def report(self) -> None:
        row(self.what, rounded(self.value), self.wanted, "met" if self.is_met else "missed")

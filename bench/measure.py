"""Running a command, and printing a figure beside its goal."""

import os
import re
import subprocess
import sys
import tempfile
import time

# `clbench launch N` makes so many calls for each of N.
CALLS_A_LAUNCH = 4.01


def measure(command: list[str], keeps_output: bool = True) -> dict[str, float]:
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
    if child.returncode:
        sys.exit(f"{' '.join(command)} ended with {child.returncode}:\n{text}")
    printed = re.findall(r"^(\w+)=(\d+\.\d)$", text, re.MULTILINE)
    own = {"seconds": seconds, "peak": usage.ru_maxrss * 1024.0}
    return {name: float(value) for name, value in printed} | own


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def goal(what: str, value: float, unit: str, bound: float, at_least: bool = False) -> None:
    verdict = "met" if (value >= bound if at_least else value <= bound) else "missed"
    wanted = f"{'at least' if at_least else 'at most'} {bound:g}"
    print(f"| {what} | {rounded(value)} {unit} | {wanted} | {verdict} |", flush=True)

#!/usr/bin/python3
"""Times tests/workloads/clbench.c bare, recorded, replayed and on a dry mock.

The runs are interleaved, and each figure is the best of its rounds.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
CASES = {
    "args": 1_000_000,
    "launch": 100_000,
    "threads": 10_000,
    "transfer": 8,
    "same": 16,
    "compute": 300,
}

# By case, way of running and measure.
Figures = dict[tuple[str, str, str], float]


def measure(command: list[str]) -> dict[str, float]:
    began = time.perf_counter()
    ran = subprocess.run(command, check=True, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    printed = re.findall(r"^(\w+)=(\d+\.\d)$", ran.stdout + ran.stderr, re.MULTILINE)
    return {name: float(value) for name, value in printed} | {"seconds": seconds}


def wrappers(options: argparse.Namespace, case: str) -> dict[str, list[str]]:
    cltape = str(options.cltape)
    ways = {
        "bare": [],
        "record": [cltape, "record", "-o", f"{case}.cltape", "--"],
        "replay": [cltape, "replay", f"{case}.cltape", "--"],
    }
    if case == "args":
        ways["dry"] = [cltape, "mock", "--device", "pocl", "--dry", "--"]
    return ways


def run_all(options: argparse.Namespace) -> Figures:
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for number in range(options.rounds):
        print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
        for name, value in measure(["./floors"]).items():
            samples["floors", "bare", name].append(value)
        for case, count in CASES.items():
            for way, wrapper in wrappers(options, case).items():
                for name, value in measure([*wrapper, "./clbench", case, str(count)]).items():
                    samples[case, way, name].append(value)
            samples[case, "record", "bytes"].append(Path(f"{case}.cltape").stat().st_size)
    return {key: (max if "per_s" in key[2] else min)(all_) for key, all_ in samples.items()}


def report(best: Figures) -> None:
    def row(what: str, value: float, unit: str, goal: float, at_least: bool = False) -> None:
        verdict = "met" if (value >= goal if at_least else value <= goal) else "missed"
        bound = f"{'at least' if at_least else 'at most'} {goal:.3g}"
        print(f"| {what} | {float(f'{value:.3g}'):g} {unit} | {bound} | {verdict} |")

    def ns(case: str, way: str) -> float:
        return best[case, way, "ns_per_call"]

    def rate(case: str, way: str) -> float:
        return best[case, way, "mb_per_s"]

    write_ns, write_rate, memcpy_rate = (
        best["floors", "bare", name] for name in ("write_ns", "write_mb_per_s", "memcpy_mb_per_s")
    )
    print(f"One write(): {write_ns:.0f} ns. Large writes: {write_rate:.0f} MB/s.", end=" ")
    print(f"memcpy: {memcpy_rate:.0f} MB/s.\n\n| Case | Measured | Goal | |\n|---|---|---|---|")
    added = ns("args", "record") - ns("args", "bare")
    row(f"Recording `args`, which adds {added:.0f} ns", added / write_ns, "of a write()", 0.2)
    for case in ("launch", "threads"):
        row(f"Recording `{case}`", ns(case, "record") / ns(case, "bare"), "times bare", 1.25)
    bound = 1 / (1 / rate("transfer", "bare") + 1 / write_rate)
    row("Recording `transfer`", rate("transfer", "record") / bound, "of its bound", 0.8, True)
    row("Recording `same`", rate("same", "record") / rate("same", "bare"), "of bare", 0.7, True)
    row("Capture of `same`", best["same", "record", "bytes"] / 1e6, "MB", 52)
    calls = 4.01 * CASES["launch"]
    row("Capture of `launch`", best["launch", "record", "bytes"] / calls, "bytes a call", 8)
    row("Replay of `args`", ns("args", "replay"), "ns a call", 200)
    row("Replay of `launch`", ns("launch", "replay"), "ns a call", 200)
    row("Dry mock of `args`", ns("args", "dry"), "ns a call", 200)
    opening = best["args", "replay", "seconds"] - ns("args", "replay") * CASES["args"] / 1e9
    row("Opening `args`", CASES["args"] / opening / 1e6, "million calls a second", 3, True)
    speedup = best["compute", "bare", "seconds"] / best["compute", "replay", "seconds"]
    row("Replay of `compute`, whole process", speedup, "times faster", 100, True)
    row("Replay of `transfer`", rate("transfer", "replay") / memcpy_rate, "of memcpy", 0.5, True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cltape", type=os.path.abspath, help="default: a release build")
    options = parser.parse_args()
    if options.cltape is None:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=CHECKOUT, check=True)
        options.cltape = CHECKOUT / "target/release/cltape"
    os.environ.setdefault("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        for source in (CHECKOUT / "tests/workloads/clbench.c", CHECKOUT / "bench/floors.c"):
            command = ["cc", "-O2", "-pthread", str(source), "-o", source.stem, "-lOpenCL"]
            subprocess.run(command, check=True)
        report(run_all(options))


if __name__ == "__main__":
    main()

#!/usr/bin/python3
"""Times tests/workloads/clbench.c bare, recorded, replayed, on a dry mock and under its peers.

The runs are interleaved. Each goal is shown for the best of each figure's rounds, and the median.
With --baseline, another build runs in the same rounds, and its figures stand beside these.
The driver is pocl, unless OCL_ICD_VENDORS names another.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import scale
import shapes
from measure import CALLS_A_LAUNCH, Goal, heading, measure, rounded, row

CHECKOUT = Path(__file__).resolve().parent.parent
CASES = {
    "args": 1_000_000,
    "launch": 100_000,
    "threads": 10_000,
    "transfer": 8,
    "same": 16,
    "compute": 300,
}
# Oclgrind interprets kernels, and would take many minutes over the counts above.
OCLGRIND_CASES = {"args": 1_000_000, "launch": 1_000, "compute": 1}
WAYS = {
    "bare": "The driver alone",
    "record": "cltape, recording",
    "logging": "Intercept Layer, logging",
    "flushing": "Intercept Layer, crash-safe",
    "dumping": "Intercept Layer, dumping buffers",
    "replay": "cltape, replaying",
    "fallback": "cltape, replaying with `--fallback`",
    "dry": "cltape, dry mock",
    "oclgrind": "Oclgrind",
}
# The ways in which --baseline runs, and what their names then end in.
COMPARED_WAYS = ("record", "replay", "dry")
BASELINE = "-baseline"
# What the goals are ratios of, and its factor.
REFERENCES = {
    "One small `write()`, ns": (("floors", "bare", "write_ns"), 1),
    "Reading the clock, ns": (("floors", "bare", "clock_ns"), 1),
    "Large writes, MB/s": (("floors", "bare", "write_mb_per_s"), 1),
    "`memcpy`, MB/s": (("floors", "bare", "memcpy_mb_per_s"), 1),
    "`compute` bare, whole process, ms": (("compute", "bare", "seconds"), 1e3),
    "`compute` replayed, whole process, ms": (("compute", "replay", "seconds"), 1e3),
}

# By case, way of running and measure.
Figures = dict[tuple[str, str, str], float]


def wrappers(options: argparse.Namespace, case: str) -> dict[str, list[str]]:
    cltape = str(options.cltape)
    ways = {
        "bare": [],
        "record": [cltape, "record", "-o", f"{case}.cltape", "--"],
        "replay": [cltape, "replay", f"{case}.cltape", "--"],
    }
    if case in ("args", "launch", "transfer"):
        ways["fallback"] = [cltape, "replay", f"{case}.cltape", "--fallback", "--"]
    if case in ("args", "launch"):
        ways["dry"] = [cltape, "mock", "--device", "pocl", "--dry", "--"]
    if options.baseline:
        # An old build may lack --fallback. Each build replays its own capture.
        for way in [way for way in COMPARED_WAYS if way in ways]:
            words = [word.replace(".cltape", f"{BASELINE}.cltape") for word in ways[way][1:]]
            ways[way + BASELINE] = [options.baseline, *words]
    if options.oclgrind and case in OCLGRIND_CASES:
        ways["oclgrind"] = [options.oclgrind]
    # The Layer writes nothing to a relative path.
    folder = f"CLI_DumpDir={Path.cwd()}/peer"
    layer = ["env", f"LD_LIBRARY_PATH={options.intercept}", folder, "CLI_LogToFile=1"]
    if options.intercept and case in ("args", "launch", "threads"):
        ways["logging"] = [*layer, "CLI_CallLogging=1"]
        ways["flushing"] = [*layer, "CLI_CallLogging=1", "CLI_FlushFiles=1"]
    elif options.intercept and case in ("transfer", "same"):
        dumps = [f"CLI_DumpBuffers{when}Enqueue=1" for when in ("Before", "After")]
        ways["dumping"] = [*layer, *dumps]
    return ways


def warm_pages() -> None:
    """A virtual machine gives idle pages back to its host, and a write to those is four times as
    slow. Without this, a run's speed would depend on what the run before it had freed."""
    with tempfile.TemporaryFile(dir=".") as file:
        file.writelines([bytes(16 << 20)] * 48)


def run(case: str, way: str, wrapper: list[str]) -> dict[str, float]:
    count = (OCLGRIND_CASES if way == "oclgrind" else CASES)[case]
    warm_pages()
    figures = measure([*wrapper, "./clbench", case, str(count)])
    if way.startswith("record"):
        figures["bytes"] = Path(wrapper[wrapper.index("-o") + 1]).stat().st_size
    elif way in ("logging", "flushing", "dumping"):
        if not Path("peer").exists():
            sys.exit("the Intercept Layer wrote nothing; --intercept names its libOpenCL.so's folder")
        files = [path for path in Path("peer").rglob("*") if path.is_file()]
        figures["bytes"] = sum(path.stat().st_size for path in files)
        shutil.rmtree("peer")
    return figures


def run_all(options: argparse.Namespace) -> tuple[Figures, Figures]:
    """The best of each figure, and its median."""
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for number in range(options.rounds):
        print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
        warm_pages()
        for name, value in measure(["./floors"]).items():
            samples["floors", "bare", name].append(value)
        for case in CASES:
            ways = list(wrappers(options, case).items())
            # A run may slow the next one, so the builds take turns to go first.
            if number % 2:
                ways.sort(key=lambda it: it[0] != "bare" and not it[0].endswith(BASELINE))
            for way, wrapper in ways:
                for name, value in run(case, way, wrapper).items():
                    samples[case, way, name].append(value)
    best = {key: (max if "per_s" in key[2] else min)(all_) for key, all_ in samples.items()}
    return best, {key: statistics.median(all_) for key, all_ in samples.items()}


def goals(figures: Figures) -> Iterator[Goal]:
    def ns(case: str, way: str) -> float:
        return figures[case, way, "ns_per_call"]

    def rate(case: str, way: str) -> float:
        return figures[case, way, "mb_per_s"]

    def floor(name: str) -> float:
        return figures["floors", "bare", name]

    added = ns("args", "record") - ns("args", "bare")
    yield Goal("Recording `args`, ns added", added, 130)
    yield Goal("Recording `args`, share of a `write()` added", added / floor("write_ns"), 0.2)
    for case in ("launch", "threads"):
        yield Goal(f"Recording `{case}`, times bare", ns(case, "record") / ns(case, "bare"), 1.25)
    bound = 1 / (1 / rate("transfer", "bare") + 1 / floor("write_mb_per_s"))
    share = rate("transfer", "record") / bound
    yield Goal("Recording `transfer`, share of the bound of driver and `write()`", share, 0.8, True)
    if ("transfer", "dumping", "mb_per_s") in figures:
        lead = rate("transfer", "record") / rate("transfer", "dumping")
        yield Goal("Recording `transfer`, times as fast as the Intercept Layer", lead, 1, True)
    share = rate("same", "record") / rate("same", "bare")
    yield Goal("Recording `same`, share of bare", share, 0.7, True)
    yield Goal("Capture of `same`, MB", figures["same", "record", "bytes"] / 1e6, 52)
    calls = {"args": CASES["args"], "launch": CALLS_A_LAUNCH * CASES["launch"]}
    size = figures["launch", "record", "bytes"] / calls["launch"]
    yield Goal("Capture of `launch`, bytes a call", size, 8)
    for case, count in calls.items():
        yield Goal(f"Replay of `{case}`, ns a call", ns(case, "replay"), 200)
        yield Goal(f"Dry mock of `{case}`, ns a call", ns(case, "dry"), 200)
        opening = figures[case, "replay", "seconds"] - ns(case, "replay") * count / 1e9
        yield Goal(f"Opening `{case}`, million calls a second", count / opening / 1e6, 3, True)
    lead = figures["compute", "bare", "seconds"] / figures["compute", "replay", "seconds"]
    yield Goal("Replay of `compute`, whole process, times as fast as bare", lead, 100, True)
    share = rate("transfer", "replay") / floor("memcpy_mb_per_s")
    yield Goal("Replay of `transfer`, share of `memcpy`", share, 0.5, True)
    for case in ("args", "launch", "transfer"):
        times = figures[case, "fallback", "seconds"] / figures[case, "replay", "seconds"]
        yield Goal(f"`--fallback` of `{case}`, whole process, times a replay", times, 2)


def report_goals(best: Figures, median: Figures) -> None:
    heading("", "Best", "Median")
    for label, (key, unit) in REFERENCES.items():
        row(label, rounded(best[key] * unit), rounded(median[key] * unit))
    heading("Case", "Best", "Median", "Goal", "")
    for both in zip(goals(best), goals(median), strict=True):
        is_met = [goal.is_met for goal in both]
        verdict = "met" if all(is_met) else "partly" if any(is_met) else "missed"
        row(both[0].what, *(rounded(goal.value) for goal in both), both[0].wanted, verdict)


def of_baseline(figures: Figures) -> Figures:
    """The same figures, with the baseline's in place of this build's."""
    return {
        (case, way, name): figures.get((case, way + BASELINE, name), value)
        for (case, way, name), value in figures.items()
    }


def report_baseline(best: Figures, median: Figures) -> None:
    heading("Case", "Best", "Baseline's best", "Median", "Baseline's median")
    columns = (best, of_baseline(best), median, of_baseline(median))
    for found in zip(*map(goals, columns), strict=True):
        if "--fallback" not in found[0].what:
            row(found[0].what, *(rounded(goal.value) for goal in found))


def report_peers(best: Figures) -> None:
    columns = {
        "`args`, ns a call": ("args", "ns_per_call", 1),
        "`launch`, ns a call": ("launch", "ns_per_call", 1),
        "`threads`, ns a call": ("threads", "ns_per_call", 1),
        "`compute`, µs a launch": ("compute", "ns_per_call", 1e3),
        "`transfer`, MB/s": ("transfer", "mb_per_s", 1),
        "`launch`, MB written": ("launch", "bytes", 1e6),
        "`same`, MB written": ("same", "bytes", 1e6),
    }
    heading("", *columns)
    for way, label in WAYS.items():
        found = [(best.get((case, way, name)), unit) for case, name, unit in columns.values()]
        if any(value for value, _ in found):
            cells = [rounded(value / unit) if value else "" for value, unit in found]
            row(label, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    path = os.path.abspath
    parser.add_argument("--rounds", type=int, default=15, help="default: 15; 0 for none")
    parser.add_argument("--cltape", type=path, help="default: a release build")
    parser.add_argument("--baseline", type=path, help="another cltape, to compare with")
    parser.add_argument("--oclgrind", type=path, help="the oclgrind command")
    parser.add_argument("--intercept", type=path, help="the folder of the Layer's libOpenCL.so.1")
    parser.add_argument("--scale", action="store_true", help="also go to 10 GB; needs 35 in TMPDIR")
    parser.add_argument("--shapes", action="store_true", help="also try calls that pile up state")
    options = parser.parse_args()
    if options.cltape is None:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=CHECKOUT, check=True)
        options.cltape = CHECKOUT / "target/release/cltape"
    os.environ.setdefault("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        for source in (CHECKOUT / "tests/workloads/clbench.c", *CHECKOUT.glob("bench/*.c")):
            command = ["cc", "-O2", "-pthread", str(source), "-o", source.stem, "-lOpenCL", "-lm"]
            subprocess.run(command, check=True)
        if options.rounds > 0:
            best, median = run_all(options)
            report_goals(best, median)
            if options.baseline:
                report_baseline(best, median)
            report_peers(best)
        if options.shapes:
            shapes.report(str(options.cltape))
        if options.scale:
            scale.report(str(options.cltape))


if __name__ == "__main__":
    main()

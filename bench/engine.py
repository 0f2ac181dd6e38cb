#!/usr/bin/env python3
"""The kernel engine beside pocl and Oclgrind, as CPU time. Usage: bench/engine.py [CLTAPE]"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Goal, heading, measure, rounded, row

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ["gemm", "convolution", "fft", "reduction", "blur", "sort"]
SCALE = 64
# Oclgrind gets less of the same work, and its time is multiplied up.
OCLGRIND_SCALE = 1
LAUNCHES = 200_000


def compiled(source: Path, folder: str) -> str:
    program = f"{folder}/{source.stem}"
    command = ["cc", "-O2", "-pthread", str(source), "-o", program, "-lOpenCL", "-lm"]
    subprocess.run(command, check=True)
    return program


def kernels(program: str, mock: list[str]) -> list[Goal]:
    def milliseconds(wrapper: list[str], name: str, scale: int, rounds: int) -> float:
        figures = measure([*wrapper, program, name, str(scale), str(rounds)])
        return figures["cpu_us"] / 1000 * SCALE / scale

    heading("Kernel", "pocl, ms", "Engine", "Engine with --check", "oclgrind --data-races")
    ratios = []
    for name in KERNELS:
        pocl = milliseconds([], name, SCALE, 10)
        plain = milliseconds([*mock, "--engine", "clang", "--"], name, SCALE, 10)
        checked = milliseconds([*mock, "--check", "--"], name, SCALE, 5)
        oclgrind = milliseconds(["oclgrind", "--data-races"], name, OCLGRIND_SCALE, 1)
        row(name, *map(rounded, [pocl, plain, checked, oclgrind]))
        ratios.append([plain / pocl, checked / pocl, oclgrind / checked])
    plain, checked, faster = map(statistics.geometric_mean, zip(*ratios, strict=True))
    return [
        Goal("Engine / pocl", plain, 1.5),
        Goal("Engine with --check / pocl", checked, 8),
        Goal("Oclgrind / engine with --check", faster, 100, at_least=True),
    ]


def memory(program: str, mock: list[str]) -> Goal:
    """What the peak grows by from a small sort to a large one, with checks and on pocl."""

    def growth(wrapper: list[str]) -> float:
        sizes = ["1", "1", "2048"]
        _, small, large = (measure([*wrapper, program, "sort", size, "1"])["peak"] for size in sizes)
        return large - small

    return Goal("Memory with --check / pocl", growth([*mock, "--check", "--"]) / growth([]), 4)


def launches(clbench: str, mock: list[str]) -> list[Goal]:
    def seconds(wrapper: list[str]) -> float:
        command = [*wrapper, clbench, "launch"]
        counts = ["1", "1", str(LAUNCHES)]
        _, few, many = (measure([*command, count])["cpu_seconds"] for count in counts)
        return many - few

    pocl = seconds([])
    return [
        Goal(f"A tiny launch, --engine {name} / pocl", seconds([*mock, "--engine", name, "--"]) / pocl, 3)
        for name in ["clang", "driver"]
    ]


def main() -> None:
    cltape = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "target/release/cltape")
    mock = [cltape, "mock", "--device", "mali-g610"]
    with tempfile.TemporaryDirectory() as folder:
        os.symlink("/etc/OpenCL/vendors/pocl.icd", f"{folder}/pocl.icd")
        os.environ["OCL_ICD_VENDORS"] = folder
        program = compiled(ROOT / "bench/kernels.c", folder)
        goals = [*kernels(program, mock), memory(program, mock)]
        goals += launches(compiled(ROOT / "tests/workloads/clbench.c", folder), mock)
    heading("Goal", "Measured", "Wanted", "")
    for goal in goals:
        goal.report()


if __name__ == "__main__":
    main()

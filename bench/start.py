#!/usr/bin/env python3
"""Times a short replay against an empty process. Usage: bench/start.py [CLTAPE]"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Goal, heading, measure

CHECKOUT = Path(__file__).resolve().parent.parent
ROUNDS = 200


def main() -> None:
    cltape = os.path.abspath(sys.argv[1] if sys.argv[1:] else CHECKOUT / "target/release/cltape")
    os.environ.setdefault("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        Path("empty.c").write_text("int main(void) {}\n")
        subprocess.run(["cc", "-O2", "empty.c", "-o", "empty"], check=True)
        source = str(CHECKOUT / "tests/workloads/clbench.c")
        subprocess.run(["cc", "-O2", "-pthread", source, "-o", "clbench", "-lOpenCL"], check=True)
        application = ["--", "./clbench", "launch", "1"]
        measure([cltape, "record", "-o", "run.cltape", *application])
        commands = (["./empty"], [cltape, "replay", "run.cltape", *application])
        rounds = [[measure(command)["seconds"] for command in commands] for _ in range(ROUNDS)]
    empty, replay = (statistics.median(times) for times in zip(*rounds))
    print(f"medians of {ROUNDS}: an empty process {empty * 1000:.2f} ms, a replay {replay * 1000:.2f} ms")
    heading("Figure", "Measured", "Goal", "")
    Goal("A replay of one launch, in empty processes", replay / empty, 5).report()


if __name__ == "__main__":
    main()

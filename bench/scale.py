"""Ten times the calls, ten times the bytes, and the memory that they take."""

import os
import statistics
from pathlib import Path

from measure import CALLS_A_LAUNCH, Goal, heading, measure, rounded

# A tenth of 10 million calls, and of 10 GB.
CASES = {"launch": ("10 million calls", 250_000), "transfer": ("10 GB", 30)}

CORRUPT = "(rules: [(when: (call: clEnqueueReadBuffer), then: [Corrupt])])"
# The status of `cltape diff`.
DIFFERS = 123

# By command and measure.
Figures = dict[str, dict[str, float]]


def evict(path: Path) -> None:
    """A tenth would be read from memory, and the whole from the disk."""
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run_commands(cltape: str, case: str, count: int) -> Figures:
    app, capture, other = ["--", "./clbench", case, str(count)], "scale.cltape", "other.cltape"
    # Only RON holds the data.
    form = "ron" if case == "transfer" else "text"
    commands = {
        "record": (["record", "-o", capture, *app], 0),
        "replay": (["replay", capture, *app], 0),
        "dump": (["dump", "--format", form, capture], 0),
        "diff": (["diff", capture, other], DIFFERS),
    }
    # Equal data would be compared by its hash alone.
    Path("corrupt.ron").write_text(CORRUPT)
    measure([cltape, "record", "-o", other, "--faults", "corrupt.ron", *app])
    figures = {}
    for name, (words, status) in commands.items():
        for path in Path().glob("*.cltape"):
            evict(path)
        figures[name] = measure([cltape, *words], False, status)
    Path(capture).unlink()
    Path(other).unlink()
    return figures


def recorder_memory(cltape: str, app: list[str]) -> float:
    """What the library adds to an application's peak. The command would add its packing."""
    measure([cltape, "library", "library"])
    recording = ["env", "LD_LIBRARY_PATH=library/drop-in", "CLTAPE_RECORD=raw"]
    added = measure([*recording, *app])["peak"] - measure(app)["peak"]
    measure(["rm", "-r", "raw"])
    return added / 2**20


def report(cltape: str) -> None:
    heading("Case", "Measured", "Goal", "")
    for case, (size, count) in CASES.items():
        before = run_commands(cltape, case, count)
        large = run_commands(cltape, case, 10 * count)
        small = [before, *(run_commands(cltape, case, count) for _ in range(2))]
        for name, figures in large.items():
            tenth = statistics.median(run[name]["seconds"] for run in small)
            what = f"`{name}` of {size}, in {rounded(figures['seconds'])} s: times a tenth"
            Goal(what, figures["seconds"] / tenth, 11).report()
        if case == "launch":
            growth = large["replay"]["peak"] - before["replay"]["peak"]
            added = 9 * count * CALLS_A_LAUNCH
            Goal("Memory of replay, bytes a call", growth / added, 64).report()
    for app in (["./clbench", "launch", "2500000"], ["./clbench", "transfer", "30"], ["./events"]):
        what = f"Memory of the recorder, `{' '.join(app).removeprefix('./')}`, MiB"
        Goal(what, recorder_memory(cltape, app), 32).report()

"""Ten times the work, in patterns of calls that pile up state."""

from measure import Goal, heading, measure, rounded

# A tenth of each shape's size.
SHAPES = {
    "one-variable": 2_000,
    "reads": 10_000,
    "user-events": 10_000,
    "ranges": 10_000,
    "out-of-order": 10_000,
    "races": 10_000,
    "racing-queues": 10_000,
    "barriers": 10_000,
    "queues": 10_000,
    "mappings": 5_000,
    "host-pointer": 20,
}
PROCESSES = 10
ROUNDS = 3

# The emulated device keeps a driver's own costs out, and leaves each command in flight.
DEVICE = ["--device", "pocl", "--dry", "--schedule", "late"]


def cpu_seconds(cltape: str, app: list[str]) -> dict[str, float]:
    commands = {"record": ["record", "-o", "shape.cltape", *DEVICE], "replay": ["replay", "shape.cltape"]}
    return {
        name: min(measure([cltape, *words, "--", *app])["cpu_seconds"] for _ in range(ROUNDS))
        for name, words in commands.items()
    }


def processes(count: int) -> list[str]:
    return ["sh", "-c", f"for i in $(seq {count}); do ./shapes ranges $((1000 + i)) || exit; done"]


def report(cltape: str) -> None:
    heading("Case", "Measured", "Goal", "")
    cases = {
        f"{10 * count:,} of `{shape}`": [["./shapes", shape, str(n)] for n in (count, 10 * count)]
        for shape, count in SHAPES.items()
    }
    cases[f"{10 * PROCESSES} processes"] = [processes(PROCESSES), processes(10 * PROCESSES)]
    for case, apps in cases.items():
        tenth, whole = (cpu_seconds(cltape, app) for app in apps)
        for name, seconds in whole.items():
            what = f"`{name}` of {case}, in {rounded(seconds)} s: times a tenth"
            Goal(what, seconds / tenth[name], 11).report()

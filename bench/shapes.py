"""Ten times the work, in patterns of calls that pile up state."""

from pathlib import Path

from measure import heading, measure, row

# A tenth of each shape's size. bench/shapes.c says what each does.
SHAPES = {
    "one-variable": 2_000,
    "host-pointer": 20,
    "processes": 10,
} | dict.fromkeys(
    [
        "reads", "ranges", "user-events", "callbacks", "kernels", "sub-buffers", "svm", "host-pointers", "mappings",
        "tiles", "queues", "short-queues", "two-queues", "joined-queues", "out-of-order", "barriers", "event-chain",
        "wait-list", "uploads", "stencil", "frames", "waited-reads", "waited-maps", "waited-launches", "races",
        "racing-queues",
    ],
    5_000,
)
RACY = ("races", "racing-queues")
ROUNDS = 3

# The emulated device keeps a driver's own costs out.
DRY = ["--device", "pocl", "--dry"]
RULES = """(rules: [
    (when: (call: clEnqueueTask, nth: Every(2)), then: [Corrupt]),
    (when: (call: clCreateBuffer, live: {bytes: Above(0x7000_0000)}), then: [Fail(CL_OUT_OF_RESOURCES)]),
])"""


def application(shape: str, count: int) -> list[str]:
    if shape == "processes":
        return ["sh", "-c", f"for i in $(seq {count}); do ./shapes ranges $((1000 + i)) || exit; done"]
    return ["./shapes", shape, str(count)]


def commands(shape: str, count: int) -> dict[str, list[str]]:
    app = ["--", *application(shape, count)]
    # `late` leaves each command in flight. The recorder asks about all of those at each wait.
    schedule = ["--schedule", "eager" if shape.startswith("waited-") else "late"]
    return {
        "Recording": ["record", "-o", "shape.cltape", *DRY, *schedule, *app],
        "Replay": ["replay", "shape.cltape", *app],
        "Fault rules": ["mock", *DRY, "--faults", "rules.ron", *schedule, *app],
        "`--check`": ["mock", "--device", "pocl", "--check", *app],
        "Snapshot": ["test", *DRY, "--update", *app],
        "`diff`": ["diff", "shape.cltape", "shape.cltape"],
    }


def cpu_seconds(cltape: str, shape: str, count: int) -> list[float]:
    def best(words: list[str]) -> float:
        wanted = int("--check" in words and shape in RACY)
        return min(measure([cltape, *words], wanted=wanted)["cpu_seconds"] for _ in range(ROUNDS))

    return [best(words) for words in commands(shape, count).values()]


def report(cltape: str) -> None:
    Path("rules.ron").write_text(RULES)
    heading("Pattern", "Size", *commands("", 0))
    for shape, count in SHAPES.items():
        tenth, whole = (cpu_seconds(cltape, shape, size) for size in (count, 10 * count))
        ratios = (f"{large / small:.1f}" for small, large in zip(tenth, whole, strict=True))
        row(f"`{shape}`", f"{10 * count:,}", *ratios)

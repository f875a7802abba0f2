"""The sections that Go benchmarks measure: a training step, and the wire."""

import re
import statistics
from collections import defaultdict

from processes import output_of, script
from report import amount, header, row, verdict, versus, versus_header


def go_seconds(package: str, pattern: str, window: str, count: int) -> dict[str, float]:
    """The median time of each benchmark, by its name after "Benchmark". They take turns, since a machine's pace drifts."""
    times = defaultdict(list)
    command = ["go", "test", package, "-run", "^$", "-bench", pattern, "-benchtime", window]
    report = "".join(output_of(*command) for _ in range(count))
    for name, nanoseconds in re.findall(r"^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op", report, re.MULTILINE):
        times[name].append(float(nanoseconds) / 1e9)
    return {name: statistics.median(runs) for name, runs in times.items()}


def steps(_: object) -> None:
    """One training step on one thread beside PyTorch."""
    versus_header("PyTorch")
    theirs = re.findall(r"(\w+) +batch +(\d+): +([\d.]+) ms", script("torch_steps.py"))
    ours, ratios = go_seconds("./engine/ops/model", "^BenchmarkStep$", "0.3s", 5), []
    for net, batch, milliseconds in theirs:
        peer, own = float(milliseconds) / 1e3, ours[f"Step/{net}/{batch}"]
        versus(f"Step on one thread, `{net}`, batch {batch}", peer, own, "s", 1)
        ratios.append(peer / own)
    mean = statistics.geometric_mean(ratios)
    row("Geometric mean", "", "", f"{mean:.2f}x", verdict("2x", mean >= 2))


def wire(_: object) -> None:
    """Two daemons beside a bare libp2p stream, and batched Sends beside an envelope for each."""
    times = go_seconds("./node", "LargeTensor|RoundTrip", "0.5s", 7) | go_seconds("./wire", "SmallSends", "0.5s", 7)
    header("Work", "Beside", "Its time", "bbnode's", "Ratio", "Target")
    batched = "SmallSends/batched"
    for work, beside, theirs, ours, target in [
        ("A tensor of 100 MiB", "a bare stream", "LargeTensor/bare", "LargeTensor/daemons", 0.85),
        ("A small request and its reply", "a bare stream", "RoundTrip/bare", "RoundTrip/daemons", 0.5),
        ("10,000 small Sends", "an envelope each, in turn", "SmallSends/an_envelope_each,_in_turn", batched, 10),
        ("the same", "an envelope each, back to back", "SmallSends/an_envelope_each,_back_to_back", batched, 10),
    ]:
        ratio = times[theirs] / times[ours]
        judged = verdict(f"{target:g}x", ratio >= target)
        row(work, beside, amount(times[theirs], "s"), amount(times[ours], "s"), f"{ratio:.2f}x", judged)

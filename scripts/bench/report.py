"""Prints the rows of Markdown tables."""


def header(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def amount(number: float, unit: str) -> str:
    """Three digits, and seconds in the unit that suits them."""
    if unit == "s" and number < 1:
        number, unit = (number * 1e3, "ms") if number >= 1e-3 else (number * 1e6, "µs")
    return f"{number:,.0f} {unit}" if number >= 100 else f"{number:#.3g} {unit}"


def verdict(target: str, met: bool) -> str:
    return f"{target}, {'met' if met else '**missed**'}"


def versus_header(peer: str) -> None:
    header("Work", peer, "bbnode", "Ratio", "Target")


def versus(work: str, peer: float, ours: float, unit: str, target: float | None = None) -> None:
    """Compares two costs. The ratio is the peer's over ours, so that more is better."""
    ratio = peer / ours
    judged = "" if target is None else verdict(f"{target:g}x", ratio >= target)
    row(work, amount(peer, unit), amount(ours, unit), f"{ratio:.2f}x", judged)

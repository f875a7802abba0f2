"""Runs bbnode and its peers in turn, and prints a Markdown table for each section."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from commands import commands
from gobench import steps, wire
from product import Bbnode
from rounds import accuracy, rounds, superlink, transfer
from search import search
from shapes import shapes

SPEED: list[Callable[[Bbnode], None]] = [rounds, transfer, steps, superlink, search, commands, shapes, wire]
SECTIONS = {section.__name__: section for section in [*SPEED, accuracy]}


def main() -> None:
    listing = "\n".join(f"  {name:10} {section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        "benchmark", description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="by default all but accuracy")
    names = parser.parse_args().sections or [section.__name__ for section in SPEED]
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; there are {', '.join(SECTIONS)}")
    with tempfile.TemporaryDirectory() as scratch:
        bbnode = Bbnode(Path(scratch))
        for name in names:
            began = time.perf_counter()
            print(f"\n## {name}\n\n{SECTIONS[name].__doc__}")
            SECTIONS[name](bbnode)
            print(f"{name} took {time.perf_counter() - began:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()

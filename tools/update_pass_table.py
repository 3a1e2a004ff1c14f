"""Rewrites the table that ends docs/pir-opt.md. With --check, only fails if it is out of date."""

import sys
from pathlib import Path

import pir.driver.pipelines  # noqa: F401
from pir.ir.passes import SUMMARIES

MANUAL = Path(__file__).parents[1] / "docs" / "pir-opt.md"
HEADER = "| Pass or pipeline | What it does |\n|---|---|\n"


def main() -> None:
    old = MANUAL.read_text("utf-8")
    rows = [f"| `--{name}` | {summary} |\n" for name, summary in sorted(SUMMARIES.items())]
    new = old.partition(HEADER)[0] + HEADER + "".join(rows)
    if "--check" not in sys.argv:
        MANUAL.write_text(new, "utf-8")
    elif new != old:
        sys.exit(f"{MANUAL.name} is out of date: run tools/{Path(__file__).name}")


if __name__ == "__main__":
    main()

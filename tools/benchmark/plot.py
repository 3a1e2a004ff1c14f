# /// script
# dependencies = ["matplotlib"]
# ///
"""Draws docs/performance.svg from the first table in docs/performance.md: `uv run` this file."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
ROW = re.compile(r"^\| ([^|]+) \|.*\| ([\d.]+) \|$", re.MULTILINE)


def main() -> None:
    names, ratios = zip(*ROW.findall(PAGE.read_text().split("![")[0])[::-1], strict=True)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pir"})
    figure, axes = plt.subplots(figsize=(7, 0.3 * len(names) + 1), layout="constrained")
    axes.bar_label(axes.barh(names, list(map(float, ratios))), ratios, padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.margins(x=0.1)
    axes.set_xlabel("Speed of pir, as a multiple of the fastest peer's")
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})


if __name__ == "__main__":
    main()

"""Joins a graph, a profile and the code into one HTML file, which `page.js` draws."""

import dataclasses
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from pir.driver.report.graph import Graph, Row
from pir.driver.report.limits import Peaks, limit_of
from pir.kernel.cpu import toolchain
from pir.runtime.model import Profile

_HERE = Path(__file__).parent
_WITHOUT_A_GRAPH = (
    "A .pirx file has only the names and layers of its kernels. For the graph, the shapes, "
    "the code and the shares of the limit, give pir-run the program."
)


def render(
    title: str,
    conditions: Sequence[str],
    profile: Profile,
    peaks: Peaks,
    warning: str,
    graph: Graph | None,
    library: bytes,
) -> str:
    """`warning` says why the times cannot be trusted. A compiled file has no `graph`."""
    rows = graph.nodes if graph else _rows_of(profile)
    launches = {(launch.kernel, launch.layers): launch for launch in profile.launches}
    sharing = Counter(map(_label, rows))
    nodes = []
    for node, lane in zip(rows, _lanes(rows), strict=True):
        nodes.append(dataclasses.asdict(node) | {"lane": lane})
        if node.is_kernel:  # The profile cannot tell launches with equal labels apart.
            launch, sites = launches[_label(node)], sharing[_label(node)]
            totals = ("seconds", "count", "operations", "bytes")
            nodes[-1] |= {name: getattr(launch, name) / sites for name in totals} | {"sites": sites}
            if graph and not warning and launch.seconds > 0:
                nodes[-1]["limit"] = dataclasses.asdict(limit_of(node, launch, peaks))
    notices = [f"Warning: {warning}. No shares of the limit are shown."] if warning else []
    data = json.dumps(
        {
            "title": title,
            "conditions": conditions,
            "notices": notices if graph else [*notices, _WITHOUT_A_GRAPH],
            "peaks": {"operations": peaks.operations, "bytes": peaks.main_memory},
            "seconds": profile.seconds,
            "nodes": nodes,
            "code": _code(graph, library) if graph else {},
        }
    )
    parts = {"data": data.replace("<", r"\u003c")}  # so that no name can end the script
    parts |= {name: (_HERE / f"page.{name}").read_text("utf-8") for name in ("css", "js")}
    template = (_HERE / "page.html").read_text("utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], template)


def _rows_of(profile: Profile) -> list[Row]:
    return [Row("kernel", x.kernel, layers=[*x.layers], is_kernel=True) for x in profile.launches]


def _code(graph: Graph, library: bytes) -> dict[str, dict[str, str]]:
    assembly = _assembly(library)
    return {
        node.name: {
            "linalg": graph.linalg.get(node.name, ""),
            "assembly": assembly[graph.symbols.get(node.name, node.name)],
        }
        for node in graph.nodes
        if node.is_kernel
    }


def _label(node: Row) -> tuple[str, tuple[str, ...]]:
    return node.name, tuple(node.layers)


def _lanes(nodes: Sequence[Row]) -> list[int]:
    """A column for each node, in which no other stands until its last user, as in a git log."""
    last_user = {source: user for user, node in enumerate(nodes) for source in node.sources}
    busy_until: dict[int, int] = {}
    lanes = []
    for position in range(len(nodes)):
        lanes.append(next(n for n in itertools.count() if busy_until.get(n, 0) <= position))
        busy_until[lanes[-1]] = last_user.get(position, position)
    return lanes


def _assembly(library: bytes) -> dict[str, str]:
    """By kernel's symbol: its tasks and then its launcher, whose names all start with it."""
    found: dict[str, str] = defaultdict(str)
    listings = toolchain.disassemble(library)
    for name in sorted(listings, key=lambda name: -name.count(".")):
        found[name.partition(".")[0]] += f"{name}:\n{listings[name]}\n"
    return found

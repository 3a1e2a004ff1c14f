"""Joins a graph, a profile and the code into one HTML file, which `page.js` draws."""

import dataclasses
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from pir.driver.report.graph import Graph, Row
from pir.kernel.cpu import toolchain
from pir.runtime import host
from pir.runtime.artifact import Artifact
from pir.runtime.model import Profile

_HERE = Path(__file__).parent


def render(
    title: str,
    graph: Graph,
    artifact: Artifact,
    profile: Profile,
    threads: int,
    peaks: Mapping[str, float],
) -> str:
    """`peaks` gives the `operations` and `bytes` a second that so many threads can reach."""
    launches = {(launch.kernel, launch.layers): launch for launch in profile.launches}
    sharing = Counter(map(_label, graph.nodes))
    nodes = []
    for node, lane in zip(graph.nodes, _lanes(graph.nodes), strict=True):
        nodes.append(dataclasses.asdict(node) | {"lane": lane})
        if node.cinn:  # The profile cannot tell launches with one kernel and equal layers apart.
            launch, sites = launches[_label(node)], sharing[_label(node)]
            totals = ("seconds", "count", "operations", "bytes")
            nodes[-1] |= {name: getattr(launch, name) / sites for name in totals} | {"sites": sites}
    assembly = _assembly(artifact.library)
    code = {
        node.name: {
            "linalg": graph.linalg.get(node.name, ""),
            "assembly": assembly[graph.symbols.get(node.name, node.name)],
        }
        for node in graph.nodes
        if node.cinn
    }
    machine = f"{host.cpu_name()}, {artifact.machine}"
    facts = {"title": title, "machine": machine, "threads": threads, "peaks": peaks}
    data = json.dumps({"seconds": profile.seconds, "nodes": nodes, "code": code, **facts})
    parts = {"data": data.replace("<", r"\u003c")}  # so that no name can end the script
    parts |= {name: (_HERE / f"page.{name}").read_text("utf-8") for name in ("css", "js")}
    template = (_HERE / "page.html").read_text("utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], template)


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

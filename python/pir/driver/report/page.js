// Draws the data of page.py. Names are users' text, so they only ever become text nodes.
"use strict";

const ROW = 25, LANE = 11, MOST_GUTTER = 150;
const KINDS = {
  contraction: "Products and windows", reduction: "Reductions", elementwise: "Elementwise",
  view: "Copies", opaque: "Opaque", collective: "Collectives", kernel: "Kernels",
};
const TOKENS =
  /(?<comment>\/\/.*|# .*)|(?<string>".*?")|(?<value>%[\w#]+|\b[xyz]mm\d+)|(?<op>\b[a-z_]+\.[a-z_][\w.]*|^ +v\w+)/gm;

const $ = (id) => document.getElementById(id);
const { title, conditions, notices, peaks, seconds, nodes, code } = JSON.parse($("data").textContent);
const kernels = nodes.filter((node) => node.is_kernel);
const timed = kernels.filter((node) => node.seconds > 0);
const byTime = [...kernels].sort((a, b) => b.seconds - a.seconds);
// A size that is a long formula gets a short name, so that shapes fit in a row.
const allSizes = nodes.flatMap((node) => node.results).flatMap((x) => [...x.symbolic, ...x.actual]);
const isFormula = (size) => size.length > 8 && size.includes(" ");
const formulas = new Map([...new Set(allSizes)].filter(isFormula).map((size, i) => [size, `#${i + 1}`]));
let selected = byTime[0] ?? nodes[0], tab = selected?.kind === "kernel" ? "layers" : "cinn";

// Elements

function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS($("edges").namespaceURI, tag), attributes, children);
const entry = (term, value) => html("div", {}, html("dt", {}, term), html("dd", {}, value));

// Lets an element stand for a node: it takes its colour, selects it, and shows when it is selected.
function linked(node, element) {
  element.classList.add(node.kind);
  element.dataset.nodes = nodes.indexOf(node);
  element.addEventListener("click", () => select(node));
  return element;
}

// Words

const sum = (list, key) => list.reduce((total, node) => total + node[key], 0);
const figure = (x) => x.toFixed(x >= 100 ? 0 : x >= 10 ? 1 : 2);
const duration = (s) => (s >= 1e-3 ? `${figure(s * 1e3)} ms` : `${figure(s * 1e6)} µs`);
const percent = (x, digits = 0) => `${(100 * x).toFixed(digits)}%`;
const rate = (amount, time) => (amount ? figure(amount / time / 1e9) : "–");
const share = ({ limit }) => (limit?.share == null ? "–" : percent(limit.share));
const atMost = (list) => (list.some((node) => node.reads_a_part || !node.cinn) ? " at most" : "");
const shape = (x, sizes) => `${x.dtype}[${x[sizes].map((s) => formulas.get(s) ?? s).join(", ")}]`;

function shapeAndValue(x) {
  const [symbolic, actual] = [shape(x, "symbolic"), shape(x, "actual")];
  return symbolic === actual ? symbolic : `${symbolic} = ${x.actual.join("×")}`;
}

function definitions(shapes) {
  const used = new Set(shapes.flatMap((x) => [...x.symbolic, ...x.actual]));
  return [...formulas].filter(([text]) => used.has(text)).map(([text, name]) => `${name} = ${text}`);
}

function fused(node) {
  const counts = new Map();
  for (const name of node.primitives) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => (count > 1 ? `${name}×${count}` : name)).join(" ");
}

// Parts of the page

function drawHeader() {
  document.title = `${title} · pir report`;
  $("title").textContent = title;
  $("conditions").append(...conditions.map((line) => html("p", {}, line)));
  $("notices").append(...notices.map((line) => html("p", {}, line)));
  const primitives = kernels.reduce((total, node) => total + node.primitives.length, 0);
  $("totals").append(
    entry("median call", duration(seconds)),
    entry(primitives ? `kernels, from ${primitives} primitives` : "kernels", kernels.length),
    entry(`GFLOP/s (float32 peak ${rate(peaks.operations, 1)})`, rate(sum(timed, "operations"), seconds)),
    entry(`GB/s${atMost(timed)} (main memory ${rate(peaks.bytes, 1)})`,
      rate(sum(timed, "bytes"), seconds)),
  );
  for (const node of timed) {
    const style = `width: ${percent(node.seconds / seconds, 4)}`;
    $("timeline").append(linked(node, html("div", { style, title: node.name })));
  }
  for (const [kind, name] of Object.entries(KINDS)) {
    const time = sum(timed.filter((node) => node.kind === kind), "seconds");
    if (time) $("legend").append(html("li", { class: kind }, `${name} ${percent(time / seconds)}`));
  }
  $("legend").append(html("li", {}, `Between kernels ${percent(1 - sum(timed, "seconds") / seconds)}`));
}

function row(node, indented) {
  const sizes = $("actual").checked ? "actual" : "symbolic";
  const results = node.results.map((x) => shape(x, sizes)).join(", ");
  const what = node.cinn ? fused(node) : node.is_kernel ? node.layers.join(" ")
    : node.kind === "control" ? "" : node.kind;
  const style = `padding-left: ${indented ? 16 * node.depth : 0}px`;
  const made = html("div", { class: node.count === 0 ? "row idle" : "row" },
    html("span", { style, title: what }, html("b", {}, node.name), html("i", {}, what)),
    html("span", { class: "shape", title: [results, ...definitions(node.results)].join("\n") }, results));
  if (node.seconds > 0) {
    made.append(
      html("span", { class: "end" }, duration(node.seconds)),
      html("span", { class: "bar", style: `width: ${percent(node.seconds / byTime[0].seconds, 1)}` }),
      html("span", { class: "end", title: node.limit?.words ?? "" }, share(node)));
  }
  return linked(node, made);
}

function drawGraph() {
  const inOrder = !$("slowest").checked;
  const lanes = inOrder ? 1 + Math.max(...nodes.map((node) => node.lane)) : 0;
  const step = Math.min(LANE, MOST_GUTTER / lanes), gutter = 20 + lanes * step;
  const x = (node) => 18 + node.lane * step, y = (position) => (position + 0.5) * ROW;
  $("graph").style.cssText = `--row: ${ROW}px; --gutter: ${gutter}px`;
  $("rows").replaceChildren(...(inOrder ? nodes : byTime).map((node) => row(node, inOrder)));
  fill($("edges"), { width: gutter, height: inOrder ? nodes.length * ROW : 0 }, []).replaceChildren(
    ...nodes.flatMap((node, to) => node.sources.map((from) => {
      const [x0, x1, bend] = [x(nodes[from]), x(node), y(to - 0.5)];
      const d = `M${x0} ${y(from)} V${y(to - 1)} C${x0} ${bend} ${x1} ${bend} ${x1} ${y(to)}`;
      return svg("path", { d, "data-nodes": `${from} ${to}` });
    })),
    ...nodes.map((node, at) => svg("circle", { class: node.kind, cx: x(node), cy: y(at), r: 4.5 })),
  );
  select(selected);
}

function drawRoofline() {
  const [left, right, top, bottom] = [44, 548, 18, 166];
  const shown = byTime.filter((node) => node.seconds > 0 && node.operations && node.bytes);
  const intensity = (node) => node.operations / node.bytes;
  const speed = (node) => node.operations / node.seconds / 1e9;
  const roof = (x) => Math.min(x * peaks.bytes, peaks.operations) / 1e9;
  const ridge = peaks.operations / peaks.bytes;

  function axis(values, from, to) {
    const low = Math.floor(Math.log10(Math.min(...values)));
    const high = Math.log10(Math.max(...values) * 1.5);
    const place = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
    place.ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
    place.end = 10 ** high;
    return place;
  }
  const x = axis([ridge / 4, ridge * 3, ...shown.map(intensity)], left, right);
  const y = axis([roof(x.ticks[0]), roof(ridge), ...shown.map(speed)], bottom, top);
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const corners = [x.ticks[0], ridge, x.end].map((at) => `${x(at)} ${y(roof(at))}`);
  $("roofline").append(
    ...x.ticks.flatMap((at) => [
      svg("line", { x1: x(at), x2: x(at), y1: top, y2: bottom }), text(x(at), bottom + 14, "middle", at)]),
    ...y.ticks.flatMap((at) => [
      svg("line", { x1: left, x2: right, y1: y(at), y2: y(at) }), text(left - 6, y(at) + 4, "end", at)]),
    text((left + right) / 2, bottom + 28, "middle", "operations per byte"),
    text(0, 10, "start", "GFLOP/s"),
    svg("path", { d: `M${corners.join(" L")}` }),
    ...shown.map((node) => {
      const r = Math.max(2, 9 * Math.sqrt(node.seconds / byTime[0].seconds));
      const place = { cx: x(intensity(node)), cy: y(speed(node)), r };
      return linked(node, svg("circle", place, svg("title", {}, node.name)));
    }),
  );
}

function drawDetails(node) {
  $("selected").className = node.kind;
  $("name").textContent = node.name;
  const hasShare = node.limit?.share != null;
  $("figures").replaceChildren(...(node.seconds > 0 ? [
    entry(`${percent(node.seconds / seconds, 1)} of the call`, duration(node.seconds)),
    entry("GFLOP/s", rate(node.operations, node.seconds)),
    entry(`GB/s${atMost([node])}`, rate(node.bytes, node.seconds)),
    ...(hasShare ? [entry(node.limit.words, share(node))] : []),
  ] : []));
  const facts = {
    Note: node.sites > 1 ? `the mean of ${node.sites} launches with this kernel and these layers` : "",
    Limit: node.limit && !hasShare ? `unknown: ${node.limit.words}` : "",
    Runs: node.is_kernel && node.count !== 1 ? `${node.count} times` : "",
    Reads: node.operands.filter((x) => x.symbolic.length).map(shapeAndValue).join(",  "),
    [node.cinn ? "Writes" : "Shape"]: node.results.map(shapeAndValue).join(",  "),
    Where: definitions([...node.operands, ...node.results]).join("\n"),
  };
  $("facts").replaceChildren(...Object.entries(facts).filter(([, text]) => text).map((f) => entry(...f)));
}

function drawCode(node) {
  const compiled = node.cinn ? { cinn: node.cinn, ...code[node.name] } : {};
  const texts = node.is_kernel ? { ...compiled, layers: node.layers.join("\n") } : {};
  $("tabs").replaceChildren(...Object.keys(texts).map((name) => {
    const button = html("button", { class: name === tab ? "chosen" : "" }, name);
    button.addEventListener("click", () => { tab = name; drawCode(node); });
    return button;
  }));
  const text = texts[tab] ?? "", coloured = new DocumentFragment();
  let end = 0;
  for (const match of tab === "layers" ? [] : text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    coloured.append(text.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  $("code").replaceChildren(coloured, text.slice(end));
  $("code").scrollTo(0, 0);
}

function select(node) {
  selected = node;
  for (const each of document.querySelectorAll("[data-nodes].chosen")) each.classList.remove("chosen");
  const standsForIt = `[data-nodes~="${nodes.indexOf(node)}"]`;
  for (const each of document.querySelectorAll(standsForIt)) each.classList.add("chosen");
  $("rows").querySelector(standsForIt)?.scrollIntoView({ block: "nearest" });
  drawDetails(node);
  drawCode(node);
}

for (const option of ["actual", "slowest"]) $(option).addEventListener("change", drawGraph);
document.addEventListener("keydown", (event) => {
  const current = $("rows").querySelector(".chosen");
  const next = { ArrowDown: current?.nextSibling, ArrowUp: current?.previousSibling }[event.key];
  if (next && event.target !== $("code")) {
    event.preventDefault();
    next.click();
  }
});
drawHeader();
drawRoofline();
if (nodes.length) drawGraph();
$("rows").querySelector(".chosen")?.scrollIntoView({ block: "center" });

// Draws the report from the data that report.cpp gathered. Names from a spec only ever become text nodes, or pass
// through `plain` on their way into a chart.
"use strict";
/* global Plotly */

const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const BLUE = "#2563c9";
const GREEN = "#1b8a4b";
const ORANGE = "#d9730d";
const GREY = "#aab2bf";
const COLOURS = [BLUE, ORANGE, GREEN, "#8250df", "#c2357a", "#0e8a96", "#8a6d1f", "#5c6675"];

/** Plotly reads a few HTML tags and entities in its labels. @param {unknown} words */
const plain = (words) => String(words).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

/** @param {Element} parent @param {string} tag */
function add(parent, tag, words = "", className = "") {
  const node = parent.appendChild(document.createElement(tag));
  node.textContent = words;
  if (className) node.className = className;
  return node;
}

/** @param {string} id @param {string} title */
function section(id, title, note = "") {
  const node = add(document.getElementsByTagName("main")[0], "section");
  node.id = id;
  if (title) add(node, "h2", title);
  if (note) add(node, "p", note, "quiet");
  return node;
}

/** Charts are drawn once the page has its layout, so that each knows its width. @type {(() => Promise<unknown>)[]} */
const pending = [];

/** @param {Element} parent @param {object[]} traces @param {Record<string, any>} layout */
function chart(parent, traces, layout, title = "") {
  if (title) add(parent, "h3", title);
  const node = add(parent, "div", "", "chart");
  const axis = (/** @type {object} */ own) => ({ automargin: true, fixedrange: true, zeroline: false, gridcolor: "#eceef2", ...own });
  const whole = { height: 340, margin: { l: 10, r: 10, t: 10, b: 10 }, font: { family: "system-ui, sans-serif" }, colorway: COLOURS,
    legend: { orientation: "h", y: 1, yanchor: "bottom" }, hoverlabel: { align: "left" }, dragmode: false, ...layout,
    xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis) };
  pending.push(() => Plotly.newPlot(node, traces, whole, { responsive: true, displayModeBar: false }));
}

/** @param {Element} parent @param {string[][]} rows */
function facts(parent, rows) {
  const table = add(add(parent, "div", "", "wide"), "table");
  for (const row of rows) {
    const line = add(table, "tr");
    for (const words of row) add(line, "td", words);
  }
}

/** The largest, and the rest as one. @param {Element} parent @param {{name: string, value: number, text: string}[]} items @param {string} title */
function bars(parent, items, title) {
  const MOST = 16;
  const sumOf = (/** @type {typeof items} */ some) => some.reduce((all, item) => all + item.value, 0);
  const shown = [...items].sort((a, b) => b.value - a.value);
  const rest = shown.length > MOST ? shown.splice(MOST - 1) : [];
  if (rest.length) shown.push({ name: `${rest.length} others`, value: sumOf(rest), text: "" });
  const places = shown.map((_, place) => place);
  chart(parent, [{ type: "bar", orientation: "h", y: places, x: shown.map((item) => (100 * item.value) / sumOf(items)),
    text: shown.map((item) => plain(item.text)), textposition: "auto", hoverinfo: "x+text" }],
  { height: 70 + 26 * shown.length, xaxis: { ticksuffix: "%" }, yaxis: { tickvals: places, ticktext: shown.map((item) => plain(item.name)), autorange: "reversed", showgrid: false } }, title);
}

/** @typedef {{value: number | null, text: string}} Cell */
/** @typedef {{params: Record<string, Cell>, measures: Record<string, Cell>, odds?: Record<string, Cell>, fault: string, usual?: boolean, front?: boolean, winner?: boolean}} Design */

/** @param {Design} design @param {string} name */
const cellOf = (design, name) => design.measures[name] ?? design.params[name] ?? design.odds?.[name] ?? { value: null, text: "" };
/** @param {Design} design @param {string} name */
const plotted = (design, name) => { const { value } = cellOf(design, name); return value === null ? null : value / (data.units[name]?.size ?? 1); };
/** @param {string} name */
const titled = (name) => ({ title: { text: plain(data.units[name]?.name ? `${name} (${data.units[name].name})` : name) } });
/** @param {Record<string, Cell>} cells */
const settings = (cells) => Object.entries(cells).map(([name, cell]) => `${name} = ${cell.text}`);
/** @param {Design} design */
const hoverText = (design) => [...settings(design.params), ...settings(design.measures)].map(plain).join("<br>");

/** The scenarios that each design wins, if the sweeps change the winner. @param {Element} parent */
function winnersOverSweeps(parent) {
  /** @type {Map<string, string[]>} */
  const scenarios = new Map();
  for (const design of data.search?.designs ?? []) {
    if (!design.winner) continue;
    const named = (/** @type {boolean} */ swept) => settings(Object.fromEntries(Object.entries(design.params).filter(([name]) => data.search.sweeps.includes(name) === swept))).join(", ");
    scenarios.set(named(false), [...(scenarios.get(named(false)) ?? []), named(true)]);
  }
  if (scenarios.size < 2) return;
  add(parent, "h2", "The winner changes with the sweeps");
  facts(parent, [...scenarios].map(([winner, where]) => [winner, `wins at ${where.join("; ")}`]));
}

function answer() {
  /** @type {Design} */
  const design = data.design;
  const node = section("answer", "");
  const won = data.search?.designs.some((/** @type {Design} */ other) => other.winner && other.usual);
  const infeasible = data.search && !data.search.designs.some((/** @type {Design} */ other) => other.usual && !other.fault);
  document.title = `${data.spec}: xhsc report`;
  add(node, "p", `${data.spec}: ${won ? "the best design" : "the design at its defaults"}`, "quiet");
  if (infeasible) add(node, "h2", "No design that was searched is feasible", "fault");
  add(node, "h1", settings(design.params).join(", ") || data.system || "No system");
  if (data.question.length) add(node, "p", `The question: ${data.question.join("; then ")}.${data.question.length > 1 ? " The first goal picks the winner from the Pareto front." : ""}`);
  if (data.baseline) add(node, "p", `The baseline: ${data.baseline.system}.${data.baseline.fault ? ` It is not feasible: ${data.baseline.fault.replaceAll("`", "")}` : ""}`);
  winnersOverSweeps(node);
  const [confidence, ...doubts] = (data.search?.certainty ?? []).map((/** @type {string} */ words) => words.replaceAll("`", ""));
  if (confidence) add(node, "p", confidence, "confidence");
  const cards = add(node, "div", "", "cards");
  for (const [name, cell] of Object.entries(design.measures)) {
    if (cell.value === null) continue;
    const card = add(cards, "div", "", "card");
    add(card, "div", name, "quiet");
    const { text, interval } = data.rounded[name];
    add(card, "b", text);
    if (interval) add(card, "div", `80% interval: ${interval}`, "quiet");
    const before = data.baseline?.measures[name];
    if (before?.value) add(card, "div", `${cell.value >= before.value ? "+" : ""}${(100 * (cell.value / before.value - 1)).toFixed(0)}% against the baseline's ${data.baseline.rounded[name].text}`, "quiet");
  }
  if (data.estimates?.length) add(node, "p", "Times are predictions, and some prices or other figures are estimates. The last section lists them.", "quiet");
  const reasons = add(node, "ul");
  for (const fault of data.diagnostics) add(reasons, "li", `${fault.severity}: ${fault.message}`, "fault");
  for (const words of doubts) add(reasons, "li", words);
  for (const words of data.search?.why ?? []) add(reasons, "li", words.replaceAll("`", ""));
  if (!won) for (const workload of data.workloads) add(reasons, "li", `${workload.name}: ${workload.verdict.replaceAll("`", "")}`);
  if (data.search) add(node, "p", data.search.tally, "quiet");
}

/** With one goal, the other axis is the cost. @param {Design[]} designs */
function front(designs) {
  const [y, second] = data.goals;
  const x = second ?? (y === "system.cost" ? "system.power" : "system.cost");
  const shown = designs.filter((design) => design.usual && !design.fault && plotted(design, x) !== null);
  if (!y || shown.length === 0) return;
  /** @param {string} name @param {Design[]} points @param {object} marker */
  const trace = (name, points, marker, mode = "markers") => ({ type: "scatter", name, uid: name.split(" ")[0], mode, marker, line: { color: BLUE, width: 1 }, hoverinfo: "text",
    x: points.map((point) => plotted(point, x)), y: points.map((point) => plotted(point, y)), hovertext: points.map(hoverText) });
  const best = shown.filter((design) => design.front).sort((a, b) => Number(plotted(a, x)) - Number(plotted(b, x)));
  // A design that lies under one of the front leaves the pointer to that.
  const others = shown.filter((design) => !design.front);
  const extents = [x, y].map((name) => Math.max(...shown.map((design) => Number(plotted(design, name)))) - Math.min(...shown.map((design) => Number(plotted(design, name)))));
  const hidden = (/** @type {Design} */ design) => best.some((own) => [x, y].every((name, axis) => Math.abs(Number(plotted(own, name)) - Number(plotted(design, name))) <= extents[axis] / 40));
  chart(section("front", "The trade-off", "Each point is a simulated design. Hover over one to see it."), [
    { ...trace("hidden", others.filter(hidden), { color: GREY, size: 7 }), hoverinfo: "skip", showlegend: false },
    trace("other designs", others.filter((design) => !hidden(design)), { color: GREY, size: 7 }),
    trace("Pareto front", best, { color: BLUE, size: 9 }, data.goals.length === 2 ? "lines+markers" : "markers"),
    trace("baseline", data.baseline ? [data.baseline] : [], { color: ORANGE, size: 15, symbol: "diamond-open", line: { width: 3 } }),
    trace("winner", shown.filter((design) => design.winner), { color: GREEN, size: 18, symbol: "star" }),
  ], { height: 400, xaxis: titled(x), yaxis: titled(y), hovermode: "closest" });
}

/** A line for each setting of the other sweeps, through each scenario's winner, or through every design if there is no goal. @param {Design[]} designs */
function sweeps(designs) {
  const shown = designs.filter((design) => !design.fault && (design.winner || data.goals.length === 0));
  const varied = (/** @type {string} */ name) => new Set(shown.map((design) => cellOf(design, name).text)).size > 1;
  const swept = data.search.sweeps.filter(varied);
  if (swept.length === 0) return;
  const node = add(section("sweeps", "Over the sweeps"), "div", "", "pair");
  const measures = Object.keys(shown[0].measures).filter(varied).slice(0, 2);
  for (const sweep of swept) {
    const others = (data.goals.length ? swept : Object.keys(shown[0].params).filter(varied)).filter((/** @type {string} */ name) => name !== sweep);
    /** @type {Map<string, Design[]>} */
    const lines = new Map();
    for (const design of shown) {
      const name = others.map((/** @type {string} */ other) => `${other} = ${cellOf(design, other).text}`).join(", ");
      lines.set(name, [...(lines.get(name) ?? []), design]);
    }
    for (const measure of measures) {
      chart(node, [...lines].slice(0, 12).map(([name, points]) => ({ type: "scatter", mode: "lines+markers", name: plain(name), hoverinfo: "text",
        x: points.map((point) => plain(cellOf(point, sweep).text)), y: points.map((point) => plotted(point, measure)), hovertext: points.map(hoverText) })),
      { xaxis: { title: { text: plain(sweep) }, type: "category" }, yaxis: titled(measure), showlegend: others.length > 0 });
    }
  }
}

/** @param {Design[]} designs */
function designTable(designs) {
  const note = designs.length < data.search.simulated ? `The first ${designs.length} of ${data.search.simulated}; --csv has all. ` : "";
  const table = add(add(section("designs", "Designs", `${note}Click a heading to sort.`), "div", "", "scroll"), "table");
  const names = [...new Set(designs.flatMap((design) => [...Object.keys(design.params), ...Object.keys(design.measures), ...Object.keys(design.odds ?? {})]))];
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const rows = [...designs].sort((a, b) => Number(b.winner) + Number(b.front) - Number(a.winner) - Number(a.front)).map((design) => {
    const row = add(body, "tr", "", design.winner ? "winner" : "");
    for (const name of names) add(row, "td", cellOf(design, name).text);
    add(row, "td", design.fault || (design.winner ? "winner" : design.front ? "on the front" : ""), design.fault ? "fault" : "");
    return { design, row };
  });
  for (const name of names) {
    const heading = add(head, "th");
    add(heading, "button", name).onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of head.children) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort((first, second) => {
        const [a, b] = [cellOf(first.design, name), cellOf(second.design, name)];
        if (a.value !== null && b.value !== null) return sign * (a.value - b.value);
        return a.value === b.value ? sign * a.text.localeCompare(b.text, "en", { numeric: true }) : a.value === null ? 1 : -1;
      });
      for (const { row } of rows) body.append(row);
    };
  }
  add(head, "th");
}

function topology() {
  /** @type {{nodes: any[], edges: any[]}} */
  const { nodes, edges } = data.topology;
  const depth = Math.max(...nodes.map((node) => node.depth));
  let widest = 1;
  for (let level = 0; level <= depth; ++level) {
    const row = nodes.filter((node) => node.depth === level).sort((a, b) => Number(a.kind === "fabric") - Number(b.kind === "fabric"));
    row.forEach((node, place) => Object.assign(node, { x: level, y: (place + 0.5) / row.length }));
    widest = Math.max(widest, row.length);
  }
  /** A wire bows out, so that it does not seem to join the boxes between its ends. @param {any} edge */
  const path = (edge) => {
    const [from, to] = [nodes[edge.from], nodes[edge.to]];
    const bow = edge.wire ? 0.5 / widest : 0;
    const middle = { x: (from.x + to.x) / 2 + (edge.wire && from.x === to.x ? 0.4 : 0), y: from.x === to.x ? (from.y + to.y) / 2 : Math.max(from.y, to.y) + bow };
    return edge.wire ? [from, middle, to, {}] : [from, to, {}];
  };
  const lines = (/** @type {boolean} */ wire) => ({ type: "scatter", mode: "lines", name: wire ? "is wired to" : "holds", hoverinfo: "skip", line: wire ? { color: ORANGE, dash: "dot", shape: "spline" } : { color: GREY },
    ...Object.fromEntries(["x", "y"].map((axis) => [axis, edges.filter((edge) => edge.wire === wire).flatMap(path).map((point) => point[axis] ?? null)])) });
  const label = { showarrow: false, font: { size: 12 } };
  chart(add(add(section("topology", "Topology", "One box for each template, however many copies the machine has."), "div", "", "wide"), "div", "", "broad"), [lines(false), lines(true)], {
    height: 110 + 62 * widest, xaxis: { visible: false, range: [-0.4, depth + 0.4] }, yaxis: { visible: false, range: [1 + 0.2 / widest, 0] },
    annotations: [
      ...edges.filter((edge) => edge.label).map((edge) => ({ ...label, text: plain(edge.label), bgcolor: "#fff", x: (nodes[edge.from].x + nodes[edge.to].x) / 2, y: (nodes[edge.from].y + nodes[edge.to].y) / 2 })),
      ...nodes.map((node) => ({ ...label, x: node.x, y: node.y, text: `<b>${plain(node.name)}</b><br>${plain(node.note)}`, hovertext: plain(node.detail), borderpad: 5,
        bgcolor: node.kind === "fabric" ? "#fdf0e2" : node.kind === "accelerator" ? "#e8f5ec" : "#f0f4fa", bordercolor: GREY })),
    ],
  });
}

/** @param {Element} parent @param {any[]} shown */
function rackRow(parent, shown) {
  /** @type {Map<string, Record<string, any[]>>} */
  const sorts = new Map();
  shown.forEach((/** @type {any} */ rack, /** @type {number} */ place) => {
    let level = 0;
    for (const unit of rack.units) {
      const sort = sorts.get(unit.name) ?? { x: [], y: [], base: [], text: [] };
      sorts.set(unit.name, sort);
      for (let copy = 0; copy < Math.min(unit.count, 200); ++copy, level += unit.height) {
        for (const [key, value] of Object.entries({ x: place, y: unit.height, base: level, text: plain(`${unit.name} ${unit.power}`) })) sort[key].push(value);
      }
    }
  });
  const places = shown.map((/** @type {any} */ _, /** @type {number} */ place) => place);
  chart(add(add(parent, "div", "", "wide"), "div", "", "broad"), [
    { type: "bar", x: places, y: shown.map((/** @type {any} */ rack) => rack.height), width: 0.64, hoverinfo: "skip", marker: { color: "#f5f6f8", line: { color: "#5c6675", width: 2 } } },
    ...[...sorts.values()].map((sort, number) => ({ type: "bar", ...sort, width: 0.6, hoverinfo: "text", textposition: "inside", insidetextanchor: "middle",
      marker: { color: COLOURS[number % COLOURS.length], line: { color: "#fff", width: 1 } } })),
  ], { height: 420, barmode: "overlay", showlegend: false, yaxis: { title: { text: "rack units" }, showgrid: false },
    xaxis: { range: [-0.6, Math.max(3, shown.length) - 0.4], tickvals: places, ticktext: shown.map((/** @type {any} */ rack) => `<b>${plain(rack.name)}</b><br>${plain(rack.power)}`) } });
}

function racks() {
  const IN_A_ROW = 5;
  const node = section("racks", "Racks", "Each sort of rack, with its power against its limit. Switches between racks stand in racks of their own.");
  for (let first = 0; first < data.racks.length; first += IN_A_ROW) rackRow(node, data.racks.slice(first, first + IN_A_ROW));
  facts(node, data.racks.map((/** @type {any} */ rack) => [rack.name, rack.units.map((/** @type {any} */ unit) => `${unit.count} ${unit.name}`).join(", "), rack.power]));
}

function costs() {
  const pair = add(section("costs", "Cost by part"), "div", "", "pair");
  const parts = [...data.costs].sort((a, b) => b.value - a.value);
  facts(pair, [["part", "count", "each", "in all"], ...parts.map((part) => [part.name, part.count, part.each, part.text]), ["total", "", "", data.total]]);
  bars(add(pair, "div"), parts, "Share of the total");
}

function ownership() {
  const { items, total, each_hour: eachHour } = data.ownership;
  const pair = add(section("ownership", "Cost of ownership", eachHour && `A device costs ${eachHour} for each hour of use.`), "div", "", "pair");
  facts(pair, [...items.map((/** @type {any} */ item) => [item.name, item.text]), ["tco", total]]);
  bars(add(pair, "div"), items.filter((/** @type {any} */ item) => item.value > 0), "Share of what is paid");
}

/** @param {Element} parent @param {{spans: {track: string, activity: string, start: number, length: number}[], left_out: number}} drawn */
function timeline(parent, { spans, left_out: leftOut }) {
  const tracks = [...new Set(spans.map((span) => span.track))];
  if (tracks.length === 0) return;
  const node = add(add(parent, "div", "", "wide timeline"), "div", "", "broad");
  chart(node, [...new Set(spans.map((span) => span.activity))].map((activity) => {
    const some = spans.filter((span) => span.activity === activity);
    return { type: "bar", orientation: "h", name: plain(activity), y: some.map((span) => plain(span.track)), x: some.map((span) => span.length), base: some.map((span) => span.start), hoverinfo: "name+y", marker: { line: { width: 0 } } };
  }), { height: 110 + 18 * tracks.length, barmode: "overlay", showlegend: true, xaxis: { title: { text: "seconds" } }, yaxis: { type: "category", categoryarray: tracks.map(plain), autorange: "reversed" } }, "Timeline");
  add(parent, "p", `Where spans are too fine to part, each sort of work covers its share of the track.${leftOut ? ` ${leftOut} further tracks are left out.` : ""}`, "quiet");
}

/** @param {any} own */
function workload(own) {
  const node = section(`workload-${own.name}`, own.name, own.verdict.replaceAll("`", ""));
  const pair = add(node, "div", "", "pair");
  facts(add(pair, "div"), own.rows);
  const side = add(pair, "div");
  bars(side, own.breakdown, "What the time went to");
  if (own.curve) {
    chart(side, [{ type: "scatter", mode: "lines+markers", x: own.curve.map((/** @type {any} */ point) => 1000 * point.tpot), y: own.curve.map((/** @type {any} */ point) => point.tokens_per_s) }],
      { height: 280, xaxis: { title: { text: "ms for each token" } }, yaxis: { title: { text: "tokens a second" } },
        shapes: own.max_tpot ? [{ type: "line", x0: 1000 * own.max_tpot, x1: 1000 * own.max_tpot, yref: "paper", y0: 0, y1: 1, line: { color: ORANGE, dash: "dash" }, label: { text: "max_tpot" } }] : [] },
      "This plan, from one request a replica to the most");
  }
  if (own.windows) {
    chart(side, [{ type: "bar", x: own.windows.map((/** @type {any} */ part) => part.start / 3600), y: own.windows.map((/** @type {any} */ part) => part.devices_needed), offset: 0 }],
      { height: 240, bargap: 0.02, xaxis: { title: { text: "hours" } }, yaxis: { title: { text: "devices" } } }, "What each window needs");
  }
  /** @type {{tokens_per_s_per_user: number, tokens_per_s_per_device: number, plan: string}[]} */
  const frontier = own.frontier ?? [];
  if (new Set(frontier.map((point) => point.plan)).size > 1) {
    chart(side, [{ type: "scatter", mode: "lines+markers", x: frontier.map((point) => point.tokens_per_s_per_user), y: frontier.map((point) => point.tokens_per_s_per_device) }],
      { height: 280, xaxis: { title: { text: "tokens a second for each user, over all plans" } }, yaxis: { title: { text: "for each device" } } }, "The frontier, whatever the limits");
  }
  if (own.timeline) timeline(node, own.timeline);
}

function sensitivity() {
  const { resources, params, goals, step, estimated } = data.sensitivity;
  const rows = [...Object.entries(resources).map(([name, row]) => ({ name: `${name} +${100 * step}%`, ...row })), ...params.map((/** @type {any} */ row) => ({ name: row.label, ...row }))]
    .filter((row) => row.change.length > 0).reverse();
  if (rows.length === 0) return;
  chart(section("sensitivity", "Sensitivities", `How each goal changes with more of one resource, or with a neighbouring value of one param.${estimated ? " What the search did not simulate is estimated in closed form; --sensitivity simulates all." : ""}`),
    goals.map((/** @type {string} */ goal, /** @type {number} */ index) => ({ type: "bar", orientation: "h", name: plain(goal), x: rows.map((row) => 100 * row.change[index]),
      y: rows.map((row) => plain(row.breaks ? `${row.name} (breaks ${row.breaks})` : row.name)) })),
    { height: 90 + 16 * (goals.length + 1) * rows.length, showlegend: true, xaxis: { ticksuffix: "%", zeroline: true }, yaxis: { type: "category" } });
}

function estimates() {
  const node = section("estimates", "What is an estimate", "Every time here is a prediction. These parts also have figures that are estimates or missing; put in your own with `override`.");
  const predictions = data.workloads.map((/** @type {any} */ own) => [own.name, `Calibration: ${own.rows.find((/** @type {string[]} */ row) => row[0] === "calibration")[1]}`]);
  facts(node, [...predictions, ...(data.estimates ?? [])]);
  const { version, model, library, inputs } = data.provenance;
  add(node, "p", [`xhsc ${version}, model ${model}, library ${library}. Charts by Plotly.js (MIT licence).`, ...inputs.map((/** @type {any} */ input) => `${input.path}: SHA-256 ${input.sha256}`)].join("\n"), "quiet");
}

answer();
for (const draw of data.search?.designs.length ? [front, sweeps, designTable] : []) draw(data.search.designs);
if (data.topology) topology();
if (data.racks?.length) racks();
if (data.costs?.length) costs();
if (data.ownership?.items.length) ownership();
data.workloads.forEach(workload);
if (data.sensitivity) sensitivity();
estimates();
Promise.all(pending.map((draw) => draw())).then(() => (document.body.dataset.drawn = "true"));

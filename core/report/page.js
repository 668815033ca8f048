// The charts and tables beside the graph, and the link to an MCP Apps host.

function chart(id, traces, xTitle, yTitle, { xaxis, yaxis, ...layout } = {}) {
  const axis = (text, extra) => ({ title: { text }, automargin: true, gridcolor: "#eceff2", zeroline: false, fixedrange: true, ...extra });
  Plotly.react(byId(id), traces, {
    margin: { t: 8, r: 8, b: 40, l: 48 }, font: { family: "system-ui, sans-serif", color: "#39434f" },
    showlegend: false, legend: { orientation: "h", y: 1, yanchor: "bottom" }, xaxis: axis(xTitle, xaxis), yaxis: axis(yTitle, yaxis), ...layout,
  }, { displayModeBar: false, responsive: true });
}

function drawProgress({ finds, read, unread, stop, message }) {
  const found = { x: [0, ...finds, read], y: [0, ...finds.map((_, at) => at + 1), finds.length], mode: "lines", line: { shape: "hv", color: GREEN, width: 2.5 } };
  const rest = { type: "rect", x0: read, x1: read + unread, yref: "paper", y0: 0, y1: 1, fillcolor: "#f0f2f5", line: { width: 0 }, layer: "below", label: { text: unread ? "unread" : "" } };
  chart("progress", [found], "Papers read, in the order offered", "Relevant papers found", { shapes: [rest], xaxis: { range: [0, read + unread] }, yaxis: { rangemode: "nonnegative" } });
  Object.assign(byId("stopping"), { textContent: message, className: stop ? "met" : "" });
}

function drawPrisma(flow) {
  const box = (title, count, parts = {}, kind = "") => element("div", [
    element("b", `${title}: ${number(count)}`),
    ...Object.entries(parts).map(([name, part]) => element("div", `${name}: ${number(part)}`)),
  ], { className: `box ${kind}` });
  const spaced = (parts) => Object.fromEntries(Object.entries(parts).map(([name, part]) => [name.replaceAll("_", " "), part]));
  const arrow = (text) => element("div", text, { className: "arrow" });
  const down = () => [arrow("↓"), arrow(""), arrow("")];
  const removed = flow.duplicates + flow.set_aside;
  byId("prisma").replaceChildren(
    box("Identified", flow.found, spaced(flow.found_by), "main"), arrow("→"),
    box("Removed", removed, { duplicates: flow.duplicates, ...spaced(flow.set_aside_by_rule) }), ...down(),
    box("To screen", flow.found - removed, {}, "main"), arrow("→"), box("Not screened", flow.not_screened), ...down(),
    box("Screened", flow.screened, flow.undecided ? { undecided: flow.undecided } : {}, "main"), arrow("→"),
    box("Excluded", flow.excluded, flow.excluded_by_reason), ...down(),
    box("Included", flow.included, {}, "main"),
  );
}

function drawQuality({ curve, metrics, name }) {
  const chance = { x: [0, 1], y: [curve.chance, curve.chance], mode: "lines", line: { color: GREY, dash: "dot" }, hoverinfo: "skip" };
  const range = [0, 1.03];
  chart("quality", [chance, { x: curve.recall, y: curve.precision, mode: "lines", line: { color: BLUE, shape: "vh" } }], "Recall", "Precision", { xaxis: { range }, yaxis: { range } });
  const average = metrics ? ` Average precision ${metrics.average_precision.toFixed(2)}.` : "";
  byId("quality-caption").textContent = `Model ${name}, on labels held out from it.${average} The dotted line is chance.`;
}

function drawTerms(terms) {
  const weights = terms.map(([, weight]) => weight), rows = [...terms.keys()];
  const bars = { type: "bar", orientation: "h", x: weights, y: rows, hoverinfo: "x", marker: { color: weights.map((weight) => (weight > 0 ? GREEN : RED)) } };
  const yaxis = { autorange: "reversed", tickvals: rows, ticktext: terms.map(([term]) => `${plain(term.slice(0, 36))} `), showgrid: false };
  chart("terms", [bars], "Weight: against ← → for relevance", "", { yaxis });
}

function drawRuns(runs) {
  const cell = (value, at) => element("td", at > 1 ? value?.toFixed(3) ?? "–" : String(value));
  const names = ["Run", "Model", "Validation F1", "Validation average precision", "Test F1"];
  byId("runs").replaceChildren(element("tr", names.map((name) => element("th", name))), ...runs.map((run) => element("tr", run.map(cell))));
}

function drawLosses(losses) {
  const traces = losses.flatMap(({ name, low, median, high }, at) => {
    const x = median.map((_, epoch) => epoch + 1), color = [BLUE, GREEN, AMBER, RED, GREY][at];
    const band = { x: [...x, ...x.toReversed()], y: [...high, ...low.toReversed()], fill: "toself", fillcolor: `${color}30`, mode: "none", showlegend: false, hoverinfo: "skip" };
    return [band, { x, y: median, name, line: { color } }];
  });
  chart("losses", traces, "Epoch", "Loss", { showlegend: true });
}

function drawGrid(grid) {
  const each = (value) => grid.map(value), category = { type: "category", showgrid: false };
  const cells = {
    type: "heatmap", x: each((cell) => cell.rate.toExponential()), y: each((cell) => String(cell.layers)), z: each((cell) => cell.f1),
    texttemplate: "%{z:.3f}", colorscale: [[0, "#eef3f9"], [1, BLUE]], showscale: false, xgap: 2, ygap: 2,
  };
  chart("grid", [cells], "Learning rate", "Unfrozen layers", { xaxis: category, yaxis: { ...category, categoryarray: each((cell) => cell.layers).toSorted((a, b) => a - b).map(String) } });
}

function show(report) {
  const { prisma, model } = report;
  document.title = `${report.project}: screening report`;
  byId("date").textContent = `Screening report, ${report.date}`;
  for (const id of ["project", "criteria", "methods"]) byId(id).textContent = report[id];
  const totals = { identified: prisma.found, screened: prisma.screened, included: prisma.included, unread: prisma.not_screened };
  byId("totals").replaceChildren(...Object.entries(totals).map(([name, count]) => element("div", [element("b", number(count)), name])));
  const filled = (list) => (list?.length ? list : null);
  const panels = [
    ["progress", report.progress, drawProgress],
    ["prisma", prisma, drawPrisma],
    ["quality", model?.curve && model, drawQuality],
    ["terms", filled(model?.terms), drawTerms],
    ["runs", filled(report.runs), drawRuns],
    ["losses", filled(report.losses), drawLosses],
    ["grid", filled(report.grid), drawGrid],
  ];
  for (const [id, data] of panels) byId(id).closest("section").hidden = !data;
  for (const [, data, draw] of panels) if (data) draw(data);
  drawGraph(report.graph);
}

function askHost() {
  let requests = 1;
  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    if (data.id === 1 && data.result) send({ method: "ui/notifications/initialized" });
    if (data.method && "id" in data) send({ id: data.id, result: {} });
    if (data.method !== "ui/notifications/tool-result") return;
    const report = data.params._meta?.["pubmed-triage/report"];
    if (report) show(report);
    else document.body.replaceChildren(element("p", data.params.content?.[0]?.text ?? "There is no report to show."));
    send({ method: "ui/notifications/size-changed", params: { height: document.documentElement.scrollHeight } });
  });
  // A sandboxed frame cannot open links itself.
  addEventListener("click", (event) => {
    if (!event.target.href) return;
    event.preventDefault();
    send({ id: ++requests, method: "ui/open-link", params: { url: event.target.href } });
  });
  send({ id: 1, method: "ui/initialize", params: { protocolVersion: "2026-01-26", appInfo: { name: "pubmed-triage report", version: "1" }, appCapabilities: {} } });
}

const embedded = JSON.parse(byId("data").textContent);
if (embedded) show(embedded);
else askHost();

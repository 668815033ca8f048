// The interactive citation graph, and the helpers that the rest of the page shares.

const GREEN = "#1a9858", RED = "#d1493f", GREY = "#98a2ad", BLUE = "#1c5fa8", AMBER = "#d9930d";
const STYLES = {
  unlabelled: { colour: GREY, symbol: "square", glyph: "■" },
  irrelevant: { colour: RED, symbol: "x", glyph: "✖" },
  maybe: { colour: AMBER, symbol: "diamond", glyph: "◆" },
  conflict: { colour: BLUE, symbol: "triangle-up", glyph: "▲" },
  relevant: { colour: GREEN, symbol: "circle", glyph: "●" },
};

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
// Plotly reads a few HTML tags in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[children].flat());
  return made;
}

function showDetails(node) {
  const isPmid = /^\d+$/.test(node.id);
  const facts = {
    [isPmid ? "PMID" : "Id"]: node.id,
    Year: node.year ?? "unknown",
    Label: node.label + (node.in_pool ? "" : ", not in the pool"),
    Score: node.score?.toFixed(3) ?? "none",
    Degree: node.cites + node.cited_by,
    Cites: `${node.cites} (${node.relevant_cited} relevant)`,
    "Cited by": node.cited_by,
  };
  const link = { href: `https://pubmed.ncbi.nlm.nih.gov/${node.id}/`, target: "_blank", rel: "noopener" };
  byId("details").replaceChildren(
    element("h3", node.title || "Not fetched yet"),
    element("dl", Object.entries(facts).flatMap(([name, value]) => [element("dt", name), element("dd", String(value))])),
    isPmid ? element("a", "Open in PubMed", link) : "",
    element("p", "Citations are counted within this project's graph.", { className: "muted" }),
  );
}

function drawGraph({ nodes, edges, linked, unlinked }) {
  const plot = byId("graph");
  if (!nodes.length) {
    document.querySelectorAll(".controls, .graph-row").forEach((part) => (part.hidden = true));
    byId("graph-caption").textContent = "No citations between these papers are stored. citation_neighbors gathers them.";
    return;
  }
  const labels = Object.keys(STYLES).filter((label) => nodes.some((node) => node.label === label));
  byId("label-filters").replaceChildren(...labels.toReversed().map((label) => element("label", [
    element("input", [], { type: "checkbox", id: `show-${label}`, checked: true }),
    element("span", ` ${STYLES[label].glyph} `, { style: `color: ${STYLES[label].colour}` }),
    label,
  ])));
  const scale = nodes.length > 500 ? 0.6 : 1;
  let chosen = null;

  function lines(pairs, color, width) {
    const along = (axis) => pairs.flatMap(([from, to]) => [nodes[from][axis], nodes[to][axis], null]);
    return { x: along("x"), y: along("y"), mode: "lines", line: { color, width, simplify: false }, hoverinfo: "skip" };
  }

  function redraw() {
    const query = byId("search").value.trim().toLowerCase();
    const isShown = nodes.map((node) => byId(`show-${node.label}`).checked && node.cites + node.cited_by >= byId("min-links").value);
    const matches = (node) => `${node.id} ${node.title}`.toLowerCase().includes(query);
    const visible = edges.filter(([from, to]) => isShown[from] && isShown[to]);
    const markers = labels.map((label) => {
      const rows = [...nodes.keys()].filter((row) => isShown[row] && nodes[row].label === label);
      const each = (value) => rows.map((row) => value(nodes[row]));
      return {
        name: label, mode: "markers", customdata: rows, hoverinfo: "text",
        x: each((node) => node.x), y: each((node) => node.y),
        text: each((node) => plain(node.title.slice(0, 90) || node.id)),
        marker: {
          color: STYLES[label].colour, symbol: STYLES[label].symbol, line: { color: "white", width: 0.8 },
          size: each((node) => scale * (8 + 5 * Math.sqrt(node.relevant_cited))),
          opacity: each((node) => (matches(node) ? 0.95 : 0.12)),
        },
      };
    });
    const traces = [lines(visible, "#d9dee4", 0.6), lines(visible.filter((edge) => edge.includes(chosen)), BLUE, 1.4), ...markers];
    const layout = {
      margin: { t: 0, r: 0, b: 0, l: 0 }, xaxis: { visible: false }, yaxis: { visible: false },
      showlegend: false, dragmode: "pan", hovermode: "closest", hoverlabel: { bgcolor: "white" }, uirevision: "kept",
    };
    Plotly.react(plot, traces, layout, { scrollZoom: true, responsive: true, displaylogo: false, modeBarButtons: [["zoomIn2d", "zoomOut2d", "autoScale2d"]] });
    const shown = nodes.filter((_, row) => isShown[row]), found = shown.filter(matches);
    if (query && found.length === 1) showDetails(found[0]);
    byId("graph-caption").textContent = [
      `Showing ${number(shown.length)} papers and ${number(visible.length)} citations.`,
      query ? `${number(found.length)} match the search.` : "",
      "Larger marks cite more relevant papers.",
      linked > nodes.length ? `Only the ${number(nodes.length)} best-connected of ${number(linked)} linked papers are drawn.` : "",
      unlinked ? `${number(unlinked)} papers with no stored link are left out.` : "",
    ].join(" ");
  }

  redraw();
  document.querySelector(".controls").oninput = redraw;
  // Thousands of lines are what makes dragging slow, so a large graph drops them while it moves.
  plot.on("plotly_relayouting", () => plot.classList.toggle("moving", edges.length > 2000));
  plot.on("plotly_relayout", () => plot.classList.remove("moving"));
  plot.on("plotly_click", ({ points }) => {
    chosen = points[0].customdata;
    // Redrawing inside Plotly's own click handling would fire the click again.
    setTimeout(() => { redraw(); showDetails(nodes[chosen]); });
  });
}

// Draws a network with Plotly: the map, or the subgraph of a cluster.

const TEXT_COLOR = "#1c2430";
const FONT = { family: getComputedStyle(document.body).fontFamily, size: 11, color: TEXT_COLOR };
const PADDING = 26; // pixels around a plot, for labels at its border
const FULL_WIDTH = 480; // In a narrower plot, markers are scaled down.
const MAX_LABEL_COVERAGE = 0.075; // the fraction of the plot area that labels may cover
const FORCED_LABELS = 10; // The first labels may overlap other markers.
const MAX_STRETCH = 1.4; // the maximum ratio of the axis scales in a plot of vertices
const MIN_EXTENT = 2.5; // in data units, so that two vertices do not fill the plot
const textContext = document.createElement("canvas").getContext("2d");
textContext.font = `${FONT.size}px ${FONT.family}`;

/** Escape text, because Plotly interprets HTML tags and entities in all strings. */
function escapeHtml(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function isDark(color) {
  const [red, green, blue] = [1, 3, 5].map((offset) => parseInt(color.slice(offset, offset + 2), 16) / 255);
  return 0.3 * red + 0.59 * green + 0.11 * blue < 0.55;
}

/**
 * A plot in `element`. A node has a `point`, a `name`, an optional `longName`, lines of `hover`
 * text, a `color`, an optional `symbol` and `opacity`, and either a radius in `pixels` or a
 * `radius` in data units. A layer has `edges` and a Plotly `line`.
 */
class NetworkPlot {
  constructor(element, nodes, layers, onClick) {
    Object.assign(this, { element, nodes, layers, selected: new Set() });
    this.fitView();
    element.on("plotly_click", ({ points }) => onClick(points[0].pointNumber));
    element.on("plotly_doubleclick", () => this.fitView());
    element.on("plotly_relayout", () => this.draw(element.layout.xaxis.range, element.layout.yaxis.range));
    this.resizeObserver = new ResizeObserver(() => {
      if (element.clientWidth !== this.width || element.clientHeight !== this.height) this.fitView();
    });
    this.resizeObserver.observe(element);
  }

  dispose() {
    this.resizeObserver.disconnect();
    this.renderPromise.then(() => Plotly.purge(this.element));
  }

  /** Outline the nodes that satisfy `predicate`, and give their labels priority. */
  select(predicate) {
    this.selected = new Set(this.nodes.filter(predicate));
    this.draw(...this.ranges);
  }

  /** Fit the view to all nodes. Discs require equal axis scales. */
  fitView() {
    const size = [this.element.clientWidth, this.element.clientHeight];
    [this.width, this.height] = size;
    const bounds = [0, 1].map((axis) => [
      Math.min(...this.nodes.map(({ point, radius = 0 }) => point[axis] - radius)),
      Math.max(...this.nodes.map(({ point, radius = 0 }) => point[axis] + radius)),
    ]);
    const scales = bounds.map(([low, high], axis) =>
      Math.max(size[axis] - 2 * PADDING, 1) / Math.max(high - low, MIN_EXTENT));
    const maxScale = Math.min(...scales) * (this.nodes[0].radius ? 1 : MAX_STRETCH);
    this.fittedSpan = size[0] / Math.min(scales[0], maxScale);
    this.draw(...bounds.map(([low, high], axis) =>
      [-1, 1].map((sign) => (low + high + (sign * size[axis]) / Math.min(scales[axis], maxScale)) / 2)));
  }

  draw(xRange, yRange) {
    const { nodes, selected, width, height } = this;
    this.ranges = [xRange, yRange];
    const scale = width / (xRange[1] - xRange[0]);
    const shrink = Math.min(width / FULL_WIDTH, 1);
    const radii = nodes.map(({ pixels, radius }) => (radius ? Math.max(radius * scale, 4) : pixels * shrink));
    const zoomed = xRange[1] - xRange[0] < 0.99 * this.fittedSpan;
    const getCoordinates = (axis, edges) =>
      edges.flatMap(([u, v]) => [nodes[u].point[axis], nodes[v].point[axis], null]);
    const lines = this.layers.map(({ edges, line }) => (
      { mode: "lines", x: getCoordinates(0, edges), y: getCoordinates(1, edges), line, hoverinfo: "skip" }));
    const markers = {
      mode: "markers",
      x: nodes.map((node) => node.point[0]),
      y: nodes.map((node) => node.point[1]),
      hovertext: nodes.map((node) => node.hover.map(escapeHtml).join("<br>")),
      hoverinfo: "text",
      marker: {
        size: radii.map((radius) => 2 * radius),
        color: nodes.map((node) => node.color),
        symbol: nodes.map((node) => node.symbol ?? "circle"),
        opacity: nodes.map((node) => node.opacity ?? 1),
        line: {
          color: nodes.map((node) => (selected.has(node) ? TEXT_COLOR : "#fff")),
          width: nodes.map((node, i) => (selected.has(node) ? Math.min(radii[i] / 4, 2.5) : 0.8)),
        },
      },
    };
    const layout = {
      width, height,
      xaxis: { visible: false, range: [...xRange] },
      yaxis: { visible: false, range: [...yRange] },
      margin: { l: 0, r: 0, t: 0, b: 0 },
      font: FONT,
      showlegend: false,
      hovermode: "closest",
      hoverlabel: { bgcolor: "#fff", bordercolor: "#c3cad4", font: { ...FONT, size: 13 } },
      // On a touch screen, a drag scrolls the page unless the plot is zoomed in.
      dragmode: matchMedia("(pointer: coarse)").matches && !zoomed ? false : "pan",
    };
    // Passing the config again would reinitialize Plotly, and two quick redraws would then loop.
    const config = this.element.data ? undefined : {
      displaylogo: false,
      displayModeBar: true,
      showTips: false,
      doubleClick: false,
      modeBarButtons: [
        ["zoomIn2d", "zoomOut2d", { name: "Show all", icon: Plotly.Icons.home, click: () => this.fitView() }],
      ],
    };
    this.renderPromise = Plotly.react(this.element, [...lines, markers, ...this.placeLabels(radii)], layout, config);
  }

  /**
   * Place as many labels as fit without overlap, larger nodes first. Return two traces: the labels
   * inside their markers, and the others.
   */
  placeLabels(radii) {
    const { nodes, selected, width, height, ranges: [[left, right], [bottom, top]] } = this;
    const xScale = width / (right - left), yScale = height / (top - bottom);
    const getPriority = (i) => (selected.size === 1 && selected.has(nodes[i]) ? Number.MAX_VALUE : radii[i]);
    const getHalfWidth = (text) => textContext.measureText(text).width / 2 + 2;
    const centers = nodes.map(({ point: [x, y] }) => [(x - left) * xScale, (y - bottom) * yScale]);
    const placed = [];
    let remainingArea = MAX_LABEL_COVERAGE * width * height;
    for (const i of [...nodes.keys()].sort((a, b) => getPriority(b) - getPriority(a))) {
      const { color, longName, opacity = 1 } = nodes[i], [x, y] = centers[i], r = radii[i];
      const name = longName && getHalfWidth(longName) + 4 < r ? longName : nodes[i].name;
      const w = getHalfWidth(name), h = FONT.size / 2 + 1;
      const inside = Math.max(w, h + 1) <= r + 0.5;
      const offsets = inside ? [[0, 0]] : [[0, r + h], [0, -r - h], [r + w, 0], [-r - w, 0]];
      const candidates = offsets.map(([dx, dy]) => ({ x: x + dx, y: y + dy, w })).filter((box) =>
        box.x > w && box.x < width - w && box.y > h && box.y < height - h &&
        placed.every((o) => Math.abs(o.x - box.x) > o.w + w || Math.abs(o.y - box.y) > 2 * h));
      const unobstructed = candidates.find((box) => inside || centers.every(([u, v], j) =>
        j === i || Math.abs(u - box.x) > w + radii[j] / 2 || Math.abs(v - box.y) > h + radii[j] / 2));
      const box = unobstructed ?? (placed.length < FORCED_LABELS ? candidates[0] : undefined);
      if (box && (inside || remainingArea > 0)) {
        placed.push({ ...box, name, inside, color: inside && opacity === 1 && isDark(color) ? "#fff" : TEXT_COLOR });
        remainingArea -= inside ? 0 : 4 * w * h;
      }
    }
    return [true, false].map((inside) => {
      const boxes = placed.filter((box) => box.inside === inside);
      return {
        mode: "text",
        // Plotly would drop a trace with no points.
        x: [...boxes.map((box) => left + box.x / xScale), null],
        y: [...boxes.map((box) => bottom + box.y / yScale), null],
        text: boxes.map((box) => escapeHtml(box.name)),
        textfont: { color: boxes.map((box) => box.color) },
        hoverinfo: "skip",
      };
    });
  }
}

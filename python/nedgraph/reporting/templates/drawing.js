// Converts networks and maps to the nodes and edge layers of a NetworkPlot.

const UNCERTAIN_OPACITY = 0.35;

function buildVertexNodes(level, network, points) {
  const maxDegree = Math.max(...network.degrees, 1);
  const maxRadius = Math.min(Math.max(90 / Math.sqrt(points.length), 8), 15);
  return points.map((point, i) => {
    const name = network.names[i], degree = network.degrees[i], cluster = level.clusters[network.clusters[i]];
    const confidence = network.confidence?.[i] ?? 1, isUncertain = confidence < data.min_confidence;
    const facts = [
      cluster && `cluster ${cluster.label}`,
      `${network.hasAllEdges?.[i] === false ? "at least " : ""}${pluralize(degree, "neighbor")}`,
      isUncertain && `confidence ${formatPercent(confidence)}`,
      network.is_shared?.[i] && "shared",
    ];
    return {
      point, name, cluster,
      vertex: network.vertices[i],
      color: cluster?.color ?? data.singleton_color,
      opacity: isUncertain ? UNCERTAIN_OPACITY : 1,
      pixels: maxRadius * (0.35 + 0.65 * Math.sqrt(degree / maxDegree)),
      symbol: network.is_shared?.[i] ? "diamond" : network.sides?.[i] ? "square" : "circle",
      hover: [name, facts.filter(Boolean).join(", ")],
    };
  });
}

function buildEdgeLayers({ edges, negative = [] }) {
  const opacity = Math.min(Math.max(7 / Math.sqrt(edges.length + negative.length + 1), 0.2), 0.6);
  return [
    { edges, line: { color: `rgba(91, 102, 117, ${opacity})`, width: 0.8 } },
    { edges: negative, line: { color: `rgba(192, 57, 43, ${opacity})`, width: 1, dash: "dot" } },
  ];
}

function buildDiscNodes({ clusters, map: { points, radii } }) {
  return points.map((point, rank) => {
    const cluster = clusters[rank], { label, color, size, hub_names, center } = cluster;
    const hover = [`Cluster ${label}: ${pluralize(size, "vertex", "vertices")}`, hub_names];
    const longName = isNaN(center) ? `${label} · ${center}` : label;
    return { point, cluster, color, hover, longName, name: label, radius: radii[rank] };
  });
}

/** Return a layer per line width, because all lines of a Plotly trace have the same width. */
function buildLinkLayers({ edges, weights }) {
  return [1, 2, 3, 4, 5].map((width) => ({
    edges: edges.filter((_, i) => Math.max(Math.ceil(5 * Math.sqrt(weights[i])), 1) === width),
    line: { color: "rgba(91, 102, 117, 0.3)", width: 0.9 * width },
  }));
}

/** Draw the map of a level. `onClick` receives the clicked node. */
function drawMap(element, level, onClick) {
  const { map } = level;
  const nodes = map.radii ? buildDiscNodes(level) : buildVertexNodes(level, map, map.points);
  return new NetworkPlot(element, nodes, map.radii ? buildLinkLayers(map) : buildEdgeLayers(map), (i) => onClick(nodes[i]));
}

/** Lay out and draw a network. `onClick` receives the clicked node. */
function drawNetwork(element, level, network, onClick) {
  const nodes = buildVertexNodes(level, network, computeLayout(network.names.length, network.edges));
  return new NetworkPlot(element, nodes, buildEdgeLayers(network), (i) => onClick(nodes[i]));
}

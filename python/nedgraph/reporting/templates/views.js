// The three views of the cluster panel. Each has a `network` and its `caption`, and may have a
// `selection` to describe.

const weightUnit = data.weighted ? "weight" : "edges";
const formatOmittedEdges = ({ omitted }) => (omitted ? `, without ${formatInteger(omitted)} of their edges` : "");

function buildClusterView({ size, network }) {
  const members = network.names.length < size
    ? `${formatInteger(network.names.length)} members around the strongest hub are drawn`
    : "All members are drawn";
  return { network, caption: `${members}${formatOmittedEdges(network)}.` };
}

function describeVertex(level, table, row) {
  const { node, label, strength, inner_strength, confidence, other_clusters } = table.columns;
  let text = `${label?.[row] ? ` (${node[row]})` : ""} is in this cluster`;
  if (level === mainLevel) {
    if (strength?.[row]) {
      const [inner, total] = [inner_strength[row], strength[row]].map(formatNumber);
      text += `, with ${inner} of its ${data.weighted ? `weight of ${total}` : `${total} edges`}`;
    }
    if (confidence) text += ` (confidence ${formatPercent(confidence[row])})`;
    if (other_clusters?.[row]) text += `, and also in ${truncateText(other_clusters[row].join(", "))}`;
  }
  return [createElement("b", {}, table.getName(row)), `${text}.`];
}

/** Show a vertex with its neighbors or, if the file lacks some of them, in its cluster's network. */
function buildVertexView(level, table, edgeList, cluster, vertex) {
  const row = table.getRow(vertex), hasAllEdges = edgeList.hasAllEdges(vertex);
  const selection = row >= 0 && describeVertex(level, table, row);
  if (row < 0 || (!hasAllEdges && cluster?.network.vertices.includes(vertex))) {
    return { ...buildClusterView(cluster), selection };
  }
  const arcs = findArcs(edgeList, (source) => source === vertex);
  const drawnArcs = arcs.slice(0, data.max_drawn_members);
  const neighbors = new Set(drawnArcs.map(([, target]) => target));
  const otherArcs = findArcs(edgeList, (source, target) => source < target && neighbors.has(source) && neighbors.has(target));
  const network = buildNetwork(level, table, edgeList, [vertex, ...neighbors], [...drawnArcs, ...otherArcs]);
  const fraction = drawnArcs.length < arcs.length ? `${drawnArcs.length} of ` : "";
  const caption = `It is drawn with ${fraction}its ${pluralize(arcs.length, "neighbor")}` +
    `${hasAllEdges ? "" : " in this file, which lacks some edges"}${formatOmittedEdges(network)}.`;
  return { network, caption, selection };
}

/** Show the edges between two clusters. The view's `bridges` has the list of each side. */
function buildPairView(level, table, edgeList, cluster, target) {
  const arcs = sortByValue(findCutArcs(level, table, edgeList, cluster.key, target.key));
  const reversedArcs = arcs.map(([u, v, weight]) => [v, u, weight]);
  const bridges = [arcs, reversedArcs].map((each) => listBridges(table, edgeList, each));
  const vertices = new Set();
  for (const [u, v] of arcs) {
    if (vertices.size + 2 <= data.max_drawn_members) vertices.add(u).add(v);
  }
  const drawnArcs = arcs.filter(([u, v]) => vertices.has(u) && vertices.has(v));
  const scope = edgeList.completeVertices ? " in this file, which lacks some edges" : "";
  const selection = [createElement("b", {}, pluralize(arcs.length, "edge")), ` to cluster ${target.label}${scope}.`];
  if (!arcs.length) return { ...buildClusterView(cluster), selection, bridges };
  const network = buildNetwork(level, table, edgeList, [...vertices], drawnArcs);
  const fraction = network.edges.length < arcs.length ? `${formatInteger(network.edges.length)} of the` : "The";
  return { network, caption: `${fraction} edges between the two clusters are drawn.`, selection, bridges };
}

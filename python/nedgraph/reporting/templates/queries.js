// Queries of the vertex table and the edge list. Member lists have the format of a profile's:
// [vertex, name, value]. An edge list is empty unless rows and vertices have the same indices.

const MAX_DRAWN_EDGES = 750;

const sortByValue = (members) => members.sort((a, b) => b[2] - a[2] || a[0] - b[0]);

/** Return the members for whose row `getValue` is not undefined. */
function listMembers(table, getValue) {
  return table.columns.node.flatMap((_, row) => {
    const value = getValue(row);
    return value === undefined ? [] : [[table.getVertex(row), table.getName(row), value]];
  });
}

function listUncertainMembers(table, key) {
  const { cluster, confidence } = table.columns;
  const getValue = (row) => (cluster[row] === key && confidence[row] < data.min_confidence ? confidence[row] : undefined);
  return listMembers(table, getValue).sort((a, b) => a[2] - b[2]);
}

function listSharedMembers(table, key) {
  const { cluster, other_clusters } = table.columns;
  return listMembers(table, (row) => {
    const keys = other_clusters[row] && [cluster[row], ...other_clusters[row]];
    return keys?.includes(key) ? truncateText(keys.join(", ")) : undefined;
  });
}

/** Return the positive arcs from cluster `key` to cluster `targetKey`, or by default to any other. */
function findCutArcs(level, table, edgeList, key, targetKey) {
  const keys = table.columns[level.columnName], arcs = [];
  edgeList.forEachArc((source, target, weight) => {
    const isCut = keys[source] === key && keys[target] !== key && (targetKey ?? keys[target]) === keys[target];
    if (isCut && weight > 0) arcs.push([source, target, weight]);
  });
  return arcs;
}

/** Return the sources of `arcs` with their total weights, omitting those whose total may be partial. */
function listBridges(table, edgeList, arcs) {
  const totals = new Map();
  for (const [source, , weight] of arcs) {
    if (edgeList.hasAllEdges(source)) totals.set(source, (totals.get(source) ?? 0) + weight);
  }
  return sortByValue(Array.from(totals, ([vertex, weight]) => [vertex, table.getName(vertex), weight]));
}

/** Return the arcs that satisfy `predicate(source, target)`, by descending absolute weight. */
function findArcs(edgeList, predicate) {
  const arcs = [];
  edgeList.forEachArc((source, target, weight) => predicate(source, target) && arcs.push([source, target, weight]));
  return arcs.sort((a, b) => Math.abs(b[2]) - Math.abs(a[2]));
}

/** Return `vertices` with the first `MAX_DRAWN_EDGES` of their `arcs`, in the format of a profile's network. */
function buildNetwork(level, table, edgeList, vertices, arcs) {
  const indices = new Map(vertices.map((vertex, index) => [vertex, index]));
  const rows = vertices.map((vertex) => table.getRow(vertex));
  const getColumn = (name) => table.columns[name] && rows.map((row) => table.columns[name][row]);
  const getPairs = (sign) => arcs.slice(0, MAX_DRAWN_EDGES)
    .filter(([, , weight]) => Math.sign(weight) === sign)
    .map(([source, target]) => [indices.get(source), indices.get(target)]);
  return {
    vertices,
    names: rows.map((row) => truncateText(table.getName(row))),
    degrees: vertices.map((vertex) => edgeList.degrees[vertex]),
    hasAllEdges: vertices.map((vertex) => edgeList.hasAllEdges(vertex)),
    clusters: getColumn(level.columnName).map((key) => level.rankByKey.get(key)),
    sides: getColumn("side"),
    confidence: level === mainLevel ? getColumn("confidence") : undefined,
    is_shared: getColumn("other_clusters"),
    edges: getPairs(1),
    negative: getPairs(-1),
    omitted: Math.max(arcs.length - MAX_DRAWN_EDGES, 0),
  };
}

// The embedded data. Only the main level is parsed at startup; the rest is decompressed on first use.

const data = JSON.parse(getById("data").textContent);
const embeddedPromises = new Map();

/** Return a cached promise of `convert` applied to the compressed JSON in the element `id`. */
function loadEmbedded(id, convert) {
  if (!embeddedPromises.has(id)) {
    const text = atob(getById(id).textContent);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    embeddedPromises.set(id, new Response(stream).json().then(convert));
  }
  return embeddedPromises.get(id);
}

function decodeDeltas(deltas) {
  let sum = 0;
  return deltas && Int32Array.from(deltas, (delta) => (sum += delta));
}

/** One partition: the profiles of its listed clusters by rank, its map, and its table's elements. */
class Level {
  constructor(index, { clusters, map, column_name }, tableElements) {
    Object.assign(this, { index, clusters, map, columnName: column_name, tableElements });
    this.rankByKey = new Map(clusters.map((cluster, rank) => [cluster.key, rank]));
  }

  /** Return the profile of a cluster, if it is listed. `key` may be the string from a URL. */
  findCluster(key) {
    return this.clusters[this.rankByKey.get(key)] ?? this.clusters.find((cluster) => String(cluster.key) === key);
  }
}

/** Columns with a row per vertex. In a truncated table, a row's index differs from its vertex's. */
class VertexTable {
  constructor({ vertex_deltas, ...columns }) {
    Object.assign(this, { columns, vertices: decodeDeltas(vertex_deltas), length: columns.node.length });
  }

  /** Return the row of a vertex, or -1. */
  getRow(vertex) {
    return this.vertices?.indexOf(vertex) ?? (vertex < this.length ? vertex : -1);
  }

  getVertex(row) {
    return this.vertices?.[row] ?? row;
  }

  getName(row) {
    return this.columns.label?.[row] || String(this.columns.node[row]);
  }

  getClusterKey(level, row) {
    return this.columns[level.columnName][row];
  }
}

/** Undirected edges. If the list is truncated, only some vertices have all of theirs. */
class EdgeList {
  constructor({ source_deltas, target_deltas, weights, complete_deltas }) {
    Object.assign(this, { sources: decodeDeltas(source_deltas), targets: decodeDeltas(target_deltas), weights });
    this.completeVertices = complete_deltas && new Set(decodeDeltas(complete_deltas));
    this.degrees = new Int32Array(data.n_nodes);
    this.forEachArc((source, _, weight) => (this.degrees[source] += weight > 0));
  }

  hasAllEdges(vertex) {
    return this.completeVertices?.has(vertex) ?? true;
  }

  /** Call `callback(source, target, weight)` for both directions of each edge. */
  forEachArc(callback) {
    const { sources, targets, weights } = this;
    for (let i = 0; i < sources.length; i++) {
      callback(sources[i], targets[i], weights?.[i] ?? 1);
      callback(targets[i], sources[i], weights?.[i] ?? 1);
    }
  }
}

const mainLevel = new Level(data.main_level, data, [...getById("table-box").children]);
const hasLevel = (index) => index === data.main_level || getById(`level-${index}`) !== null;
const loadVertexTable = () => loadEmbedded("vertices", (content) => new VertexTable(content));
const loadEdgeList = () => loadEmbedded("edges", (content) => new EdgeList(content));

async function loadLevel(index) {
  if (index === data.main_level || !hasLevel(index)) return mainLevel;
  return loadEmbedded(`level-${index}`, (content) =>
    new Level(index, content, [...createElement("div", { innerHTML: content.table_html }).children]));
}

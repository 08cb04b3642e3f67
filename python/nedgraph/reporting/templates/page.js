// Navigation. A route has a `level` index and a `cluster` key, and optionally a `vertex` index or
// the key of a second cluster, `to`. The URL's fragment stores it, for reloads and links.

let currentLevel = mainLevel, mapPlot, clusterPlot, lastRenderId = 0;

function parseRoute() {
  const { level, cluster, vertex, to } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const parseIndex = (text) => (/^\d+$/.test(text) ? Number(text) : undefined);
  return { level: parseIndex(level), cluster, vertex: parseIndex(vertex), to };
}

/** Show a route of the current level by default, and move the focus to the element `focusId`. */
async function navigate(changes, focusId = "cluster-title") {
  const route = { level: currentLevel.index, ...changes };
  const fragment = `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;
  // A frame, as in a notebook, shares its history with the page around it.
  if (window === top && fragment !== location.hash) history.pushState(null, "", fragment);
  if (!(await renderRoute(route))) return;
  getById(focusId).focus({ preventScroll: true });
  const offset = getById("cluster").getBoundingClientRect().top;
  const isOutOfView = offset < -innerHeight / 4 || offset > 0.7 * innerHeight;
  if (focusId === "cluster-title" && isOutOfView) getById("cluster").scrollIntoView();
}

function showLevel(level) {
  currentLevel = level;
  if (getById("level")) getById("level").value = level.index;
  getById("table-box").replaceChildren(...level.tableElements);
  const element = createElement("div", { id: "map", className: "plot" });
  mapPlot?.dispose();
  getById("map").replaceWith(element);
  mapPlot = drawMap(element, level, ({ cluster, vertex }) => navigate(cluster ? { cluster: cluster.key } : { vertex }));
}

/** Render a route. Return false if there are no clusters, or if a later call has superseded it. */
async function renderRoute(route) {
  const renderId = ++lastRenderId, needsEdges = route.vertex !== undefined || route.to !== undefined;
  const [level, table, edgeList] = await Promise.all([loadLevel(route.level), ...(needsEdges ? [loadVertexTable(), loadEdgeList()] : [])]);
  if (renderId !== lastRenderId || !level.clusters.length) return false;
  if (level !== currentLevel || !mapPlot) showLevel(level);

  const row = route.vertex === undefined ? -1 : table.getRow(route.vertex);
  const key = row < 0 ? (level.findCluster(route.cluster) ?? level.clusters[0]).key : table.getClusterKey(level, row);
  const cluster = level.findCluster(key), target = level.findCluster(route.to);
  let view;
  if (route.vertex !== undefined) view = buildVertexView(level, table, edgeList, cluster, route.vertex);
  else if (target && target !== cluster) view = buildPairView(level, table, edgeList, cluster, target);
  else view = buildClusterView(cluster);

  const open = (changes, focusId) => navigate({ cluster: key, ...changes }, focusId);
  const element = createElement("div", { id: "network", className: "plot" });
  const hasOwnNetwork = cluster && view.network !== cluster.network;
  clusterPlot?.dispose();
  getById("cluster").replaceChildren(
    createElement("h3", { id: "cluster-title", tabIndex: -1 }, createSwatch(cluster), `Cluster ${cluster?.label ?? truncateText(key)}`),
    cluster ? createClusterSummary(level, cluster, open) : createHint("This file has no details of this cluster."),
    view.selection ? createElement("p", { id: "selection" }, ...view.selection) : "",
    element,
    createHint(`${view.caption} `, hasOwnNetwork && createLink("Show the cluster", () => open({}))),
  );
  getById("details").replaceChildren(...(cluster ? createClusterLists(level, cluster, target, view, open) : []));
  clusterPlot = drawNetwork(element, level, view.network, ({ vertex }) => open({ vertex }));
  if (route.vertex !== undefined) clusterPlot.select((node) => node.vertex === route.vertex);
  mapPlot.select((node) => cluster && node.cluster === cluster);
  markTableRow(level, cluster);
  return true;
}

new VertexSearch(() => currentLevel, (vertex) => navigate({ vertex }));
getById("level")?.addEventListener("change", ({ target }) => navigate({ level: Number(target.value) }, "level"));
getById("table-box").onclick = ({ target }) => {
  const header = target.closest("thead th"), row = target.closest("tbody tr");
  if (header) sortTable(currentLevel, header);
  if (row) navigate({ cluster: currentLevel.clusters[row.dataset.rank].key });
};
for (const button of document.querySelectorAll(".downloads button")) {
  button.onclick = async () => {
    const { table: name, format } = button.dataset, table = await loadVertexTable();
    downloadTable(name, format, name === "vertices" ? table.columns : getClusterColumns(currentLevel, table));
  };
}
onpopstate = () => renderRoute(parseRoute());
if ((await renderRoute(parseRoute())) && location.hash) getById("cluster").scrollIntoView();
document.body.dataset.ready = "true";

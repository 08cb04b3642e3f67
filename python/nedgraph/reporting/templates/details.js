// The text and lists that describe a cluster. `open(changes, focusId)` navigates from it.

function createClusterSummary(level, cluster, open) {
  const { size, right_size, edges, conductance, p_value, center, center_vertex, parent } = cluster;
  const sides = right_size === null ? "" : ` (${formatInteger(size - right_size)} left, ${formatInteger(right_size)} right)`;
  const facts = [
    p_value !== null && `${p_value <= data.significance_level ? "Significant" : "Not significant"} (${formatPValue(p_value)})`,
    pluralize(size, "vertex", "vertices") + sides,
    `${formatPercent(size / data.n_nodes)} of the graph`,
    pluralize(edges, "inner edge"),
    conductance !== null && `conductance ${formatNumber(conductance)}`,
  ];
  const parentName = level.index === data.main_level ? "broader group" : "cluster";
  const parentLink = parent && hasLevel(level.index - 1) &&
    createLink(`part of ${parentName} ${parent[1]}`, () => open({ level: level.index - 1, cluster: parent[0] }));
  return createHint(
    `${facts.filter(Boolean).join(" · ")} · `,
    createLink(`center ${center}`, () => open({ vertex: center_vertex })),
    parentLink && " · ",
    parentLink,
  );
}

/** Create the menu of clusters to list the bridges to, with the closest neighbors first. */
function createTargetSelect({ clusters }, cluster, target, open) {
  const ranks = new Set([...cluster.neighbors.map(([rank]) => rank), ...clusters.keys()]);
  const options = [...ranks].filter((rank) => clusters[rank] !== cluster).map((rank) =>
    new Option(`to cluster ${clusters[rank].label}`, rank, false, clusters[rank] === target));
  const onchange = (event) => open({ to: clusters[event.target.value]?.key }, "bridge-target");
  return createElement("select", { id: "bridge-target", ariaLabel: "Bridges to", onchange },
    new Option("to any other cluster", ""), ...options);
}

function createBridgeLists(level, cluster, target, view, describe, open) {
  const options = {
    id: "bridges",
    title: "Bridges",
    control: createTargetSelect(level, cluster, target, open),
    describe,
    emptyText: "None.",
  };
  if (view.bridges) {
    const [entries, targetEntries] = view.bridges;
    return [
      createList({ ...options, entries, unit: `${weightUnit} to cluster ${target.label}` }),
      createList({
        ...options, id: "target-bridges", title: `Bridges in ${target.label}`, control: undefined,
        entries: targetEntries, unit: `${weightUnit} to cluster ${cluster.label}`,
      }),
    ];
  }
  async function loadEntries() {
    const [table, edgeList] = await Promise.all([loadVertexTable(), loadEdgeList()]);
    return listBridges(table, edgeList, findCutArcs(level, table, edgeList, cluster.key));
  }
  const unit = `${weightUnit} to other clusters`;
  return [createList({ ...options, entries: cluster.bridges, count: cluster.n_bridges, loadEntries, unit })];
}

function createClusterLists(level, cluster, target, view, open) {
  const describeMember = (format) => ([vertex, name, value]) => [name, format(value), () => open({ vertex })];
  return [
    cluster.children && hasLevel(level.index + 1) && createList({
      id: "children", title: "Subclusters", unit: "vertices", emptyText: "It is not split further.",
      ...(cluster.n_children > 1 ? { entries: cluster.children, count: cluster.n_children } : { entries: [] }),
      describe: ([key, label, size]) =>
        [`Cluster ${label}`, formatInteger(size), () => open({ level: level.index + 1, cluster: key })],
    }),
    createList({
      id: "hubs", title: "Hubs", unit: `most ${weightUnit} inside`, emptyText: "No edge lies inside.",
      entries: cluster.hubs, describe: describeMember(formatNumber),
    }),
    ...createBridgeLists(level, cluster, target, view, describeMember(formatNumber), open),
    createList({
      id: "neighbors", title: "Neighbors", unit: `fraction of ${weightUnit} out`, emptyText: "None in this report.",
      entries: cluster.neighbors, count: cluster.n_neighbors,
      describe([rank, fraction]) {
        const other = level.clusters[rank];
        return [[createSwatch(other), `Cluster ${other.label}`], formatPercent(fraction), () => open({ cluster: other.key })];
      },
    }),
    data.has_attributes && createList({
      id: "attributes", title: "Over-represented", unit: "here / overall", emptyText: "No value stands out.",
      entries: cluster.attributes, count: cluster.n_attributes,
      describe: ({ text, fraction, overall_fraction }) => [text, `${formatPercent(fraction)} / ${formatPercent(overall_fraction)}`],
    }),
    cluster.uncertain && createList({
      id: "uncertain", title: "Uncertain", unit: "confidence", emptyText: "None.",
      entries: cluster.uncertain, count: cluster.n_uncertain, describe: describeMember(formatPercent),
      loadEntries: async () => listUncertainMembers(await loadVertexTable(), cluster.key),
    }),
    cluster.shared && createList({
      id: "shared", title: "Shared", unit: "member of", emptyText: "None.",
      entries: cluster.shared, count: cluster.n_shared, describe: describeMember(String),
      loadEntries: async () => listSharedMembers(await loadVertexTable(), cluster.key),
    }),
  ].filter(Boolean);
}

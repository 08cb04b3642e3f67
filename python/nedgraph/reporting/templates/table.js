// The table of clusters: its selection, its sort order, and its content for a download.

const TABLE_HUB_COUNT = 3;
const getTableRows = () => [...document.querySelectorAll("#clusters tbody tr")];

function markTableRow(level, cluster) {
  for (const row of getTableRows()) row.ariaCurrent = level.clusters[row.dataset.rank] === cluster;
}

function sortTable(level, header) {
  const { column } = header.dataset, values = level.clusters.map((cluster) => cluster[column]);
  const startsAscending = header.classList.contains("text") || column === "p_value";
  const isAscending = header.ariaSort ? header.ariaSort === "descending" : startsAscending;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = isAscending ? "ascending" : "descending";
  const isNumeric = values.every((value) => typeof value !== "string");
  const compare = isNumeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const rows = getTableRows().sort((...pair) => {
    const [a, b] = pair.map((row) => values[row.dataset.rank]);
    return (a === null) - (b === null) || (isAscending ? 1 : -1) * compare(a, b); // Missing values go last.
  });
  getById("clusters").tBodies[0].append(...rows);
}

/** Return the displayed columns in the displayed order, with full names and a column per hub. */
function getClusterColumns(level, table) {
  const clusters = getTableRows().map((row) => level.clusters[row.dataset.rank]);
  const getFullName = (vertex, name) => (table.getRow(vertex) < 0 ? name : table.getName(table.getRow(vertex)));
  const columns = { cluster: clusters.map(({ key }) => key) };
  for (const { dataset: { column } } of document.querySelectorAll("#clusters thead th:not(:first-child)")) {
    if (column === "hub_names") {
      for (let i = 0; i < TABLE_HUB_COUNT; i++) {
        columns[`hub_${i + 1}`] = clusters.map(({ hubs }) => hubs[i] && getFullName(...hubs[i]));
      }
    } else {
      columns[column] = clusters.map((cluster) =>
        (column === "center" ? getFullName(cluster.center_vertex, cluster.center) : cluster[column]));
    }
  }
  return columns;
}

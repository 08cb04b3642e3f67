// Saves columns as a CSV file or a workbook.

/** Quote a cell. An apostrophe stops spreadsheets from evaluating it; nedgraph removes it. */
function formatCsvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?='*[\s=+\-@])|\s'*$/g, "$&'").replaceAll('"', '""')}"`;
}

/** Return the Blob parts of a CSV file. Without the byte order mark, Excel does not read UTF-8. */
const createCsv = (rows) => ["\ufeff", rows.map((cells) => `${cells.map(formatCsvCell).join(",")}\n`).join("")];

/** Download `columns` as `name`.csv or `name`.xlsx. A cell that is an array is written as JSON. */
async function downloadTable(name, format, columns) {
  const values = Object.values(columns);
  const getCell = (value) => (Array.isArray(value) ? JSON.stringify(value) : value);
  const rows = [Object.keys(columns), ...values[0].map((_, row) => values.map((cells) => getCell(cells[row])))];
  const blob = format === "csv"
    ? new Blob(createCsv(rows), { type: "text/csv" })
    : new Blob(await createWorkbook(rows), { type: `${SPREADSHEET_TYPE}.sheet` });
  createElement("a", { href: URL.createObjectURL(blob), download: `${name}.${format}` }).click();
}

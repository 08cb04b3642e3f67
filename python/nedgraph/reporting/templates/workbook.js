// Writes an Excel workbook. Unlike CSV, it has cell types, so that a name such as 007 stays text.

const SCHEMAS = "http://schemas.openxmlformats.org";
const SPREADSHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const MAX_EXACT_CELL_NUMBER = 1e15; // Spreadsheets keep 15 digits.

function formatWorkbookCell(value) {
  if (value === null || value === undefined) return "<c/>";
  if (typeof value === "number" && Math.abs(value) < MAX_EXACT_CELL_NUMBER) return `<c><v>${value}</v></c>`;
  // _xHHHH_ encodes the characters that XML lacks, and the underscore of a literal _xHHHH_.
  const text = escapeHtml(String(value)).replace(/[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-f]{4}_)/gi,
    (character) => `_x${character.charCodeAt(0).toString(16).padStart(4, "0")}_`);
  return `<c t="inlineStr"><is><t xml:space="preserve">${text}</t></is></c>`;
}

/** Return the Blob parts of a workbook with one sheet of `rows`. */
function createWorkbook(rows) {
  const formatRelationship = (type, target) => `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">` +
    `<Relationship Id="r" Type="${SCHEMAS}/officeDocument/2006/relationships/${type}" Target="${target}"/></Relationships>`;
  return createZip({
    "[Content_Types].xml": [
      `<Types xmlns="${SCHEMAS}/package/2006/content-types">`,
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>',
      `<Override PartName="/xl/workbook.xml" ContentType="${SPREADSHEET_TYPE}.sheet.main+xml"/>`,
      `<Override PartName="/xl/worksheets/sheet1.xml" ContentType="${SPREADSHEET_TYPE}.worksheet+xml"/></Types>`,
    ],
    "_rels/.rels": [formatRelationship("officeDocument", "xl/workbook.xml")],
    "xl/_rels/workbook.xml.rels": [formatRelationship("worksheet", "worksheets/sheet1.xml")],
    "xl/workbook.xml": [
      `<workbook xmlns="${SCHEMAS}/spreadsheetml/2006/main" xmlns:r="${SCHEMAS}/officeDocument/2006/relationships">`,
      '<sheets><sheet name="Sheet1" sheetId="1" r:id="r"/></sheets></workbook>',
    ],
    "xl/worksheets/sheet1.xml": [
      `<worksheet xmlns="${SCHEMAS}/spreadsheetml/2006/main"><sheetData>`,
      ...rows.map((cells, index) => `<row r="${index + 1}">${cells.map(formatWorkbookCell).join("")}</row>`),
      "</sheetData></worksheet>",
    ],
  });
}

/** Return the Blob parts of a ZIP archive. `files` maps each ASCII path to its strings. */
async function createZip(files) {
  const encode16 = (...values) => values.flatMap((value) => [value & 255, (value >>> 8) & 255]);
  const encode32 = (value) => encode16(value, value >>> 16);
  const [VERSION, DEFLATE, FIRST_DATE] = [20, 8, 33];
  const parts = [], directory = [];
  let offset = 0;
  for (const [path, strings] of Object.entries(files)) {
    // A gzip stream is a 10-byte header, the deflated data, the CRC-32 and the size.
    const gzip = new Uint8Array(await new Response(new Blob(strings).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer());
    const deflated = gzip.subarray(10, -8), name = new TextEncoder().encode(path);
    const fields = [
      ...encode16(VERSION, 0, DEFLATE, 0, FIRST_DATE), ...gzip.subarray(-8, -4), ...encode32(deflated.length),
      ...gzip.subarray(-4), ...encode16(name.length, 0),
    ];
    const localHeader = Uint8Array.of(...encode32(0x04034b50), ...fields, ...name);
    directory.push(...encode32(0x02014b50), ...encode16(VERSION), ...fields, ...encode16(0, 0, 0, 0, 0), ...encode32(offset), ...name);
    parts.push(localHeader, deflated);
    offset += localHeader.length + deflated.length;
  }
  const count = Object.keys(files).length;
  const endRecord = [...encode32(0x06054b50), ...encode16(0, 0, count, count), ...encode32(directory.length), ...encode32(offset), 0, 0];
  return [...parts, Uint8Array.from([...directory, ...endRecord])];
}

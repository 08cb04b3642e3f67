// The vertex search: a combobox whose list grows as it is scrolled.

const MATCH_PAGE_LENGTH = 50;
// Unicode does not decompose these into a base letter and an accent.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };

/** Return a value as lowercase text without accents. */
function foldText(value) {
  if (typeof value !== "string") return String(value ?? "");
  return value.normalize("NFKD").toLowerCase().replace(/[\p{M}øłđıßæœς]/gu, (letter) => PLAIN_LETTERS[letter] ?? "");
}

/** Return the rows in which any of `columns` matches: exact matches, then prefixes, then substrings. */
function findRows(columns, query) {
  const groups = [[], [], [], []];
  for (let row = 0; row < columns[0].length; row++) {
    let group = 3;
    for (const column of columns) {
      const index = column[row].indexOf(query);
      if (index >= 0) group = Math.min(group, column[row] === query ? 0 : index === 0 ? 1 : 2);
    }
    if (group < 3) groups[group].push(row);
  }
  return groups.flat();
}

class VertexSearch {
  /** `getLevel` returns the displayed level, and `onSelect` receives a vertex. */
  constructor(getLevel, onSelect) {
    Object.assign(this, { getLevel, onSelect, input: getById("search"), list: getById("matches"), rows: [] });
    const { input, list } = this;
    input.oninput = input.onfocus = () => (this.updatePromise = this.updateMatches());
    input.onblur = () => this.setExpanded(false);
    input.onkeydown = (event) => this.handleKey(event);
    getById("search-popup").onmousedown = (event) => event.preventDefault(); // The input keeps the focus.
    list.onscroll = () => {
      if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) this.appendOptions();
    };
  }

  async updateMatches() {
    const table = (this.table = await loadVertexTable());
    this.foldedColumns ??= [table.columns.node, table.columns.label].filter(Boolean).map((column) => column.map(foldText));
    const query = foldText(this.input.value.trim());
    this.rows = query ? findRows(this.foldedColumns, query) : [];
    const scope = table.length < data.n_nodes ? ` among the ${formatInteger(table.length)} vertices in this file` : "";
    getById("match-count").textContent = pluralize(this.rows.length, "match", "matches") + scope;
    this.list.replaceChildren();
    this.setExpanded(query !== "" && document.activeElement === this.input);
    this.activateOption(0);
  }

  setExpanded(isExpanded) {
    getById("search-popup").hidden = !isExpanded;
    this.input.ariaExpanded = isExpanded;
  }

  appendOptions() {
    const { table } = this, level = this.getLevel(), start = this.list.children.length;
    this.list.append(...this.rows.slice(start, start + MATCH_PAGE_LENGTH).map((row, offset) => {
      const key = table.getClusterKey(level, row), cluster = level.clusters[level.rankByKey.get(key)];
      const name = table.getName(row) + (table.columns.label?.[row] ? ` (${table.columns.node[row]})` : "");
      const properties = { id: `match-${start + offset}`, role: "option", onclick: () => this.selectRow(row) };
      return createRow("li", name, [createSwatch(cluster), `cluster ${truncateText(key)}`], properties);
    }));
  }

  activateOption(index) {
    this.activeIndex = Math.max(Math.min(index, this.rows.length - 1), 0);
    if (this.activeIndex >= this.list.children.length) this.appendOptions();
    this.list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const option = this.list.children[this.activeIndex];
    this.input.setAttribute("aria-activedescendant", option?.id ?? "");
    option?.setAttribute("aria-selected", true);
    option?.scrollIntoView({ block: "nearest" });
  }

  async handleKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter" || event.key === "Escape")) return;
    event.preventDefault();
    await this.updatePromise;
    this.setExpanded(event.key !== "Escape" && this.input.value.trim() !== "");
    if (step) this.activateOption(this.activeIndex + step);
    if (event.key === "Enter" && this.rows.length) this.selectRow(this.rows[this.activeIndex]);
  }

  selectRow(row) {
    this.setExpanded(false);
    this.onSelect(this.table.getVertex(row));
  }
}

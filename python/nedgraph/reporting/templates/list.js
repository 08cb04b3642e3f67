// A titled list that starts short, expands on request, and says how many entries it lacks.

const INITIAL_LIST_LENGTH = 6;
const LIST_PAGE_LENGTH = 500;

/**
 * Create the list. `entries` are the first of `count`, and the optional `loadEntries` returns a
 * promise of all that the file has. `describe(entry)` returns its name, value and click handler.
 */
function createList({ id, title, unit, entries, count = entries.length, loadEntries, describe, emptyText, control }) {
  const list = createElement("ul", { tabIndex: -1 }), footer = createHint();

  function showEntries(length) {
    list.replaceChildren(...entries.slice(0, length).map(describe).map(([name, value, onclick]) =>
      createElement("li", {}, createRow(onclick ? "button" : "div", name, value, { onclick }))));
    const shown = list.children.length, available = loadEntries ? count : entries.length;
    if (shown < available) {
      const text = count <= shown + LIST_PAGE_LENGTH ? "Show all" : `Show more than ${formatInteger(shown)} of`;
      footer.replaceChildren(createLink(`${text} ${formatInteger(count)}`, () => expandList(shown)));
    } else {
      footer.replaceChildren(shown < count ? `This file has ${formatInteger(shown)} of ${formatInteger(count)}.` : count ? "" : emptyText);
    }
  }

  async function expandList(shown) {
    if (loadEntries) {
      // A truncated file may lack some of the entries that are already shown.
      const loaded = await loadEntries(), known = new Set(entries.map(([vertex]) => vertex));
      entries = [...entries, ...loaded.filter(([vertex]) => !known.has(vertex))];
      loadEntries = undefined;
    }
    showEntries(shown + LIST_PAGE_LENGTH);
    (list.children[shown]?.querySelector("button") ?? list).focus();
  }

  showEntries(INITIAL_LIST_LENGTH);
  return createElement("div", { id }, createElement("h4", {}, title, createElement("span", {}, unit)), control, list, footer);
}

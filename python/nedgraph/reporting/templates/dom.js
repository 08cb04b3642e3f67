// Element constructors. User text enters the page only as text nodes, or escaped by a template.

const getById = (id) => document.getElementById(id);

/** Create an element. Children that are false, null or undefined are skipped. */
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const createHint = (...children) => createElement("p", { className: "hint" }, ...children);
const createLink = (text, onclick) => createElement("button", { type: "button", className: "link", onclick }, text);
const createSwatch = (cluster) => cluster && createElement("i", { className: "swatch", style: `background: ${cluster.color}` });

/** Create an element with `name` on the left and `value` on the right. Each may be an array. */
function createRow(tag, name, value, properties) {
  const cells = [name, value].map((content) => createElement("span", {}, ...[content].flat()));
  return createElement(tag, { className: "row", ...properties }, ...cells);
}

// Formatting of numbers and names.

const formatInteger = (value) => value.toLocaleString("en-US");
const pluralize = (count, singular, plural = `${singular}s`) => `${formatInteger(count)} ${count === 1 ? singular : plural}`;
const formatNumber = (value) =>
  (value >= 1000 && value < 1e15 ? formatInteger(Math.round(value)) : String(Number(value.toPrecision(3))));
const formatPercent = (fraction) => `${Number((100 * fraction).toPrecision(fraction < 0.1 ? 2 : 3))}%`;
const formatPValue = (value) => (value < 0.001 ? "p < 0.001" : `p = ${Number(value.toPrecision(2))}`);

function truncateText(value) {
  const characters = [...String(value)], maxLength = data.max_text_length;
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 3).join("")}...` : String(value);
}

// A matrix as a shaded table, so that the keyboard reaches its cells.

const FEW_LABELS = 6;
const MOST_LABELS = 21;
const LONGEST_LABEL = 22;

/**
 * The labels of the largest cells off the diagonal or, if a class is chosen, of its own cells.
 * One label, such as the background, tends to be in most of those. It is shown, but its cells come after the others.
 */
function shownLabels({ cells, labels }) {
  const ends = (some) => [...new Set(some.flatMap(([row, column]) => [row, column]))];
  const inOrder = (some) => some.slice(0, MOST_LABELS).sort((a, b) => a - b);
  if (ends(cells).length <= MOST_LABELS) return inOrder(ends(cells));

  const chosen = labels.indexOf(page.chosen.class);
  const ofChosen = cells.filter(([row, column]) => row === chosen || column === chosen);
  if (ofChosen.length) return inOrder(ends(ofChosen.sort((a, b) => b[2] - a[2])));

  const confusions = labels.map(() => 0);
  for (const [row, column, count] of cells.filter(([row, column]) => row !== column)) {
    confusions[row] += count;
    confusions[column] += count;
  }
  const hub = confusions.indexOf(confusions.reduce((a, b) => Math.max(a, b)));
  const lateness = ([row, column]) => 2 * (row === column) + (row === hub || column === hub);
  return inOrder(ends([[hub, hub], ...[...cells].sort((a, b) => lateness(a) - lateness(b) || b[2] - a[2])]));
}

function matrixCard(matrix, section) {
  const { labels, rowName, columnName } = matrix;
  const shown = shownLabels(matrix);
  const totals = labels.map(() => 0);
  const counts = new Map();
  for (const [row, column, count] of matrix.cells) {
    const key = row * labels.length + column;
    totals[row] += count;
    counts.set(key, (counts.get(key) ?? 0) + count);
  }

  function cell(row, column) {
    const count = counts.get(row * labels.length + column);
    if (!count) return make("td");
    const share = count / totals[row];
    const title = `${rowName} ${labels[row]}, ${columnName} ${labels[column]}: ${count}, ${(100 * share).toFixed(1)}% of the row`;
    const onclick = () => showCellImages(matrix, labels[row], labels[column], section);
    const text = withCommas(count);
    const content = matrix.images === null ? text : make("button", { onclick, "aria-label": title }, text);
    return make(row === column ? "td.same" : "td", { style: `--share:${Math.sqrt(share).toFixed(2)}`, title }, content);
  }

  const heading = (label, scope) =>
    make("th", { scope, title: labels[label] }, make("span", {}, shortened(labels[label], LONGEST_LABEL)));
  const corner = make("td.corner", {}, make("div", {}, `${columnName} →`), make("div", {}, `${rowName} ↓`));
  const head = make("tr", {}, corner, shown.map((label) => heading(label, "col")));
  const rows = shown.map((row) => make("tr", {}, heading(row, "row"), shown.map((column) => cell(row, column))));
  const isFew = shown.length <= FEW_LABELS;
  const table = make(isFew ? "table.matrix.few" : "table.matrix", {}, make("thead", {}, head), make("tbody", {}, rows));

  const used = new Set(matrix.cells.flatMap(([row, column]) => [row, column])).size;
  const which = shown.includes(labels.indexOf(page.chosen.class))
    ? `that meet ${page.chosen.class} most`
    : "with the largest confusions; choose a class to see its own";
  const remarks = [
    shown.length < used ? `The ${shown.length} of ${withCommas(used)} labels ${which}.` : "",
    "The shade is a cell's share of its whole row.",
    matrix.images === null ? "" : "Click a cell for its images.",
  ];
  const title = make("h3", {}, matrix.title);
  return make(isFew ? "figure.card" : "figure.card.whole", {}, title, make("div.wide", {}, table), hint(remarks.join(" ").trim()));
}

// Tables. Sorting and filtering take in every row, however few are shown.

const FIRST_ROWS = 100;
const FILTER_FROM = 16; // rows
const WRAP_FROM = 40; // letters
const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const asNumber = (text) => parseFloat(text.replaceAll(",", ""));

/** Undefined values come last in both directions. */
function sortedRows(table, { column, rising }) {
  const sign = rising ? 1 : -1;
  if (table.isText[column]) return [...table.rows].sort((a, b) => sign * byText(a[column], b[column]));
  const keyed = table.rows.map((row) => ({ row, key: asNumber(row[column]) }));
  keyed.sort((a, b) => isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key));
  return keyed.map(({ row }) => row);
}

/** What a click on a cell does, if anything: a class or a slice is chosen, and an image is opened. */
function cellAction(table, row, column, section) {
  const name = table.names[column];
  const text = row[column];
  if ((name === "class" || name === "slice") && choices[name].has(text)) {
    return () => {
      choose(name, text);
      section?.element.scrollIntoView();
    };
  }
  const pictures = name === "image" ? picturesNamed(text, section) : [];
  if (pictures.length) return () => openViewer(pictures, 0);
  const matrix = section?.matrices.find((one) => one.rowName === table.names[0] && one.columnName === table.names[1]);
  if (name === "count" && matrix?.images != null && section.matrices.length === 1) {
    return () => showCellImages(matrix, row[0], row[1], section);
  }
  return null;
}

function tableRow(table, row, section) {
  const cells = row.map((text, column) => {
    const onclick = cellAction(table, row, column, section);
    const kind = (table.isText[column] ? ".text" : "") + (text.length >= WRAP_FROM ? ".long" : "");
    return make(`td${kind}`, {}, onclick ? make("button.link", { onclick }, text) : text);
  });
  return make("tr", {}, cells);
}

function tableCard(table, section, open = true) {
  const state = { order: null, wanted: "", limit: Math.min(FIRST_ROWS, page.maxRows) };
  const body = make("tbody");
  const count = make("span.hint.count", { role: "status" });
  const more = make("button.action.more", { onclick: showMore });
  const headings = table.headings.map((text, column) =>
    make(table.isText[column] ? "th.text" : "th", { scope: "col" }, make("button", { onclick: () => sortBy(column) }, text)),
  );
  const grid = make("table.rows", {}, make("thead", {}, make("tr", {}, headings)), body);
  grid.style.setProperty("--columns", headings.length);
  const scroller = make("div.scroll", { tabindex: 0, role: "region", "aria-label": table.title }, grid);
  const search = make("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the rows", oninput: filter });
  const isCut = table.total > table.rows.length;
  const card = make(
    "details.card.table",
    { open, ontoggle: () => body.rows.length || draw() },
    make("summary", {}, make("h3", {}, table.title), count),
    isCut && hint(`The page holds the first ${withCommas(table.rows.length)} rows. The csv report has them all.`),
    table.rows.length >= FILTER_FROM && search,
    scroller,
    more,
  );

  function draw() {
    const matches = (row) => row.some((text, column) => table.isText[column] && text.toLowerCase().includes(state.wanted));
    const ordered = state.order ? sortedRows(table, state.order) : table.rows;
    const rows = state.wanted ? ordered.filter(matches) : ordered;
    const shown = rows.slice(0, state.limit);
    const matching = state.wanted ? `${withCommas(rows.length)} of ` : "";
    const first = card.open && shown.length < rows.length ? `; the first ${withCommas(shown.length)} are shown` : "";
    count.textContent = matching + counted(table.total, "row") + first;
    more.hidden = shown.length >= Math.min(rows.length, page.maxRows);
    more.textContent = `Show ${withCommas(Math.min(rows.length, page.maxRows))} rows`;
    if (card.open) fill(body, shown.map((row) => tableRow(table, row, section)));
  }

  // Numbers start with the largest.
  function sortBy(column) {
    const rising = state.order?.column === column ? !state.order.rising : table.isText[column];
    state.order = { column, rising };
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", rising ? "ascending" : "descending");
    draw();
    scroller.scrollTop = 0;
  }

  function filter() {
    state.wanted = search.value.trim().toLowerCase();
    draw();
    scroller.scrollTop = 0;
  }

  function showMore() {
    state.limit = page.maxRows;
    draw();
    scroller.focus({ preventScroll: true });
  }

  draw();
  return card;
}

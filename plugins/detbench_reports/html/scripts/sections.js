// Fills a metric's section for the chosen class and slice.

const OBJECT_SLICE =
  "Other objects are ignored, and every unmatched detection stays an FP, so compare these slices by recall, not by AP.";
const OPEN_ROWS = 12;

function figureCard({ name, heading, value, interval, meaning }) {
  return make(
    "div.card",
    { "data-figure": name, title: name },
    make("h3", {}, heading),
    make("p.value", {}, value),
    interval && make("p.interval", {}, interval),
    hint(meaning),
  );
}

/** A class's row of the table, as cards. */
function classFigures(table, row) {
  const cell = (name) => row[table.names.indexOf(name)];
  const isEnd = (name) => / (low|high)$/.test(name) && table.names.includes(name.replace(/ (low|high)$/, ""));
  const figures = table.names.map((name, column) => ({
    name,
    heading: table.headings[column],
    value: row[column],
    interval: cell(`${name} low`) && `${cell(`${name} low`)} to ${cell(`${name} high`)}`,
  }));
  return figures.slice(1).filter(({ name }) => !isEnd(name));
}

/** Says what the figures are of, above all where the section cannot follow the reader's choice. */
function scopeText(hasSlice, classes, row) {
  const { class: name, slice } = page.chosen;
  const sentences = [];
  if (name) sentences.push(row ? `Class: ${name}.` : `All classes: there are no figures for ${name} here.`);
  if (slice) sentences.push(hasSlice ? `Slice: ${slice}.` : "Whole set: this section is not measured by slice.");
  if (hasSlice && selects.slice.selectedOptions[0].dataset.kind === "objects") sentences.push(OBJECT_SLICE);
  if (hasSlice && !classes) sentences.push("The page has no room for this slice's classes; the csv report has them.");
  return sentences.join(" ");
}

async function showSection(section) {
  const { element } = section;
  const chosen = page.chosen;
  const sliceBlock = section.slices.find(([name]) => name === chosen.slice)?.[1];
  const hasSlice = sliceBlock !== undefined;
  const view = hasSlice ? await load(sliceBlock) : section.whole;
  const classes = view.classes === null ? null : await load(view.classes);
  const curves = await curveCards(view.curves, section);
  if (chosen !== page.chosen) return; // The reader has chosen again meanwhile.

  const row = chosen.class && classes?.rows.find(([name]) => name === chosen.class);
  element.querySelector(".scope").textContent = scopeText(hasSlice, classes, row);
  section.unfollowed.hidden = !row && !hasSlice;
  fill(element.querySelector(".figures"), (row ? classFigures(classes, row) : view.figures).map(figureCard));

  const charts = element.querySelector(".charts");
  const others = [...section.bars.map(barCard), ...section.matrices.map((matrix) => matrixCard(matrix, section))];
  for (const card of others) {
    if (hasSlice) card.append(hint("Of the whole set."));
    if (row && card.querySelector(".chart")) card.append(hint("Of all classes."));
  }
  const lacksCurves = hasSlice && !view.curves.length && section.whole.curves.length > 0;
  discardCharts(charts);
  fill(charts, curves, others, lacksCurves && hint("There are too many slices for each to keep its curves."));

  // The table keeps its order and filter while only the class changes.
  if (section.shownView !== view) {
    const title = hasSlice ? `Per class, in ${chosen.slice}` : "Per class";
    const isOpen = section.classTable.firstChild?.open ?? section === page.sections[0];
    fill(section.classTable, classes?.rows.length > 0 && tableCard({ ...classes, title }, section, isOpen));
    section.shownView = view;
  }
}

/** What no choice changes. */
function setUpSection(section, position) {
  section.element = document.getElementById(`part${position}`);
  section.classTable = make("div.per-class");
  const hasDetails = section.tables.length > 0 || section.pictures.length > 0;
  section.unfollowed = make("p.hint", {}, "The tables and pictures below do not follow your choice, unless their title says so.");
  const isOpen = (table) => position === 0 || table.rows.length <= OPEN_ROWS || table.names.includes("image");
  const isCut = section.pictures.length > 0 && section.pictures.length < section.pictureCount;
  fill(
    section.element.querySelector(".details"),
    hasDetails && section.unfollowed,
    // Where there is a matrix, its cells lead to the pictures.
    !section.matrices.some((matrix) => matrix.images !== null) && gallery(section.pictures),
    isCut && hint(`The first ${section.pictures.length} of ${withCommas(section.pictureCount)} pictures.`),
    section.tables.map((table) => tableCard(table, section, isOpen(table))),
    section.classTable,
  );
}

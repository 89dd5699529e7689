// Pictures, the viewer that enlarges them, and the lists of images behind a class or a cell.

const FIRST_PICTURES = 6;
const VERDICT_WORDS = { missed: "FN", false: "FP", hit: "TP", ignored: "Ignored", label: "Label", detection: "Detection" };
const viewer = document.getElementById("viewer");
const imageList = document.getElementById("images");
const isMistake = (mark) => mark.verdict !== "hit" && mark.verdict !== "ignored";

/** The section's own pictures of an image, or else those of another section that lists images. */
function picturesNamed(name, section) {
  const listsImages = (other) => other.classImages.length || other.matrices.some((matrix) => matrix.images !== null);
  for (const candidate of section ? [section, ...page.sections.filter(listsImages)] : []) {
    const pictures = candidate.pictures.filter((picture) => picture.name === name && !picture.error);
    if (pictures.length) return pictures;
  }
  return [];
}

function markElement(mark) {
  const [left, top, right, bottom] = mark.corners;
  const shape = mark.lines === undefined
    ? make("rect", { x: left, y: top, width: Math.abs(right - left), height: Math.abs(bottom - top) })
    : [make("path", { d: mark.lines }), mark.dots && make("path.dots", { d: mark.dots })];
  return make(`g.mark.${mark.verdict}`, {}, make("title", {}, `${VERDICT_WORDS[mark.verdict]}: ${mark.text}`), shape);
}

function drawing(picture, shapes) {
  const { width, height } = picture;
  const image = make("image", { href: `data:image/jpeg;base64,${blockText(picture.jpeg)}`, width, height });
  return make("svg.picture", { viewBox: `0 0 ${width} ${height}` }, image, shapes);
}

/** A place for each mark's number: the first one around its box that is free of other numbers. */
function tagPlaces(marks, radius, { width, height }) {
  const clamp = (value, most) => Math.min(Math.max(value, radius), most - radius);
  const taken = [];
  for (const { corners: [left, top, right, bottom] } of marks) {
    const places = [0.7, 2.2, 3.7, 5.2].flatMap((distance) => {
      const gap = distance * radius;
      const columns = [left - gap, (left + right) / 2, right + gap];
      return [top - gap, bottom + gap].flatMap((y) => columns.map((x) => [clamp(x, width), clamp(y, height)]));
    });
    const isFree = ([x, y]) => taken.every(([otherX, otherY]) => Math.hypot(x - otherX, y - otherY) >= 2 * radius);
    taken.push(places.find(isFree) ?? places[0]);
  }
  return taken;
}

/** Mistakes get numbers, and their labels stand in a list beside the picture, where they hide nothing. */
function enlarged(picture) {
  const shapes = new Map(picture.marks.map((mark) => [mark, markElement(mark)]));
  const mistakes = picture.marks.filter(isMistake);
  const radius = Math.max(picture.width, picture.height) / (innerWidth < 700 ? 40 : 70);
  const tags = new Map();
  for (const [position, [x, y]] of tagPlaces(mistakes, radius, picture).entries()) {
    const mark = mistakes[position];
    const number = make("text", { x, y, "font-size": 1.15 * radius }, String(position + 1));
    tags.set(mark, make(`g.tag.${mark.verdict}`, {}, make("circle", { cx: x, cy: y, r: radius }), number));
  }
  const svg = drawing(picture, [...shapes.values(), ...tags.values()]);

  const entries = [...mistakes, ...picture.marks.filter((mark) => !isMistake(mark))].map((mark, position) => {
    const single = (isOn) => () => {
      svg.classList.toggle("single", isOn);
      for (const element of [shapes.get(mark), tags.get(mark)]) element?.classList.toggle("singled", isOn);
    };
    const events = { onpointerenter: single(true), onpointerleave: single(false), onfocus: single(true), onblur: single(false) };
    const number = make("b", {}, isMistake(mark) && String(position + 1));
    return make(`li.${mark.verdict}`, { tabindex: 0, ...events }, number, `${VERDICT_WORDS[mark.verdict]}: ${mark.text}`);
  });
  const isCut = picture.markCount > picture.marks.length;
  const side = make(
    "div.marks",
    {},
    hint("Point at an entry to see it alone."),
    isCut && hint(`${picture.marks.length} of ${withCommas(picture.markCount)} shapes are drawn.`),
    make("ul", {}, entries),
  );
  return [svg, side];
}

function openViewer(pictures, position) {
  const picture = pictures[position];
  viewer.querySelector("h2").textContent = picture.name;
  const place = pictures.length > 1 ? ` (${position + 1} of ${pictures.length})` : "";
  viewer.querySelector(".caption").textContent = picture.caption + place;
  fill(viewer.querySelector(".content"), enlarged(picture));
  for (const label of viewer.querySelectorAll(".key label[class]")) {
    label.hidden = !picture.marks.some((mark) => mark.verdict === label.className);
  }
  for (const [selector, step] of [[".previous", -1], [".next", 1]]) {
    const button = viewer.querySelector(selector);
    button.hidden = pictures.length === 1;
    button.onclick = () => openViewer(pictures, (position + step + pictures.length) % pictures.length);
  }
  if (!viewer.open) viewer.showModal();
}

function gallery(pictures) {
  const readable = pictures.filter((picture) => !picture.error);
  const figure = (picture) => {
    const caption = make("figcaption", {}, make("b", {}, picture.name), picture.caption);
    if (picture.error) return make("figure.card", {}, caption, hint(picture.error));
    const onclick = () => openViewer(readable, readable.indexOf(picture));
    const thumbnail = drawing(picture, picture.marks.map(markElement));
    return make("figure.card", {}, make("button", { onclick, "aria-label": `Enlarge ${picture.name}` }, thumbnail), caption);
  };
  const grid = make("div.gallery", {}, pictures.slice(0, FIRST_PICTURES).map(figure));
  const showAll = ({ target }) => {
    grid.append(...pictures.slice(FIRST_PICTURES).map(figure));
    grid.children[FIRST_PICTURES].querySelector("button")?.focus();
    target.remove();
  };
  const verdicts = new Set(readable.flatMap((picture) => picture.marks.map((mark) => mark.verdict)));
  const key = Object.entries(VERDICT_WORDS)
    .filter(([verdict]) => verdicts.has(verdict))
    .map(([verdict, words]) => make(`span.${verdict}`, {}, make("i"), words));
  const more = pictures.length > FIRST_PICTURES && make("button.action.more", { onclick: showAll }, `Show all ${pictures.length} pictures`);
  return pictures.length > 0 && make("div.pictures", {}, make("div.key", {}, key), grid, more);
}

/** The pictures and the table of the images that a block lists under `key`. */
async function listedImages(block, key, section, titleEnding = "") {
  const { table, lists } = await load(block);
  const list = lists.find((one) => one.key.every((part, position) => part === key[position]));
  if (!list) return hint("No image has it.");
  const names = list.rows.map((row) => row[table.names.indexOf("image")]);
  const pictures = names.map((name) => picturesNamed(name, section)).filter((some) => some.length);
  return [
    hint(`${counted(list.total, "image")} in the whole set. The page holds pictures of ${pictures.length || "none"}.`),
    gallery(pictures.flat()),
    tableCard({ ...table, title: table.title + titleEnding, rows: list.rows, total: list.total }, section),
  ];
}

function openImageList(title, content) {
  imageList.querySelector("h2").textContent = title;
  fill(imageList.querySelector(".content"), content);
  imageList.showModal();
}

async function showCellImages(matrix, row, column, section) {
  const title = `Images with ${matrix.rowName} ${row}, ${matrix.columnName} ${column}`;
  openImageList(title, await listedImages(matrix.images, [row, column], section));
}

async function showClassImages() {
  const name = page.chosen.class;
  const lists = page.sections.flatMap((section) =>
    section.classImages.map(async ([ending, block]) => [
      hint(section.element.querySelector(".rule").textContent),
      await listedImages(block, [name], section, ending),
    ]),
  );
  openImageList(`Images with ${name}`, await Promise.all(lists));
}

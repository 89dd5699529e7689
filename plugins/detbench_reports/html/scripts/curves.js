// Curves of the chosen class, and a slider that reads their values.

const THRESHOLD_AXES = new Set(["score", "confidence"]);
const FEW_POINTS = 25;
const FIRST_THRESHOLD = 0.25;

/** The curve with `y` (lines, points) for the chosen class, and what to say about it. */
async function forChosenClass(curve) {
  const name = page.chosen.class;
  if (!name || !curve.hasClasses) {
    const scope = curve.isMean ? "The mean over classes." : "All classes together.";
    return { ...curve, y: curve.overall, scope: curve.hasClasses || name ? scope : "" };
  }
  if (curve.byClass === null) return { ...curve, y: [], scope: "The page has no room for these curves by class." };
  const y = (await load(curve.byClass)).find(([label]) => label === name)?.[1] ?? [];
  if (!y.length) return { ...curve, y, scope: `${name} has no curve here.` };
  const cut = y.length < curve.lines.length ? " The page has room for the first line only." : "";
  return { ...curve, y, scope: `Class: ${name}.${cut}` };
}

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const [position, item] of items.entries()) {
    const key = keyOf(item, position);
    groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return [...groups.values()];
}

/** Curves over one x axis share a slider. Of those, the ones with a single line and a like scale share a chart. */
async function curveCards(curves, section) {
  const chosen = await Promise.all(curves.map(forChosenClass));
  return groupedBy(chosen, (curve) => `${curve.xName} ${curve.x}`).flatMap((group) => {
    const panels = groupedBy(group, (curve, position) => (curve.varied ? position : curve.fractions));
    const hasSlider = THRESHOLD_AXES.has(group[0].xName) && group[0].x.length > FEW_POINTS;
    const cursor = { x: null };
    const cards = panels.map((panel) => lineCard(panel, cursor));
    return hasSlider ? [sliderCard(group, cards, cursor, section), ...cards] : cards;
  });
}

function lineCard(curves, cursor) {
  const { x, xName, graded, fractions, lines: labels } = curves[0];
  const title = `${curves.map((curve) => curve.name).join(", ")} against ${xName}`;
  const lines = curves
    .flatMap((curve) => curve.y.map((y, line) => ({ y, label: curve.lines[line] })))
    .map((line, position) => ({
      ...line,
      colour: graded ? gradedColour(position, labels.length) : COLOURS[position % COLOURS.length],
    }));
  const unitRange = [-0.015, 1.015];
  const describe = (ink) => ({
    traces: lines.map(({ y, label, colour }) => ({
      x,
      y,
      name: asLabel(label),
      mode: x.length <= FEW_POINTS ? "lines+markers" : "lines",
      line: { color: colour, width: 2 },
    })),
    layout: {
      hovermode: "x unified",
      xaxis: { title: { text: asLabel(xName) }, range: x.every((value) => value >= 0 && value <= 1) ? unitRange : undefined },
      yaxis: fractions ? { range: unitRange } : { rangemode: "tozero" },
      shapes: cursor.x === null ? [] : [
        { type: "line", x0: cursor.x, x1: cursor.x, yref: "paper", y0: 0, y1: 1, line: { color: ink, width: 1.5, dash: "dot" } },
      ],
    },
  });
  const remarks = new Set(curves.flatMap((curve) => [curve.scope, ...curve.remarks]));
  return make(
    "figure.card",
    {},
    make("h3", {}, title),
    lines.length > 0 && chartElement(title, 290, describe),
    make("div.key", {}, lines.map(({ label, colour }) => make("span", {}, make("i", { style: `color:${colour}` }), label))),
    hint([...remarks].join(" ").trim()),
  );
}

function readout(curve, point) {
  const text = (value) => (value === null ? "-" : curve.fractions ? value.toFixed(4) : withCommas(value));
  return curve.y.map((values, line) =>
    make(
      "div",
      {},
      make("span.hint", {}, curve.varied ? `${curve.name}, ${curve.lines[line]}` : curve.name),
      make("b", {}, text(values[point])),
    ),
  );
}

/** The section remembers the threshold, so that it stays when the class or the slice changes. */
function sliderCard(curves, cards, cursor, section) {
  const { x, xName } = curves[0];
  const distances = x.map((value) => Math.abs(value - (section.threshold ?? FIRST_THRESHOLD)));
  const start = distances.indexOf(Math.min(...distances));
  const slider = make("input", { type: "range", min: 0, max: x.length - 1, value: start, oninput: update });
  const threshold = make("output");
  const values = make("div.readout");

  function update() {
    const point = slider.valueAsNumber;
    cursor.x = x[point];
    section.threshold = x[point];
    threshold.textContent = x[point];
    slider.setAttribute("aria-valuetext", x[point]);
    const isDefined = curves.some((curve) => curve.y.some((line) => line[point] !== null));
    fill(values, curves.map((curve) => readout(curve, point)), !isDefined && hint("Nothing is known at this threshold."));
    for (const chart of cards.map((card) => card.querySelector(".chart"))) {
      if (chart?.drawnWidth) drawChart(chart);
    }
  }

  update();
  const label = make("label", {}, make("h3", {}, `Keep detections with ${xName} ≥ `, threshold), slider);
  return make("div.card.whole.threshold", {}, label, values, hint(curves[0].scope));
}

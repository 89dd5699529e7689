// Draws with plotly. A chart is drawn when it first comes near the screen, and again when its width or the theme changes.

const COLOURS = ["#3b82f6", "#ea7317", "#16a367", "#e0485f", "#9a6ff0", "#0aa5b8", "#c2a100", "#d957b5", "#a0714f", "#8a93a2"];
const MOST_BARS = 12;
const LONGEST_BAR_LABEL = 22;
const PRINT_WIDTH = 640; // pixels; print.css has the same

/** Plotly reads some tags in labels, links among them, and formulas between dollar signs. */
const asLabel = (text) => text.replace(/[&<>$%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const gradedColour = (position, count) => `hsl(${Math.round(265 - (225 * position) / Math.max(count - 1, 1))}, 65%, 52%)`;

/** Starting plotly takes longer than all the rest, so the page shows its figures first. */
function plotly() {
  if (!window.Plotly) document.head.append(make("script", {}, document.getElementById("plotly").textContent));
  return window.Plotly;
}

function drawChart(chart) {
  const style = getComputedStyle(document.body);
  const ink = page.printing ? "#4b5563" : style.getPropertyValue("--soft");
  const gridcolor = page.printing ? "#e3e6eb" : style.getPropertyValue("--line");
  const { traces, layout } = chart.describe(ink);
  const axis = { gridcolor, zerolinecolor: gridcolor, automargin: true, fixedrange: true };
  plotly().react(
    chart,
    traces,
    {
      margin: { l: 36, r: 12, t: 8, b: 40 },
      ...layout,
      width: page.printing ? PRINT_WIDTH : chart.clientWidth,
      height: parseFloat(chart.style.height),
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
      font: { family: style.fontFamily, size: 12, color: ink },
      hoverlabel: { bgcolor: style.getPropertyValue("--card"), namelength: -1 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
    },
    { displayModeBar: false },
  );
  chart.drawnWidth = chart.clientWidth;
}

const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && !target.drawnWidth && drawChart(target)),
  { rootMargin: "200px" },
);
const resized = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!page.printing && target.drawnWidth && target.clientWidth && target.drawnWidth !== target.clientWidth) drawChart(target);
  }
});

/** `describe(ink)` gives plotly's traces and layout. */
function chartElement(title, height, describe) {
  const chart = make("div.chart", { role: "img", "aria-label": title });
  chart.style.height = `${height}px`;
  chart.describe = describe;
  nearScreen.observe(chart);
  resized.observe(chart);
  return chart;
}

function discardCharts(container) {
  for (const chart of container.querySelectorAll(".chart")) {
    nearScreen.unobserve(chart);
    resized.unobserve(chart);
    if (chart.drawnWidth) plotly().purge(chart);
  }
}

function redrawCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    if (chart.drawnWidth || page.printing) drawChart(chart);
  }
}

/** Of many bars, those furthest from 0. The chosen class leads, then those whose interval excludes 0. */
function mostTelling(bars) {
  if (bars.length <= MOST_BARS) return bars;
  const isClear = ({ interval }) => Boolean(interval) && (interval[0] > 0 || interval[1] < 0);
  const priority = (bar) => 2 * (bar.label === page.chosen.class) + isClear(bar);
  const ranked = [...bars].sort((a, b) => priority(b) - priority(a) || Math.abs(b.value) - Math.abs(a.value));
  return ranked.slice(0, MOST_BARS).sort((a, b) => b.value - a.value);
}

function barCard({ title, valueName, bars }) {
  const shown = mostTelling(bars);
  const places = shown.map((_, position) => position);
  const bounded = places.filter((place) => shown[place].interval);
  const chart = chartElement(title, 56 + 26 * shown.length, (ink) => ({
    traces: [
      {
        type: "bar",
        orientation: "h",
        x: shown.map((bar) => bar.value),
        y: places,
        marker: { opacity: 0.6, color: shown.map((bar) => (bar.value < 0 ? COLOURS[1] : COLOURS[0])) },
        hovertext: shown.map((bar) => asLabel(`${bar.label}: ${bar.text}`)),
        hoverinfo: "text",
      },
      {
        x: bounded.flatMap((place) => [...shown[place].interval, null]),
        y: bounded.flatMap((place) => [place, place, null]),
        mode: "lines",
        line: { color: ink, width: 1.5 },
        hoverinfo: "skip",
      },
    ],
    layout: {
      margin: { l: 8, r: 64, t: 8, b: 40 },
      xaxis: { title: { text: asLabel(valueName) }, zerolinecolor: ink },
      yaxis: {
        tickvals: places,
        ticktext: shown.map((bar) => `${asLabel(shortened(bar.label, LONGEST_BAR_LABEL))} `),
        range: [shown.length - 0.5, -0.5],
        showgrid: false,
        zeroline: false,
      },
      annotations: shown.map((bar, y) => ({ text: bar.text, xref: "paper", x: 1, xanchor: "left", xshift: 6, y, showarrow: false })),
    },
  }));
  const preference = bounded.length ? ", with preference for those whose interval excludes 0" : "";
  return make(
    "figure.card",
    {},
    make("h3", {}, title),
    chart,
    shown.length < bars.length && hint(`The ${shown.length} of ${withCommas(bars.length)} furthest from 0${preference}.`),
    bounded.length > 0 && hint("Lines are intervals."),
  );
}

"use strict";

const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const asNumber = (text) => parseFloat(text.replaceAll(",", ""));

// Numbers start with the largest. Undefined values come last in both directions.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const rising = before ? before === "descending" : isText;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");

  const sign = rising ? 1 : -1;
  const rows = Array.from(body.rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, key: isText ? text : asNumber(text) };
  });
  rows.sort((a, b) => (isText ? sign * byText(a.key, b.key) : isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key)));
  body.replaceChildren();
  for (const { row } of rows) body.append(row);
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".rows th");
  if (heading) sortBy(heading);
  const figure = target.closest(".picture")?.parentNode;
  figure?.classList.toggle("whole");
  figure?.scrollIntoView({ block: "nearest" });
});

document.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  const matches = (cell) => cell.textContent.toLowerCase().includes(wanted);
  for (const row of target.parentNode.querySelector("tbody").rows) {
    row.hidden = wanted !== "" && !Array.from(row.querySelectorAll(".text")).some(matches);
  }
});

// Starts the page, and ties its controls together.

const classImagesButton = document.getElementById("class-images");

async function showChosen() {
  const chosen = { class: selects.class.value, slice: selects.slice.value };
  page.chosen = chosen;
  document.body.setAttribute("aria-busy", true);
  classImagesButton.hidden = !chosen.class || !page.sections.some((section) => section.classImages.length);
  await Promise.all(page.sections.map(showSection));
  if (chosen === page.chosen) document.body.setAttribute("aria-busy", false);
}

function setUpDialogs() {
  for (const dialog of [viewer, imageList]) dialog.querySelector(".close").onclick = () => dialog.close();
  viewer.onchange = ({ target }) => viewer.classList.toggle(`without-${target.value}`, !target.checked);
  viewer.onkeydown = ({ key }) => {
    if (key === "ArrowLeft") viewer.querySelector(".previous").click();
    if (key === "ArrowRight") viewer.querySelector(".next").click();
  };
}

function setPrinting(printing) {
  page.printing = printing;
  redrawCharts();
}

async function start() {
  const { sections, settings, maxRows } = await load(document.body.dataset.contents);
  Object.assign(page, { sections, maxRows });
  sections.forEach(setUpSection);
  document.getElementById("settings").append(tableCard(settings, null));
  setUpDialogs();
  selects.class.onchange = showChosen;
  selects.slice.onchange = showChosen;
  classImagesButton.onclick = showClassImages;
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("(prefers-color-scheme: dark)").onchange = redrawCharts;
  await showChosen();
}

start();

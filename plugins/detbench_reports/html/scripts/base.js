"use strict";
// What all the scripts share. Names from users' files only ever become text nodes, never markup.

const SVG_TAGS = new Set(["svg", "g", "rect", "path", "text", "image", "circle", "title"]);

/** make("p.hint", { id: "a", onclick }, "text", child). Children that are null, false or "" are left out. */
function make(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const hint = (text) => text && make("p.hint", {}, text);
const withCommas = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${withCommas(number)} ${noun}${number === 1 ? "" : "s"}`;
const blockText = (number) => document.getElementById(`block${number}`).textContent;

/** Keeps both ends, since names often differ at the end. */
function shortened(text, length) {
  const letters = Array.from(text);
  const half = Math.floor((length - 1) / 2);
  return letters.length <= length ? text : `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
}

const loadedBlocks = new Map();

/** The data of a block, which is JSON, deflated, in base64. */
function load(number) {
  if (!loadedBlocks.has(number)) {
    const binary = atob(blockText(number));
    const bytes = new Uint8Array(binary.length).map((_, position) => binary.charCodeAt(position));
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    loadedBlocks.set(number, new Response(stream).json());
  }
  return loadedBlocks.get(number);
}

/** The page's data and the reader's choices. An empty choice means all. */
const page = { sections: [], maxRows: 0, chosen: { class: "", slice: "" }, printing: false };
const selects = { class: document.getElementById("class"), slice: document.getElementById("slice") };
const choices = {
  class: new Set(Array.from(selects.class.options, (option) => option.value)),
  slice: new Set(Array.from(selects.slice.options, (option) => option.value)),
};

function choose(kind, name) {
  selects[kind].value = name;
  selects[kind].dispatchEvent(new Event("change"));
}

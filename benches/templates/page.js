// Filters the page by series, shows values under the pointer, and saves figures. Names are only ever set as text.
"use strict";

/** How near the pointer must be to a mark, in the figure's units. */
const REACH = 40;

const tip = document.getElementById("tip");
const filter = document.getElementById("filter");
const figures = [...document.querySelectorAll("figure")];

/**
 * The chosen names of the page's series, and of each figure that has names of its own. None means all.
 * @type {Map<Element, Set<string>>}
 */
const choices = new Map();

/** @param {Element} element */
function scopeOf(element) {
  return element.closest("[data-own-names]") ?? document.body;
}

function applyChoices() {
  for (const element of document.querySelectorAll("[data-series], [data-key]")) {
    const chosen = choices.get(scopeOf(element));
    const name = element.getAttribute("data-series") ?? element.getAttribute("data-key");
    element.classList.toggle("off", chosen !== undefined && chosen.size > 0 && !chosen.has(name));
  }
  for (const figure of figures) figure.hidden = !figure.querySelector("[data-series]:not(.off)");
  const names = [...choices.values()].flatMap((chosen) => [...chosen]);
  filter.hidden = names.length === 0;
  filter.firstElementChild.textContent = `Showing only ${names.join(", ")}`;
}

/** @param {Element} key */
function toggle(key) {
  const [scope, name] = [scopeOf(key), key.getAttribute("data-key")];
  const chosen = choices.get(scope) ?? new Set();
  if (!chosen.delete(name)) chosen.add(name);
  choices.set(scope, chosen);
  // Rows above come and go, and the key should stay under the pointer.
  const before = key.getBoundingClientRect().top;
  applyChoices();
  scrollBy(0, key.getBoundingClientRect().top - before);
}

/** @param {SVGSVGElement} svg @param {PointerEvent} event */
function showTip(svg, event) {
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  let [nearest, text] = [REACH, ""];
  for (const layer of svg.querySelectorAll("[data-tips]:not(.off)")) {
    for (const [x, y, values] of JSON.parse(layer.getAttribute("data-tips"))) {
      // A bar is long and thin, so a distance across counts for less there.
      const across = (x - pointer.x) / (layer.querySelector("text") ? 8 : 1);
      const distance = Math.hypot(across, y - pointer.y);
      if (distance < nearest) [nearest, text] = [distance, `${layer.getAttribute("data-series")}\n${values}`];
    }
  }
  tip.textContent = text;
  tip.hidden = text === "";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, event.clientY - tip.offsetHeight - 12)}px`;
}

/**
 * Saves the series that are shown, in the colours of paper whatever the theme.
 * @param {HTMLElement} figure
 */
function save(figure) {
  const copy = /** @type {SVGSVGElement} */ (figure.querySelector("svg").cloneNode(true));
  for (const hidden of copy.querySelectorAll(".off")) hidden.remove();
  for (const layer of copy.querySelectorAll("[data-tips]")) layer.removeAttribute("data-tips");
  const text = new XMLSerializer().serializeToString(copy);
  const link = document.createElement("a");
  link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
  link.download = `${figure.dataset.name}.svg`;
  link.click();
}

for (const figure of figures) {
  const svg = figure.querySelector("svg");
  svg.addEventListener("pointermove", (event) => showTip(svg, event));
  svg.addEventListener("pointerdown", (event) => showTip(svg, event));
  svg.addEventListener("pointerleave", (event) => {
    // A finger leaves as soon as it lifts.
    if (event.pointerType === "mouse") tip.hidden = true;
  });
  figure.querySelector("button").addEventListener("click", () => save(figure));
}
for (const key of /** @type {NodeListOf<SVGElement>} */ (document.querySelectorAll("[data-key]"))) {
  key.addEventListener("click", () => toggle(key));
  key.addEventListener("keydown", (event) => {
    if (event.key === "Enter") toggle(key);
  });
}
addEventListener("scroll", () => (tip.hidden = true));
filter.querySelector("button").addEventListener("click", () => {
  choices.clear();
  applyChoices();
});

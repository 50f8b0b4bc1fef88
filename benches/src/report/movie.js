// The player of the heap movie. Names come from the user, so they are only ever set as text.
"use strict";

const COLUMNS = 64;
const CELL_PIXELS = 8;
const FRAME_MS = 500;
const EMPTY = "#f0f0f0";

const runs = /** @type {HTMLSelectElement} */ (document.getElementById("movie-run"));
const colouring = /** @type {HTMLSelectElement} */ (document.getElementById("movie-colour"));
const slider = /** @type {HTMLInputElement} */ (document.getElementById("movie-slider"));
const [play, caption, legend] = ["play", "caption", "legend"].map((name) => document.getElementById(`movie-${name}`));

/**
 * @typedef {{generation: string, name: string, start: number, used: number, capacity: number, cell_bytes: number,
 *   use: string, age: string}} Space
 * @typedef {{id: number, kind: string, cause: string, maps: Space[][]}} Frame
 * @type {{title: string, frames: Frame[]}[]}
 */
const movies = JSON.parse(document.getElementById("movie-data").textContent);
/** @type {number | null} */
let timer = null;

/**
 * @param {string} age A hexadecimal digit, or "o" for the old generation.
 * @param {number} fullness From 0 to 15.
 */
function colour(age, fullness) {
  if (fullness === 0) return EMPTY;
  if (colouring.value === "use") return `hsl(205 70% ${88 - 4 * fullness}%)`;
  // Most survivors are very young, so the first ages get most of the hues.
  const hue = age === "o" ? 215 : 130 - 130 * (parseInt(age, 16) / 15) ** 0.25;
  return `hsl(${hue} 70% ${90 - 3 * fullness}%)`;
}

/** @param {string} tag @param {string} text */
function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** @param {number} bytes */
function size(bytes) {
  return bytes < 10 * 2 ** 20 ? `${Math.round(bytes / 2 ** 10)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** @param {Space} space */
function drawSpace(space) {
  const canvas = document.createElement("canvas");
  canvas.width = COLUMNS * CELL_PIXELS;
  canvas.height = Math.ceil(space.use.length / COLUMNS) * CELL_PIXELS;
  const pen = canvas.getContext("2d");
  [...space.use].forEach((digit, index) => {
    pen.fillStyle = colour(space.age[index], parseInt(digit, 16));
    const [x, y] = [index % COLUMNS, Math.floor(index / COLUMNS)].map((place) => place * CELL_PIXELS);
    pen.fillRect(x, y, CELL_PIXELS - 1, CELL_PIXELS - 1);
  });
  const name = space.name === "the" ? space.generation : `${space.generation}, ${space.name}`;
  return [element("div", `${name}: ${size(space.used)} of ${size(space.capacity)}`), canvas];
}

/** @param {string} age @param {number} fullness @param {string} text */
function swatch(age, fullness, text) {
  const span = element("span", text);
  span.style.borderLeftColor = colour(age, fullness);
  return span;
}

/** @param {number} cellBytes */
function drawLegend(cellBytes) {
  const ages = [..."01248f"].map((age) => swatch(age, 15, `age ${parseInt(age, 16)}`));
  const uses = [1, 5, 10, 15].map((fullness) => swatch("o", fullness, `${Math.round((100 * fullness) / 15)}% used`));
  const swatches = colouring.value === "use" ? uses : [...ages, swatch("o", 15, "old"), swatch("o", 6, "partly free")];
  legend.replaceChildren(...swatches, swatch("o", 0, "free"), `A cell is ${size(cellBytes)}.`);
}

function show() {
  const { frames } = movies[runs.selectedIndex];
  slider.max = String(frames.length - 1);
  const { id, kind, cause, maps } = frames[slider.valueAsNumber];
  caption.textContent = `Frame ${slider.valueAsNumber + 1} of ${frames.length}: GC(${id}) Pause ${kind} (${cause})`;
  ["Before", "After"].forEach((moment, index) => {
    const spaces = [...maps[index]].sort((a, b) => a.start - b.start);
    const panel = document.getElementById(`movie-${moment.toLowerCase()}`);
    panel.replaceChildren(element("b", moment), ...spaces.flatMap(drawSpace));
  });
  drawLegend(maps[0][0].cell_bytes);
}

function advance() {
  slider.valueAsNumber = (slider.valueAsNumber + 1) % (Number(slider.max) + 1);
  show();
}

play.addEventListener("click", () => {
  clearInterval(timer);
  timer = timer === null ? setInterval(advance, FRAME_MS) : null;
  play.textContent = timer === null ? "Play" : "Stop";
});
[runs, colouring, slider].forEach((control) => control.addEventListener("input", show));
runs.append(...movies.map((movie) => element("option", movie.title)));
show();

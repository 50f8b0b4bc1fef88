// The player of the heap movie. Names come from the user, so they are only ever set as text.
"use strict";

const COLUMNS = 64;
const CELL_PIXELS = 8;
const FRAME_MS = 500;
const EMPTY = "#f0f0f0";

const [runs, colouring, play, slider, caption, legend] = ["run", "colour", "play", "slider", "caption", "legend"].map(
  (name) => document.getElementById(`movie-${name}`),
);
const movies = JSON.parse(document.getElementById("movie-data").textContent);
let timer = null;

/**
 * @param {string} age A hexadecimal digit, or "o" for the old generation.
 * @param {number} fullness From 0 to 15.
 */
function colour(age, fullness) {
  if (fullness === 0) return EMPTY;
  if (colouring.value === "use") return `hsl(205 70% ${88 - 4 * fullness}%)`;
  // Most survivors are very young, so the first ages get most of the hues.
  const hue = age === "o" ? 215 : 130 - 130 * Math.sqrt(parseInt(age, 16) / 15);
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

function drawLegend(cellBytes) {
  const ages = [..."01248f"].map((age) => [age, 15, `age ${parseInt(age, 16)}`]);
  const keys =
    colouring.value === "age"
      ? [...ages, ["o", 15, "old"], ["o", 6, "paler: partly free"]]
      : [1, 5, 10, 15].map((fullness) => ["o", fullness, `${Math.round((100 * fullness) / 15)}% used`]);
  const swatches = [...keys, ["o", 0, "free"]].map(([age, fullness, text]) => {
    const swatch = element("span", text);
    swatch.style.borderLeftColor = colour(age, fullness);
    return swatch;
  });
  legend.replaceChildren(...swatches, `A cell is ${size(cellBytes)}.`);
}

function show() {
  const { frames } = movies[runs.selectedIndex];
  slider.max = frames.length - 1;
  const { id, kind, cause, maps } = frames[slider.value];
  caption.textContent = `Frame ${Number(slider.value) + 1} of ${frames.length}: GC(${id}) Pause ${kind} (${cause})`;
  ["Before", "After"].forEach((moment, index) => {
    const spaces = [...maps[index]].sort((a, b) => a.start - b.start);
    const panel = document.getElementById(`movie-${moment.toLowerCase()}`);
    panel.replaceChildren(element("b", moment), ...spaces.flatMap(drawSpace));
  });
  drawLegend(maps[0][0].cell_bytes);
}

function advance() {
  slider.value = (Number(slider.value) + 1) % (Number(slider.max) + 1);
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

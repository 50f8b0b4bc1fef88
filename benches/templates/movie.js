// The player of the heap movie. Names come from the user, so they are only ever set as text.
"use strict";

const COLUMNS = 32;
/** In the canvas's pixels. The page scales it to the room that it has. */
const [CELL_WIDTH, CELL_HEIGHT] = [56, 42];
const FRAME_MS = 1000;
const EMPTY = "#88888822";
const OLD = "#3f72c8";
/** Neighbours differ plainly. The last is that of all greater ages, and each cell has its age written in it. */
const AGES = ["#8fd694", "#ffe14d", "#ff9a3c", "#ff6b6b", "#f58fe0", "#b695f5", "#5fd9e0", "#c9a27e"];
/** @type {Record<string, string>} */
const ROLES = { E: "eden", S: "survivor", O: "old", H: "humongous" };

const runs = /** @type {HTMLSelectElement} */ (document.getElementById("movie-run"));
const colouring = /** @type {HTMLSelectElement} */ (document.getElementById("movie-colour"));
const slider = /** @type {HTMLInputElement} */ (document.getElementById("movie-slider"));
const [stage, play, full, caption, legend] = ["stage", "play", "full", "caption", "legend"].map((name) =>
  document.getElementById(`movie-${name}`),
);

/**
 * @typedef {{generation: string, name: string, start: number, used: number, capacity: number, cell_bytes: number,
 *   use: string, age: string, roles: string}} Space
 * @typedef {{title: string, caption: string, region_bytes: number | null, maps: Space[][]}} Frame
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
  if (colouring.value === "use") return `hsl(205 70% ${88 - 4 * fullness}%)`;
  return age === "o" ? OLD : AGES[Math.min(parseInt(age, 16), AGES.length - 1)];
}

/** @param {string} tag @param {string} text */
function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** @param {number} bytes */
function size(bytes) {
  return bytes < 2 ** 20 ? `${Math.round(bytes / 2 ** 10)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** @param {number} index */
function corner(index) {
  return [(index % COLUMNS) * CELL_WIDTH, Math.floor(index / COLUMNS) * CELL_HEIGHT];
}

/** @param {CanvasRenderingContext2D} pen @param {Space} space */
function drawCells(pen, space) {
  [...space.use].forEach((digit, index) => {
    const [[x, y], fullness, age] = [corner(index), parseInt(digit, 16), space.age[index]];
    const [width, height] = [CELL_WIDTH - 2, CELL_HEIGHT - 2];
    pen.fillStyle = EMPTY;
    pen.fillRect(x + 1, y + 1, width, height);
    if (fullness === 0) return;
    // A cell fills from below, so holes show as gaps.
    const filled = colouring.value === "use" ? height : Math.max(5, (height * fullness) / 15);
    pen.fillStyle = colour(age, fullness);
    pen.fillRect(x + 1, y + 1 + height - filled, width, filled);
    if (colouring.value === "age" && age !== "o" && age !== "0" && fullness > 7) {
      pen.fillStyle = "#111";
      pen.fillText(String(parseInt(age, 16)), x + CELL_WIDTH / 2, y + height - 6, width);
    }
  });
}

/**
 * Cells and regions are powers of two, so a region is a rectangle.
 * @param {CanvasRenderingContext2D} pen @param {Space} space @param {number} cells Those of one region.
 */
function drawRegions(pen, space, cells) {
  const { color: ink, backgroundColor: paper } = getComputedStyle(stage);
  Object.assign(pen, { strokeStyle: ink, lineWidth: 3 });
  for (let index = 0; index < space.use.length; index += cells) {
    const [[x, y], role] = [corner(index), space.roles[index / cells]];
    pen.strokeRect(x, y, Math.min(cells, COLUMNS) * CELL_WIDTH, Math.ceil(cells / COLUMNS) * CELL_HEIGHT);
    if (role in ROLES && cells > 1) {
      pen.fillStyle = paper;
      pen.fillRect(x + 2, y + 2, CELL_WIDTH - 3, CELL_HEIGHT - 4);
      pen.fillStyle = ink;
      pen.fillText(role, x + CELL_WIDTH / 2, y + CELL_HEIGHT - 8);
    }
  }
}

/** @param {Space} space @param {number | null} regionBytes */
function drawSpace(space, regionBytes) {
  const canvas = document.createElement("canvas");
  canvas.width = COLUMNS * CELL_WIDTH;
  canvas.height = Math.max(1, Math.ceil(space.use.length / COLUMNS)) * CELL_HEIGHT;
  const pen = Object.assign(canvas.getContext("2d"), { font: "bold 34px sans-serif", textAlign: "center" });
  drawCells(pen, space);
  if (regionBytes >= space.cell_bytes) drawRegions(pen, space, regionBytes / space.cell_bytes);
  const name = space.name === "the" ? space.generation : `${space.generation}, ${space.name}`;
  return [element("div", `${name}: ${size(space.used)} of ${size(space.capacity)}`), canvas];
}

/** @param {string} paint @param {string} text */
function swatch(paint, text) {
  const span = element("span", text);
  span.style.borderLeftColor = paint;
  return span;
}

/** @param {Frame} frame */
function drawLegend({ maps, region_bytes: regionBytes }) {
  const ages = AGES.map((paint, age) => swatch(paint, `age ${age}${age === AGES.length - 1 ? "+" : ""}`));
  const uses = [1, 5, 10, 15].map((it) => swatch(colour("o", it), `${Math.round((100 * it) / 15)}% used`));
  const swatches = colouring.value === "use" ? uses : [...ages, swatch(OLD, "old")];
  const cellBytes = maps[0][0].cell_bytes;
  legend.replaceChildren(...swatches, swatch(EMPTY, "free"), `A cell is ${size(cellBytes)}.`);
  if (regionBytes >= cellBytes) {
    const letters = Object.entries(ROLES).map(([letter, role]) => `${letter} ${role}`);
    legend.append(` A box is a region of ${size(regionBytes)}: ${letters.join(", ")}.`);
  }
}

function show() {
  const { frames } = movies[Math.max(0, runs.selectedIndex)];
  slider.max = String(frames.length - 1);
  const frame = frames[slider.valueAsNumber];
  const title = `Frame ${slider.valueAsNumber + 1} of ${frames.length}: ${frame.title}`;
  caption.replaceChildren(element("b", title), frame.caption);
  ["Before", "After"].forEach((moment, index) => {
    const spaces = [...frame.maps[index]].sort((a, b) => a.start - b.start);
    const panel = document.getElementById(`movie-${moment.toLowerCase()}`);
    panel.replaceChildren(element("b", moment), ...spaces.flatMap((space) => drawSpace(space, frame.region_bytes)));
  });
  drawLegend(frame);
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
full.addEventListener("click", () => (document.fullscreenElement ? document.exitFullscreen() : stage.requestFullscreen()));
for (const control of [runs, colouring, slider]) {
  control.addEventListener("input", show);
  control.addEventListener("change", show);
}
runs.append(...movies.map((movie) => element("option", movie.title)));
show();
// After Back, the browser restores the controls once this script has run, and tells no listener.
addEventListener("pageshow", () => setTimeout(show));

// Drawing the slice and its layers. The server's matrix takes the pixels as given to the upright view.
import { $, $$, labelWords } from "./dom.js";
import { boxesOn, verdictOf } from "./review.js";
import { loadHeat, loadSlice } from "./slices.js";
import { display, scan, state, update, watch } from "./state.js";

const canvas = $("#picture");
const context = canvas.getContext("2d");
const grey = document.createElement("canvas");
let shown = null; // the slice on screen, with its heat map once that has come
let painted = []; // what `grey` holds

export function viewToScreen() {
  const { width, height } = display();
  const scale = state.zoom * 0.96 * Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
  return new DOMMatrix()
    .translate(canvas.clientWidth / 2 + state.pan[0], canvas.clientHeight / 2 + state.pan[1])
    .scale(scale)
    .translate(-width / 2, -height / 2);
}

export function moveBox(matrix, [x0, y0, x1, y1]) {
  const [a, b] = [matrix.transformPoint({ x: x0, y: y0 }), matrix.transformPoint({ x: x1, y: y1 })];
  return [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.max(a.x, b.x), Math.max(a.y, b.y)];
}

export const isOnScreen = () => shown?.result === scan().slices[state.slice];

function paintGrey() {
  const wanted = [shown.pixels, state.window, state.level];
  if (wanted.every((part, position) => part === painted[position])) return;
  painted = wanted;
  const { pixels, result: { width, height } } = shown;
  const image = new ImageData(width, height);
  const [data, black, gain] = [image.data, state.level - state.window / 2, 255 / state.window];
  for (let from = 0, to = 0; from < pixels.length; from += 1, to += 4) {
    data[to] = data[to + 1] = data[to + 2] = (pixels[from] - black) * gain;
    data[to + 3] = 255;
  }
  Object.assign(grey, { width, height }).getContext("2d").putImageData(image, 0, 0);
}

function drawBox([x0, y0, x1, y1], colour, words, dashed) {
  Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1, font: "600 12px system-ui, sans-serif" });
  context.setLineDash(dashed ? [5, 4] : []);
  context.strokeRect(x0, y0, x1 - x0, y1 - y0);
  context.setLineDash([]);
  if (!words) return;
  const top = y0 > 20 ? y0 - 19 : y1 + 1;
  context.fillRect(x0 - 0.5, top, context.measureText(words).width + 10, 18);
  context.fillStyle = "#10131a";
  context.fillText(words, x0 + 5, top + 13);
}

function drawOutline(contours, matrix, colour) {
  const path = new Path2D();
  for (const contour of contours) path.addPath(new Path2D(`M${contour.join(" ")}Z`), matrix);
  Object.assign(context, { strokeStyle: colour, lineWidth: 1.5, lineJoin: "round" });
  context.stroke(path);
}

function drawMarks(matrix) {
  const { result, contours } = shown;
  for (const row of display().rows) {
    const verdict = verdictOf(row);
    const rejected = verdict?.decision === "reject";
    const label = verdict?.label ?? row.label;
    const colour = rejected ? "#98a3b1" : display().colours[label];
    for (const [, position] of row.parts.filter(([index]) => index === result.index)) {
      const words = `${row.number} ${rejected ? "rejected" : labelWords(label)}`;
      if (state.layers.outline) drawOutline(contours[position], matrix, colour);
      if (state.layers.box) drawBox(moveBox(matrix, result.findings[position].box), colour, words, rejected);
    }
  }
  if (state.layers.box) {
    for (const one of result.set_aside) drawBox(moveBox(matrix, one.box), "#98a3b1", `${one.lesion} set aside`, true);
    for (const one of boxesOn(result.index)) drawBox(moveBox(matrix, one.box), "#fff", `+ ${labelWords(one.label)}`);
  }
  if (state.draft) drawBox(moveBox(viewToScreen(), state.draft), "#fff", "", true);
}

function hint() {
  if (state.tool === "draw") return "Drag round the tumour, or use the arrows and Enter";
  if (state.layers.heat && shown.heat === null) return display().no_heat ?? "This model gives no heat map";
  return shown.result.note ?? "";
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  if (!shown || !display()) return;
  const matrix = viewToScreen().multiply(new DOMMatrix(display().matrix));
  const sharp = new DOMMatrix().scale(devicePixelRatio);
  paintGrey();
  context.imageSmoothingQuality = "high";
  context.setTransform(sharp.multiply(matrix));
  context.drawImage(grey, 0, 0);
  if (state.layers.heat && shown.heat) context.drawImage(shown.heat, 0, 0);
  context.setTransform(sharp);
  drawMarks(matrix);
  $("#position").textContent = `Slice ${shown.result.index + 1} / ${scan().slices.length}`;
  $("#zoom").textContent = `Zoom ${Math.round(state.zoom * 100)}%`;
  $("#hint").textContent = hint();
}

async function showSlice() {
  const result = scan()?.slices[state.slice];
  if (!result) return;
  const isCurrent = () => result === scan()?.slices[state.slice];
  const slice = await loadSlice(result.index);
  if (!isCurrent()) return;
  shown = slice;
  draw();
  update({ viewed: state.viewed.add(result.index) });
  if (!state.layers.heat) return;
  slice.heat = await loadHeat(result.index);
  draw();
}

function showScan() {
  shown = null;
  const { marks = {}, extent = "" } = display() ?? {};
  for (const corner of $$(".corner")) corner.textContent = "";
  for (const mark of $$("[data-mark]")) mark.textContent = marks[mark.dataset.mark] ?? "";
  $("#extent").textContent = extent;
}

watch(["case", "scan"], showScan);
watch(["slice", "layers"], showSlice);
watch(["scan", "review", "layers", "window", "level", "zoom", "pan", "draft", "tool"], draw);
new ResizeObserver(draw).observe(canvas);

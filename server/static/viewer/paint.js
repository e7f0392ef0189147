// Painting each pane's canvas from the state: the grey picture, and the marks over it.
import { labelWords, remembered } from "../helpers.js";
import { isCounted, review } from "../review.js";
import { display, hasPixels, state, update } from "../state.js";
import { brushRadii } from "./brush.js";
import { cutOf } from "./masks.js";
import { axes, hasArrived, inPlane, lengthWords, moved, movedBox, spanBox, toScreen } from "./planes.js";
import { loadHeat } from "./volume.js";

const [FADED, CROSSHAIR, RULER] = ["#98a3b1", "#6cb4ff99", "#f5e663"];
const CROSSHAIR_GAP = 14; // pixels left clear, so that it hides nothing at its centre

/** @param {Lesion} lesion */
export const colourOf = (lesion) => (isCounted(lesion) ? display().colours[lesion.label] : FADED);

const greys = [0, 1, 2].map(() => ({ canvas: document.createElement("canvas"), painted: remembered() }));

/** A plane at the present window and level. Slices that have not arrived are black. @param {number} axis */
function greyPlane(axis) {
  const { slices, window, level } = state;
  const [{ canvas, painted }, index, { shape }] = [greys[axis], state.cursor[axis], display()];
  painted([slices, axis ? state.arrived : slices[index], index, window, level], () => {
    const [width, height] = inPlane(shape, axis);
    const image = new ImageData(width, height);
    const [pixels, black, gain, columns] = [
      new Uint32Array(image.data.buffer),
      level - window / 2,
      255 / window,
      shape[2],
    ];
    for (let y = 0; y < height; y += 1) {
      const values = slices[axis ? y : index];
      const [start, stride] = axis === 2 ? [index, columns] : [(axis ? index : y) * columns, 1];
      for (let x = 0; values && x < width; x += 1) {
        const grey = Math.min(Math.max((values[start + x * stride] - black) * gain + 0.5, 0), 255) | 0;
        pixels[y * width + x] = 0xff000000 | (grey * 0x010101);
      }
    }
    Object.assign(canvas, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
  });
  return canvas;
}

/** @typedef {CanvasRenderingContext2D} Pen */

/** @type {(pen: Pen, words: string, at: Point, colour: string) => void} */
function drawWords(pen, words, [x, y], colour) {
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", lineWidth: 3, strokeStyle: "#000c", fillStyle: colour });
  pen.strokeText(words, x, y);
  pen.fillText(words, x, y);
}

/** @type {(pen: Pen, box: Box, colour: string, isDashed: boolean) => void} */
function drawBox(pen, [x0, y0, x1, y1], colour, isDashed) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1 }).setLineDash(isDashed ? [5, 4] : []);
  pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
  pen.setLineDash([]);
}

/** @type {(pen: Pen, path: Path2D | string, colour: string, lineWidth: number) => void} */
const drawPath = (pen, path, colour, lineWidth) =>
  Object.assign(pen, { strokeStyle: colour, lineWidth, lineCap: "round", lineJoin: "round" }).stroke(new Path2D(path));

/**
 * A lesion that does not count has a dashed box in place of its outline.
 * @type {(pen: Pen, axis: number, matrix: DOMMatrix) => void}
 */
function drawLesions(pen, axis, matrix) {
  const { outline, box: showsBoxes } = state.layers;
  for (const lesion of outline || showsBoxes ? review().lesions : []) {
    const cut = cutOf(lesion, axis, state.cursor[axis]);
    if (!cut) continue;
    const [colour, box, isSelected] = [colourOf(lesion), movedBox(matrix, cut.box), lesion.id === state.selected];
    const isOutlined = lesion.decision !== "reject" && lesion.findings.every(([, { mask }]) => mask);
    if (outline && isOutlined) {
      const path = new Path2D();
      path.addPath(cut.path, matrix);
      drawPath(pen, path, colour, isSelected ? 2 : 1);
    }
    if (showsBoxes || !isOutlined) drawBox(pen, box, colour, !isCounted(lesion));
    const words = isCounted(lesion) ? labelWords(lesion.label) : lesion.decision ? "rejected" : "set aside";
    drawWords(
      pen,
      isSelected ? `${lesion.number} ${words}` : `${lesion.number}`,
      [box[0], Math.max(box[1] - 7, 14)],
      colour,
    );
  }
}

/** @type {(pen: Pen, axis: number, matrix: DOMMatrix) => void} */
function drawTools(pen, axis, matrix) {
  const { cursor, tool, rulers, draft, hover } = state;
  if (axes().length > 1 && !state.isOnePlane) {
    const [column, row] = inPlane(cursor, axis);
    const [[x, y], [width, height], gap] = [
      moved(matrix, [column + 0.5, row + 0.5]),
      state.paneSizes[axis],
      CROSSHAIR_GAP,
    ];
    drawPath(
      pen,
      `M0 ${y}H${x - gap}M${x + gap} ${y}H${width}M${x} 0V${y - gap}M${x} ${y + gap}V${height}`,
      CROSSHAIR,
      1,
    );
  }
  for (const { from, to } of rulers.filter((one) => one.axis === axis && one.index === cursor[axis])) {
    const [start, end] = [moved(matrix, from), moved(matrix, to)];
    drawPath(pen, `M${start}L${end}`, RULER, 1.5);
    drawPath(pen, `M${start}h0.1M${end}h0.1`, RULER, 6);
    drawWords(pen, lengthWords(axis, to[0] - from[0], to[1] - from[1]), [end[0] + 8, end[1] - 8], RULER);
  }
  if (draft?.axis === axis) drawBox(pen, movedBox(matrix, spanBox(draft)), "#fff", true);
  if (hover?.axis === axis && (tool === "brush" || tool === "eraser")) {
    const circle = new Path2D();
    circle.arc(...hover.at, brushRadii(axis)[0] * Math.hypot(matrix.a, matrix.b), 0, 2 * Math.PI);
    drawPath(pen, circle, tool === "brush" ? "#fff" : "#ff8f80", 1);
  }
}

/** @type {(canvas: HTMLCanvasElement, axis: number) => void} */
function paintPane(canvas, axis) {
  const [width, height] = state.paneSizes[axis].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  const [matrix, sharp] = [toScreen(axis), new DOMMatrix().scale(devicePixelRatio)];
  const heat = axis === 0 && state.layers.heat && state.heat.get(state.cursor[0]);
  pen.reset();
  pen.setTransform(sharp.multiply(matrix));
  pen.drawImage(greyPlane(axis), 0, 0);
  if (heat) pen.drawImage(heat, 0, 0);
  pen.setTransform(sharp);
  if (axis || hasArrived(0)) drawLesions(pen, axis, matrix);
  drawTools(pen, axis, matrix);
}

const panePainted = [0, 1, 2].map(() => remembered());

export function paintPanes() {
  if (!hasPixels()) return;
  for (const canvas of document.querySelectorAll("canvas")) {
    const axis = Number(canvas.dataset.axis);
    const size = state.paneSizes[axis];
    if (size?.[0] !== canvas.clientWidth || size[1] !== canvas.clientHeight) {
      state.paneSizes[axis] = [canvas.clientWidth, canvas.clientHeight];
      update();
      continue;
    }
    const { cursor, views, window, level, layers, selected, arrived, rulers, draft, hover, tool, brush, heat } = state;
    const own = [canvas, size, views[axis], hover?.axis === axis && hover, devicePixelRatio, state.isOnePlane];
    const shared = [review(), cursor, window, level, layers, selected, arrived, rulers, draft, tool, brush, heat.size];
    panePainted[axis]([...own, ...shared], () => paintPane(canvas, axis));
    if (axis === 0 && state.layers.heat) loadHeat();
    if (axis === 0 && hasArrived(0) && !state.viewed.has(cursor[0])) update({ viewed: state.viewed.add(cursor[0]) });
  }
}

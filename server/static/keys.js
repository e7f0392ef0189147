// The keyboard.
import { clearScan, decide, keepBox, toggleFree, undo } from "./edits.js";
import { clamp } from "./helpers.js";
import { display, hasPixels, state, update } from "./state.js";
import { axes, goToIndex, panBy, resetView, scrollBy, stepLesion, zoomBy } from "./viewer/planes.js";
import { stepCase } from "./worklist.js";

/** @type {Record<string, Point>} */
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

/** @param {Tool} tool */
export const chooseTool = (tool) => update({ tool, draft: null, pane: tool === "box" ? 0 : state.pane });

/** @param {keyof typeof state.layers} layer */
export const toggleLayer = (layer) => update({ layers: { ...state.layers, [layer]: !state.layers[layer] } });

export const togglePlanes = () => update({ isOnePlane: !state.isOnePlane });

/** Move the corners of the box being drawn, by so many pixels of the view. @type {(from: Point, to: Point) => void} */
function moveDraft(from, to) {
  const { matrix, width, height } = display();
  const toView = new DOMMatrix(matrix);
  /** @type {(point: Point | undefined, step: Point, start: number) => Point} */
  const moved = (point, step, start) => {
    const { x, y } = point
      ? toView.transformPoint({ x: point[0], y: point[1] })
      : { x: width / 2 + start, y: height / 2 + start };
    const given = toView.inverse().transformPoint({ x: x + 6 * step[0], y: y + 6 * step[1] });
    return [given.x, given.y];
  };
  const { draft, cursor } = state;
  update({ draft: { axis: 0, index: cursor[0], from: moved(draft?.from, from, -40), to: moved(draft?.to, to, 40) } });
}

/** @type {(step: Point, isShifted: boolean) => void} */
function arrow([x, y], isShifted) {
  if (state.tool === "box") moveDraft(isShifted ? [0, 0] : [x, y], [x, y]);
  else if (isShifted) panBy(state.pane, 30 * x, 30 * y);
  else scrollBy(state.pane, x + y);
}

/** @param {number} factor */
const sizeBrush = (factor) => update({ brush: clamp(state.brush * factor, 2, 120) });

/** @type {Record<string, () => void>} */
const ANYWHERE = {
  "?": () => update({ dialog: { kind: "help" } }),
  "/": () => {
    update({ isListOpen: true });
    queueMicrotask(() => document.getElementById("search")?.focus());
  },
  j: () => stepCase(1),
  k: () => stepCase(-1),
};

/** @type {Record<string, () => void>} */
const VIEWING = {
  pageup: () => scrollBy(state.pane, -10),
  pagedown: () => scrollBy(state.pane, 10),
  home: () => goToIndex(state.pane, 0),
  end: () => goToIndex(state.pane, Infinity),
  "+": () => zoomBy(state.pane, 1.25),
  "=": () => zoomBy(state.pane, 1.25),
  "-": () => zoomBy(state.pane, 0.8),
  0: resetView,
  v: togglePlanes,
  t: () => update({ pane: axes()[(state.pane + 1) % axes().length] }),
  escape: () => chooseTool("browse"),
  w: () => chooseTool("window"),
  p: () => chooseTool("pan"),
  m: () => chooseTool("ruler"),
  u: () => chooseTool("brush"),
  e: () => chooseTool("eraser"),
  d: () => {
    chooseTool("box");
    moveDraft([0, 0], [0, 0]);
  },
  "[": () => sizeBrush(0.8),
  "]": () => sizeBrush(1.25),
  delete: () => update({ rulers: [] }),
  b: () => toggleLayer("box"),
  o: () => toggleLayer("outline"),
  h: () => toggleLayer("heat"),
};

/** A key that is held down does each of these once. @type {Record<string, () => void>} */
const DECIDING = { a: () => decide("accept"), r: () => decide("reject"), f: toggleFree, c: () => clearScan(true) };

/** @type {(event: KeyboardEvent) => (() => void) | undefined} */
function actionFor({ key: typed, shiftKey, ctrlKey, metaKey, altKey, repeat }) {
  const key = typed.toLowerCase();
  const isAltGraph = "[]".includes(key); // many layouts type brackets with Ctrl and Alt
  if ((ctrlKey || metaKey || altKey) && !isAltGraph) return key === "z" && !altKey && !shiftKey ? undo : undefined;
  if (key in ANYWHERE || !hasPixels()) return ANYWHERE[key];
  if (key in ARROWS) return () => arrow(ARROWS[key], shiftKey);
  if (key === "n") return () => stepLesion(shiftKey ? -1 : 1);
  if (key === "enter") return state.draft ? keepBox : undefined;
  if (key in VIEWING || repeat || state.stroke.length) return VIEWING[key];
  const type = display().types[Number(key) - 1];
  return type ? () => decide("accept", type) : DECIDING[key];
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (state.dialog || state.askToken) return;
  if (target.matches("textarea, input:not([type=range])")) {
    if (event.key === "Escape" || (event.key === "Enter" && target.matches("input"))) target.blur();
    return;
  }
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

// Where the planes lie on screen, and moving through them.
// A plane is known by the axis of (slice, row, column) that it lies across. Of the other two, the earlier is its y.
import { clamp } from "../helpers.js";
import { isCounted, review, selectedLesion } from "../review.js";
import { display, freshScan, state, update } from "../state.js";
import { cutOf, middleOf } from "./masks.js";

const FILL = 0.96; // of a pane, at a zoom of 1

export const axes = () => (display().other_planes.length ? [0, 1, 2] : [0]);
export const shownAxes = () => (state.isOnePlane ? [state.pane] : axes());

/** @type {(axis: number) => Plane} */
export const planeOf = (axis) => (axis ? display().other_planes[axis - 1] : display());

/** The x and y that a voxel, or a shape, has in a plane. @type {(voxel: Voxel, axis: number) => Point} */
export const inPlane = ([slice, row, column], axis) => [axis === 2 ? row : column, axis === 0 ? row : slice];

/** From a plane's pixels to those of its pane. @param {number} axis */
export function toScreen(axis) {
  const { width, height, matrix } = planeOf(axis);
  const [across, down] = state.paneSizes[axis] ?? [1, 1];
  const { zoom, pan } = state.views[axis];
  return new DOMMatrix()
    .translate(across / 2 + pan[0], down / 2 + pan[1])
    .scale(zoom * FILL * Math.min(across / width, down / height))
    .translate(-width / 2, -height / 2)
    .multiply(new DOMMatrix(matrix));
}

/** @type {(matrix: DOMMatrix, point: Point) => Point} */
export const moved = (matrix, [x, y]) => {
  const point = matrix.transformPoint({ x, y });
  return [point.x, point.y];
};

/** @type {(span: {from: Point, to: Point}) => Box} */
export const spanBox = ({ from: [x0, y0], to: [x1, y1] }) => [
  Math.min(x0, x1),
  Math.min(y0, y1),
  Math.max(x0, x1),
  Math.max(y0, y1),
];

/** @type {(matrix: DOMMatrix, box: Box) => Box} */
export const movedBox = (matrix, [x0, y0, x1, y1]) =>
  spanBox({ from: moved(matrix, [x0, y0]), to: moved(matrix, [x1, y1]) });

/** A length in a plane, in mm where the scan gives them. @type {(axis: number, x: number, y: number) => string} */
export const lengthWords = (axis, x, y) => {
  const { steps } = planeOf(axis);
  if (!steps) return `${Math.hypot(x, y).toFixed(0)} px`;
  return `${Math.hypot(...steps[0].map((along, side) => x * along + y * steps[1][side])).toFixed(1)} mm`;
};

/** @param {number} axis */
export const hasArrived = (axis) => (axis ? state.arrived === display().shape[0] : state.cursor[0] in state.slices);

export const isSliceOnScreen = () => shownAxes().includes(0) && hasArrived(0);

/**
 * The share of a lesion that a pane shows, or of the pane that it fills.
 * @type {(lesion: Lesion, axis: number) => number}
 */
function shareShown(lesion, axis) {
  const [cut, size] = [cutOf(lesion, axis, state.cursor[axis]), state.paneSizes[axis]];
  if (!cut || !size) return 0;
  const box = movedBox(toScreen(axis), cut.box);
  const [across, down] = size.map((length, side) => {
    const [start, stop] = [box[side], box[side + 2]];
    return Math.max(Math.min(stop, length) - Math.max(start, 0), 0) / Math.min(stop - start, length);
  });
  return across * down;
}

/** Whether most of a lesion's outline is in the active pane, as a verdict requires. @param {Lesion} lesion */
export const isOnScreen = (lesion) => hasArrived(state.pane) && shareShown(lesion, state.pane) > 0.5;

/** Select a lesion, put the crosshair in it, and pan wherever it would not be seen whole. @param {Lesion} lesion */
export function goToLesion(lesion) {
  update({ selected: lesion.id, cursor: middleOf(lesion) ?? state.cursor, layers: { ...state.layers, outline: true } });
  for (const axis of axes()) {
    const [cut, size] = [cutOf(lesion, axis, state.cursor[axis]), state.paneSizes[axis]];
    if (!cut || !size || shareShown(lesion, axis) > 0.999) continue;
    const [x0, y0, x1, y1] = movedBox(toScreen(axis), cut.box);
    panBy(axis, (size[0] - x0 - x1) / 2, (size[1] - y0 - y1) / 2);
  }
}

/** @param {1 | -1} step */
export function stepLesion(step) {
  const { lesions } = review();
  const position = lesions.findIndex((lesion) => lesion.id === state.selected);
  const next = lesions.at((position + step) % lesions.length);
  if (next) goToLesion(next);
}

/** Scrolling from the selected lesion to another selects that one. @type {(axis: number, wanted: number) => void} */
export const goToIndex = (axis, wanted) => {
  const index = clamp(wanted, 0, display().shape[axis] - 1);
  if (state.stroke.length) return;
  update({ pane: axis, cursor: /** @type {Voxel} */ (state.cursor.with(axis, index)), draft: null });
  const selected = selectedLesion();
  if (selected && cutOf(selected, axis, index)) return;
  const found = review().lesions.find((lesion) => isCounted(lesion) && shareShown(lesion, axis) > 0.5);
  if (found) update({ selected: found.id });
};

/** @type {(axis: number, steps: number) => void} */
export const scrollBy = (axis, steps) => goToIndex(axis, state.cursor[axis] + steps);

/**
 * Put the crosshair on a point of a plane, and select the lesion there.
 * @type {(axis: number, point: Point) => void}
 */
export const pointAt = (axis, point) => {
  const size = inPlane(display().shape, axis);
  const [x, y] = point.map((value, side) => clamp(Math.floor(value), 0, size[side] - 1));
  const index = state.cursor[axis];
  const under = review().lesions.findLast((lesion) => cutOf(lesion, axis, index)?.has(x, y));
  update({ cursor: /** @type {Voxel} */ ([y, x].toSpliced(axis, 0, index)), selected: under?.id ?? state.selected });
};

/** @type {(axis: number, x: number, y: number) => void} */
export const panBy = (axis, x, y) => {
  const { zoom, pan } = state.views[axis];
  update({ views: state.views.with(axis, { zoom, pan: [pan[0] + x, pan[1] + y] }) });
};

/**
 * The pane's point `about`, by default the crosshair, stays where it is.
 * @type {(axis: number, factor: number, about?: Point) => void}
 */
export const zoomBy = (axis, factor, about = moved(toScreen(axis), inPlane(state.cursor, axis))) => {
  const before = state.views[axis];
  const zoom = clamp(before.zoom * factor, 0.5, 16);
  const pan = before.pan.map((shift, side) => {
    const fixed = about[side] - state.paneSizes[axis][side] / 2;
    return fixed + ((shift - fixed) * zoom) / before.zoom;
  });
  update({ views: state.views.with(axis, { zoom, pan: /** @type {Point} */ (pan) }) });
};

export function defaultWindow() {
  const [black, white] = display().range;
  return { window: white - black, level: (black + white) / 2 };
}

/** @type {(width: number, level: number) => void} */
export const setWindow = (width, level) => {
  update(Number.isFinite(width + level) ? { window: Math.max(width, defaultWindow().window / 500), level } : {});
};

export const resetView = () => update({ ...defaultWindow(), views: freshScan().views, rulers: [] });

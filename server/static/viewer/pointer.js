// What mouse, pen and fingers do in a pane.
import { keepBox } from "../edits.js";
import { clamp } from "../helpers.js";
import { display, state, update } from "../state.js";
import { startStroke } from "./brush.js";
import {
  axes,
  defaultWindow,
  goToIndex,
  hasArrived,
  moved,
  panBy,
  pointAt,
  scrollBy,
  setWindow,
  toScreen,
  zoomBy,
} from "./planes.js";

const CLICK_WITHIN = 5; // pixels
const [TOUCHPAD_STEP, WHEEL_NOTCH] = [40, 110]; // pixels of scrolling to a slice

/** @typedef {{move(to: Point, last: Point): void, end?(isClick: boolean): void}} Drag in the pixels of its pane */

/** @type {(axis: number, point: Point) => Point} */
const toPlane = (axis, point) => moved(toScreen(axis).inverse(), point);

/** What a drag does with each tool. @type {Record<Tool | "zoom" | "swipe", (axis: number, start: Point) => Drag>} */
const DRAGS = {
  browse: (axis) => ({ move: (to) => pointAt(axis, toPlane(axis, to)) }),
  pan: (axis) => ({ move: (to, last) => panBy(axis, to[0] - last[0], to[1] - last[1]) }),
  zoom: (axis, start) => ({ move: (to, last) => zoomBy(axis, Math.exp((last[1] - to[1]) / 150), start) }),
  window: () => ({
    move(to, last) {
      const unit = defaultWindow().window / 300;
      setWindow(state.window + (to[0] - last[0]) * unit, state.level + (to[1] - last[1]) * unit);
    },
  }),
  swipe(axis, start) {
    const [first, step] = [state.cursor[axis], clamp(state.paneSizes[axis][1] / display().shape[axis], 6, 30)];
    return { move: (to) => goToIndex(axis, first + Math.round((to[1] - start[1]) / step)) };
  },
  ruler(axis, start) {
    const [others, from, index] = [state.rulers, toPlane(axis, start), state.cursor[axis]];
    return { move: (to) => update({ rulers: [...others, { axis, index, from, to: toPlane(axis, to) }] }) };
  },
  box(axis, start) {
    const [from, index] = [toPlane(axis, start), state.cursor[axis]];
    return {
      move: (to) => update({ draft: axis ? null : { axis, index, from, to: toPlane(axis, to) } }),
      end: (isClick) => isClick || keepBox(),
    };
  },
  brush(axis, start) {
    const stroke = hasArrived(axis) ? startStroke(axis, toPlane(axis, start)) : null;
    return { move: (to) => stroke?.move(toPlane(axis, to)), end: () => stroke?.end() };
  },
  eraser: (axis, start) => DRAGS.brush(axis, start),
};

/**
 * In browsing, a finger swipes through slices or pans what is enlarged, and a mouse moves any crosshair.
 * @param {PointerEvent} event
 */
function dragKind({ button, pointerType }) {
  if (button) return button === 1 ? "pan" : "zoom";
  if (state.tool !== "browse") return state.tool;
  if (pointerType === "touch") return state.views[state.pane].zoom > 1.05 || display().shape[0] === 1 ? "pan" : "swipe";
  return axes().length > 1 ? "browse" : "window";
}

/** The gesture under way. With two fingers down it has no drag, and is a pinch. */
let gesture =
  /** @type {{axis: number, points: Map<number, Point>, start: Point, hasMoved: boolean, drag: Drag | null, scan: unknown} | null} */ (
    null
  );
let scrolled = 0;

/** @type {(event: MouseEvent) => Point} */
function pointOf({ currentTarget, clientX, clientY }) {
  const { left, top } = /** @type {Element} */ (currentTarget).getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** @type {(axis: number, fixed: Point, from: Point, to: Point) => void} */
function pinch(axis, fixed, from, to) {
  const apart = (/** @type {Point} */ [x, y]) => Math.max(Math.hypot(x - fixed[0], y - fixed[1]), 1);
  zoomBy(axis, apart(to) / apart(from), [(fixed[0] + from[0]) / 2, (fixed[1] + from[1]) / 2]);
  panBy(axis, (to[0] - from[0]) / 2, (to[1] - from[1]) / 2);
}

/** The event handlers of one pane. @param {number} axis */
export const pointerHandlers = (axis) => ({
  /** @param {PointerEvent} event */
  onPointerDown(event) {
    const start = pointOf(event);
    /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
    if (gesture?.axis === axis && !event.isPrimary) {
      gesture.points.set(event.pointerId, start);
      Object.assign(gesture, { drag: null, hasMoved: true });
      return update({ stroke: [], draft: null });
    }
    update({ pane: axis, stroke: [] });
    const drag = DRAGS[dragKind(event)](axis, start);
    gesture = { axis, points: new Map([[event.pointerId, start]]), start, hasMoved: false, drag, scan: state.slices };
  },

  /** @param {PointerEvent} event */
  onPointerMove(event) {
    const [to, last] = [pointOf(event), gesture?.points.get(event.pointerId)];
    if (["brush", "eraser"].includes(state.tool)) update({ hover: { axis, at: to } });
    if (!gesture || !last || gesture.scan !== state.slices) return;
    gesture.hasMoved ||= Math.hypot(to[0] - gesture.start[0], to[1] - gesture.start[1]) > CLICK_WITHIN;
    if (!gesture.hasMoved && state.tool !== "brush" && state.tool !== "eraser") return;
    const other = [...gesture.points].find(([id]) => id !== event.pointerId);
    if (other) pinch(axis, other[1], last, to);
    else gesture.drag?.move(to, last);
    gesture.points.set(event.pointerId, to);
  },

  /** @param {PointerEvent} event */
  onPointerUp(event) {
    if (!gesture?.points.delete(event.pointerId) || gesture.points.size) return;
    const { drag, hasMoved, start, scan } = gesture;
    gesture = null;
    if (scan !== state.slices) return;
    drag?.end?.(!hasMoved);
    if (!hasMoved && !event.button && !["brush", "eraser"].includes(state.tool)) pointAt(axis, toPlane(axis, start));
  },

  onPointerCancel() {
    gesture = null;
    update({ stroke: [], draft: null });
  },
  onPointerLeave: () => state.hover && update({ hover: null }),
  onContextMenu: (/** @type {Event} */ event) => event.preventDefault(),

  /**
   * A busy browser joins several notches of the wheel into one event, and each of them counts.
   * @param {WheelEvent} event
   */
  onWheel(event) {
    event.preventDefault();
    if (event.ctrlKey) return zoomBy(axis, Math.exp(-clamp(event.deltaY, -40, 40) / 200), pointOf(event));
    scrolled += event.deltaMode ? Math.sign(event.deltaY) * WHEEL_NOTCH : event.deltaY;
    if (Math.abs(scrolled) < TOUCHPAD_STEP) return;
    scrollBy(axis, Math.sign(scrolled) * Math.max(Math.round(Math.abs(scrolled) / WHEEL_NOTCH), 1));
    scrolled = 0;
  },
});

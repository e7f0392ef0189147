// The brush and the eraser. A stroke belongs to the lesion that it touches; where it touches none, it starts a new one.
import { act } from "../edits.js";
import { isCounted, review } from "../review.js";
import { display, state, update } from "../state.js";
import { cutOf, runsFrom } from "./masks.js";
import { inPlane, planeOf } from "./planes.js";

const NEAR = 2; // voxels; a stroke this close to a lesion, in its plane or in the next ones, extends it

/** The brush's radius along a plane's x and y, in its pixels. @type {(axis: number) => Point} */
export const brushRadii = (axis) => {
  const [a, b, c, d] = planeOf(axis).matrix;
  return [state.brush / 2 / Math.hypot(a, b), state.brush / 2 / Math.hypot(c, d)];
};

/**
 * The pixels that the brush covers on its way between two points.
 * @type {(axis: number, from: Point, to: Point) => Generator<Point>}
 */
function* covered(axis, from, to) {
  const [width, height] = inPlane(display().shape, axis);
  const [across, down] = brushRadii(axis).map((radius) => Math.max(radius, 0.71));
  const [alongX, alongY] = [(to[0] - from[0]) / across, (to[1] - from[1]) / down];
  const [left, right] = [Math.min(from[0], to[0]) - across, Math.max(from[0], to[0]) + across];
  const [top, bottom] = [Math.min(from[1], to[1]) - down, Math.max(from[1], to[1]) + down];
  for (let y = Math.max(Math.floor(top), 0); y < Math.min(bottom, height); y += 1) {
    for (let x = Math.max(Math.floor(left), 0); x < Math.min(right, width); x += 1) {
      const [offX, offY] = [(x + 0.5 - from[0]) / across, (y + 0.5 - from[1]) / down];
      const share = Math.min(Math.max((offX * alongX + offY * alongY) / (alongX ** 2 + alongY ** 2 || 1), 0), 1);
      if (Math.hypot(offX - share * alongX, offY - share * alongY) <= 1) yield [x, y];
    }
  }
}

/** Start a stroke. @type {(axis: number, start: Point) => {move(to: Point): void, end(): void}} */
export const startStroke = (axis, start) => {
  const [index, fill, { scan, selected }] = [state.cursor[axis], state.tool === "brush", state];
  const offsets = fill ? Array.from({ length: 2 * NEAR + 1 }, (_, position) => position - NEAR) : [];
  const candidates = review()
    .lesions.filter((lesion) => isCounted(lesion) && lesion.findings.every(([, { mask }]) => mask))
    .toSorted((first, second) => Number(second.id === selected) - Number(first.id === selected))
    .map((lesion) => ({
      id: lesion.id,
      boxes: offsets.flatMap((offset) => cutOf(lesion, axis, index + offset) ?? []).map((cut) => cut.box),
      cut: cutOf(lesion, axis, index),
    }));
  const newId = `brush-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  /** @type {Map<string, Point>} */
  const painted = new Map();
  let last = start;

  /** @param {Point} to */
  function move(to) {
    for (const pixel of covered(axis, last, to)) painted.set(`${pixel}`, pixel);
    last = to;
    const pixels = [...painted.values()];
    /** @param {Box} box */
    const isNear = ([x0, y0, x1, y1]) =>
      pixels.some(([x, y]) => x >= x0 - NEAR && x < x1 + NEAR && y >= y0 - NEAR && y < y1 + NEAR);
    const target =
      candidates.find(({ cut }) => cut && pixels.some((pixel) => cut.has(...pixel))) ??
      candidates.find(({ boxes }) => boxes.some(isNear));
    const lesion = target?.id ?? newId;
    const runs = runsFrom(
      pixels.filter((pixel) => Boolean(target?.cut?.has(...pixel)) !== fill),
      axis,
      index,
    );
    /** @type {Change[]} */
    const stroke = [{ kind: "stroke", scan, lesion, fill, runs }];
    if (!target) stroke.unshift({ kind: "verdict", scan, lesion, decision: "accept", label: "tumor" });
    update(runs.length ? { stroke, selected: lesion, layers: { ...state.layers, outline: true } } : { stroke: [] });
  }

  function end() {
    const [changes, [first]] = [state.stroke, state.stroke];
    update({ stroke: [] });
    if (first?.kind === "verdict") act(changes, [{ ...first, decision: null }]);
    if (first?.kind === "stroke") act(changes, [{ ...first, fill: !fill }]);
  }

  move(start);
  return { move, end };
};

// Outlines. They are kept as runs of voxels down a column, from which any of the three planes is quickly cut.

/** The lengths of a mask's runs, empty and filled in turn, from COCO's compressed form. @param {string} counts */
function runLengths(counts) {
  /** @type {number[]} */
  const lengths = [];
  let [value, shift] = [0, 0];
  for (const character of counts) {
    const code = character.charCodeAt(0) - 48;
    value |= (code & 31) << shift;
    shift += 5;
    if (code & 32) continue;
    if (code & 16) value |= -1 << shift;
    lengths.push(value + (lengths.length > 2 ? lengths[lengths.length - 2] : 0));
    [value, shift] = [0, 0];
  }
  return lengths;
}

/** A finding without an outline fills its box. @type {(finding: Row["findings"][0]) => Generator<Run>} */
function* runsIn([slice, { box, mask }]) {
  if (!mask) {
    const [x0, y0, x1, y1] = box.map(Math.round);
    for (let column = x0; column < x1; column += 1) yield [slice, column, y0, y1];
    return;
  }
  const [rows] = mask.size;
  let start = 0;
  for (const [position, length] of runLengths(mask.counts).entries()) {
    const stop = start + length;
    for (let column = Math.floor(start / rows); position % 2 && column * rows < stop; column += 1) {
      yield [slice, column, Math.max(start - column * rows, 0), Math.min(stop - column * rows, rows)];
    }
    start = stop;
  }
}

/** @type {WeakMap<Row, Run[]>} */
const decoded = new WeakMap();

/** @param {Row} row */
export function runsOf(row) {
  const runs = decoded.get(row) ?? row.findings.flatMap((finding) => [...runsIn(finding)]);
  decoded.set(row, runs);
  return runs;
}

/**
 * The pixels that a run covers in the plane across `axis`.
 * @type {(run: Run, axis: number, index: number) => Box | null}
 */
function boxIn([slice, column, first, stop], axis, index) {
  if (axis === 0) return slice === index ? [column, first, column + 1, stop] : null;
  if (axis === 1) return first <= index && index < stop ? [column, slice, column + 1, slice + 1] : null;
  return column === index ? [first, slice, stop, slice + 1] : null;
}

/** The inverse: pixels of a plane as runs. @type {(pixels: Point[], axis: number, index: number) => Run[]} */
export const runsFrom = (pixels, axis, index) => {
  /** @type {(pixel: Point) => Run} */
  const runAt = ([x, y]) =>
    axis === 0 ? [index, x, y, y + 1] : axis === 1 ? [y, x, index, index + 1] : [y, index, x, x + 1];
  /** @type {Run[]} */
  const runs = [];
  for (const run of pixels.map(runAt).sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2])) {
    const last = runs.at(-1);
    if (last?.[0] === run[0] && last[1] === run[1] && last[3] === run[2]) last[3] = run[3];
    else runs.push(run);
  }
  return runs;
};

/** @type {(a: Box, b: Box) => Box} */
const joined = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[2], b[2]), Math.max(a[3], b[3])];

/** @type {(lesion: Lesion, axis: number, index: number) => Cut | null} */
function cut(lesion, axis, index) {
  /** @type {{fill: boolean, box: Box}[]} */
  const pieces = [];
  for (const { fill, runs } of lesion.strokes) {
    for (const run of runs) {
      const box = boxIn(run, axis, index);
      if (box) pieces.push({ fill, box });
    }
  }
  if (!pieces.length) return null;
  const box = pieces.map((piece) => piece.box).reduce(joined);
  const [left, top, right, bottom] = box;
  const width = right - left;
  const inside = new Uint8Array(width * (bottom - top));
  for (const {
    fill,
    box: [x0, y0, x1, y1],
  } of pieces) {
    for (let y = y0; y < y1; y += 1)
      inside.fill(Number(fill), (y - top) * width + x0 - left, (y - top) * width + x1 - left);
  }
  if (!inside.includes(1)) return null;

  /** @type {Cut["has"]} */
  const has = (x, y) => x >= left && x < right && y >= top && y < bottom && inside[(y - top) * width + x - left] === 1;
  const path = new Path2D();
  for (let y = top; y <= bottom; y += 1) {
    for (let x = left; x <= right; x += 1) {
      const [isTopEdge, isLeftEdge] = [has(x, y) !== has(x, y - 1), has(x, y) !== has(x - 1, y)];
      if (isTopEdge || isLeftEdge) path.moveTo(x + Number(isTopEdge), y);
      if (isTopEdge) path.lineTo(x, y);
      if (isLeftEdge) path.lineTo(x, y + 1);
    }
  }
  return { box, path, has };
}

/** Each lesion's latest cut across each axis. @type {WeakMap<Lesion, {index: number, value: Cut | null}[]>} */
const cuts = new WeakMap();

/** A lesion's outline in one plane, or null where it does not reach that plane. @type {typeof cut} */
export const cutOf = (lesion, axis, index) => {
  const known = cuts.get(lesion) ?? [];
  if (known[axis]?.index !== index) known[axis] = { index, value: cut(lesion, axis, index) };
  cuts.set(lesion, known);
  return known[axis].value;
};

/**
 * The middle of the longest run in a lesion's key slice, which lies inside it.
 * @type {(lesion: Lesion) => Voxel | null}
 */
export const middleOf = (lesion) => {
  const runs = lesion.strokes.flatMap((stroke) => (stroke.fill ? stroke.runs : []));
  const inKey = runs.filter(([slice]) => slice === lesion.key_slice);
  const candidates = inKey.length ? inKey : runs;
  const length = (/** @type {Run} */ run) => run[3] - run[2];
  const most = candidates.reduce((longest, run) => Math.max(longest, length(run)), 0);
  const longest = candidates.filter((run) => length(run) === most);
  if (!longest.length) return null;
  const [slice, column, first, stop] = longest[longest.length >> 1];
  return [slice, (first + stop) >> 1, column];
};

// What is on screen. Modules change it through `update`, and redraw in `watch`.

export const state = {
  case: null, // as the API gives it
  displays: [], // how to show each scan; null for one that could not be read
  review: null, // the open case's review, changed in place
  scan: 0,
  slice: 0,
  row: 0, // the selected row of the lesion list
  viewed: new Set(), // the slices of this scan that have been on screen
  tool: "window",
  layers: { box: true, outline: true, heat: false },
  window: 1,
  level: 0,
  zoom: 1,
  pan: [0, 0],
  draft: null, // a box being drawn, in the view's pixels
};

const watchers = [];

export function watch(keys, redraw) {
  watchers.push({ keys, redraw });
}

export function update(changes) {
  Object.assign(state, changes);
  for (const { keys, redraw } of watchers) if (keys.some((key) => key in changes)) redraw();
}

export const scan = () => state.case?.scans[state.scan];
export const display = () => state.displays[state.scan];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function defaultView(shown = display()) {
  const [black, white] = shown?.range ?? [0, 1];
  return { window: white - black, level: (black + white) / 2, zoom: 1, pan: [0, 0] };
}

// Opens a scan at its largest lesion, or else in the middle.
export function openScan(number, others = {}) {
  const { displays, case: opened } = { ...state, ...others };
  const slice = displays[number]?.rows[0]?.key_slice ?? opened.scans[number].slices.length >> 1;
  update({ ...others, ...defaultView(displays[number]), scan: number, slice, row: 0, viewed: new Set(), draft: null });
}

export function goToSlice(wanted) {
  const slice = clamp(wanted, 0, scan().slices.length - 1);
  if (slice === state.slice) return;
  const holds = (row) => row?.parts.some(([index]) => index === slice);
  const found = holds(display().rows[state.row]) ? -1 : display().rows.findIndex(holds);
  update(found < 0 ? { slice } : { slice, row: found });
}

export function goToRow(row) {
  if (display().rows[row]) update({ row, slice: display().rows[row].key_slice });
}

// The one state from which the whole page is drawn. Modules change it through `update`, and keep no copy of it.

/** What belongs to the open scan, and starts afresh with another. */
export const freshScan = () => ({
  scan: 0,
  cursor: /** @type {Voxel} */ ([0, 0, 0]), // where the three planes cross
  pane: 0, // the plane that keys and verdicts act on, by the axis that it lies across
  views: [0, 1, 2].map(() => ({ zoom: 1, pan: /** @type {Point} */ ([0, 0]) })),
  window: 1,
  level: 0,
  selected: "", // a lesion's id
  slices: /** @type {ArrayLike<number>[]} */ ([]), // the pixels that have arrived
  arrived: 0, // how many slices that is
  heat: /** @type {Map<number, ImageBitmap | null>} */ (new Map()),
  viewed: /** @type {Set<number>} */ (new Set()), // the slices that have been on screen
  rulers: /** @type {Span[]} */ ([]),
  draft: /** @type {Span | null} */ (null), // the box being drawn
  stroke: /** @type {Change[]} */ ([]), // what the brush has done since it was pressed down
  hover: /** @type {{axis: number, at: Point} | null} */ (null),
});

/** What belongs to the open case. */
export const freshCase = () => ({
  ...freshScan(),
  case: /** @type {Case | null} */ (null), // as the server last gave it
  displays: /** @type {(Display | null)[]} */ ([]),
  tool: /** @type {Tool} */ ("browse"),
  undo: /** @type {{scan: number, cursor: Voxel, selected: string, changes: Change[]}[]} */ ([]),
  typedName: /** @type {string | null} */ (null),
  form: { name: "", series: "", frame: "" }, // for the next upload
  isListOpen: false, // in a narrow window
  dialog: /** @type {Dialog | null} */ (null),
  message: "",
});

export const state = {
  ...freshCase(),
  caseId: "", // from the address
  askToken: /** @type {((token: string) => void) | null} */ (null), // takes the token while one is asked for
  limits: /** @type {Limits | null} */ (null),
  list: /** @type {{total: number, cases: CaseSummary[]} | null} */ (null),
  listLength: 100,
  search: "",
  uploads: /** @type {Upload[]} */ ([]),
  fileNames: /** @type {Map<string, string[]>} */ (new Map()), // by case; the server keeps none
  outbox: /** @type {Unsaved[]} */ ([]),
  lastSaved: /** @type {Case | null} */ (null),
  saveError: "", // why saving has to be tried again
  busy: "", // the file that is being made
  layers: { outline: true, box: false, heat: false },
  isOnePlane: false,
  brush: 24, // its width, in the pixels of a plane's view
  paneSizes: /** @type {Point[]} */ ([]),
};

let draw = () => {};
let isDrawDue = false;

/** @param {() => void} drawPage */
export function drawWith(drawPage) {
  draw = drawPage;
}

/** @param {Partial<typeof state>} [changes] */
export function update(changes) {
  Object.assign(state, changes);
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    draw();
  });
}

const MESSAGE_MS = 8000;
let messageTimer = 0;

/** @param {string} message */
export function say(message) {
  update({ message });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => update({ message: "" }), MESSAGE_MS);
}

/** Tell the reader why something could not be done. @param {unknown} error */
export const sayError = (error) => say(/** @type {Error} */ (error).message);

/** The open scan's display. Ask only while `hasPixels()`. */
export const display = () => /** @type {Display} */ (state.displays[state.scan]);
export const hasPixels = () => Boolean(state.displays[state.scan]);

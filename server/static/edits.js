// What a reader can do to a review. Each act is saved at once, and can be undone.
import { openScan } from "./cases.js";
import { clamp, counted } from "./helpers.js";
import { save } from "./outbox.js";
import { boxId, currentName, review, selectedLesion } from "./review.js";
import { display, state, update } from "./state.js";
import { goToLesion, isOnScreen, isSliceOnScreen, spanBox } from "./viewer/planes.js";

/**
 * Save changes, and remember their inverse. Undoing also restores the tumour-free marks that a lesion ended.
 * @type {(changes: Change[], inverse: Change[]) => void}
 */
export const act = (changes, inverse) => {
  const { scan, cursor, selected } = state;
  const before = review();
  save(changes);
  const slices = [...before.free].filter((slice) => !review().free.has(slice));
  if (slices.length) inverse.push({ kind: "free", scan, slices, free: true });
  if (before.isCleared && !review().isCleared) inverse.push({ kind: "clear", scan, cleared: true });
  update({ undo: [...state.undo, { scan, cursor, selected, changes: inverse }] });
};

/** Goes back to where the act was done, so that the reader sees what is undone. */
export function undo() {
  const last = state.undo.at(-1);
  if (!last) return;
  if (last.scan !== state.scan) openScan(last.scan);
  update({ undo: state.undo.slice(0, -1), cursor: last.cursor, selected: last.selected });
  save(last.changes);
}

/** @type {(lesion: Lesion, decision: Decision, label: string) => Change} */
function verdict(lesion, decision, label) {
  const { scan } = state;
  if (lesion.origin !== "box") return { kind: "verdict", scan, lesion: lesion.id, decision, label };
  const [[slice, { box }]] = lesion.findings;
  return { kind: "box", scan, slice, box, label, present: decision === "accept" };
}

/**
 * Give the selected lesion a verdict. Giving it twice changes nothing. One that is not on screen is only brought there.
 * @type {(decision: Decision, label?: string) => void}
 */
export const decide = (decision, label) => {
  const lesion = selectedLesion();
  if (!lesion) return;
  if (!isOnScreen(lesion)) return goToLesion(lesion);
  const models = display().rows.find((row) => row.id === lesion.id)?.label ?? lesion.label;
  const chosen = decision ? (label ?? lesion.label) : models;
  if (decision === lesion.decision && chosen === lesion.label) return;
  act([verdict(lesion, decision, chosen)], [verdict(lesion, lesion.decision, lesion.label)]);
};

/** Keep the box that is being drawn, as a missed tumour. */
export function keepBox() {
  const { draft, scan } = state;
  update({ draft: null });
  if (!draft || draft.index !== state.cursor[0] || !isSliceOnScreen()) return;
  const [, rows, columns] = display().shape;
  const box = /** @type {Box} */ (
    spanBox(draft).map((edge, side) => clamp(Math.round(edge), 0, side % 2 ? rows : columns))
  );
  if (box[2] - box[0] < 2 || box[3] - box[1] < 2) return;
  const drawn = /** @type {const} */ ({ kind: "box", scan, slice: draft.index, box, label: "tumor" });
  act([{ ...drawn, present: true }], [{ ...drawn, present: false }]);
  update({ tool: "browse", selected: boxId(draft.index, box), layers: { ...state.layers, outline: true } });
}

/** @type {(slices: number[], free: boolean) => void} */
function markFree(slices, free) {
  const marked = /** @type {const} */ ({ kind: "free", scan: state.scan, slices });
  act([{ ...marked, free }], [{ ...marked, free: !free }]);
}

export const canMarkSlice = () => isSliceOnScreen() && !review().bySlice.has(state.cursor[0]);

export function toggleFree() {
  if (canMarkSlice()) markFree([state.cursor[0]], !review().free.has(state.cursor[0]));
}

export const viewedAndOpen = () =>
  [...state.viewed].filter((slice) => !review().bySlice.has(slice) && !review().free.has(slice));

export function markViewedFree() {
  const slices = viewedAndOpen();
  const title = `Mark ${counted(slices.length, "slice")} as free of tumour?`;
  const detail =
    "These are the slices that you have had on screen and not yet reviewed. They are exported for training.";
  update({ dialog: { kind: "confirm", title, detail, action: "Mark them", confirm: () => markFree(slices, true) } });
}

/** The reader's word on the whole scan, which can be given once no lesion stands in it. @param {boolean} cleared */
export function clearScan(cleared) {
  if (review().bySlice.size || cleared === review().isCleared || !state.arrived) return;
  const said = /** @type {const} */ ({ kind: "clear", scan: state.scan });
  const [changes, inverse] = /** @type {Change[][]} */ ([[{ ...said, cleared }], [{ ...said, cleared: !cleared }]]);
  if (!cleared && review().free.size === display().shape[0]) {
    const marked = /** @type {const} */ ({ kind: "free", scan: state.scan });
    changes.push({ ...marked, slices: [...review().free], free: false });
    inverse.push({ ...marked, slices: [...review().free], free: true });
  }
  act(changes, inverse);
}

/** Save the name that is being typed, if any. */
export function keepName() {
  const name = state.typedName?.trim();
  update({ typedName: null });
  if (name && name !== currentName()) save([{ kind: "name", name }]);
}

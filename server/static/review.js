// The review as the reader sees it: what the server has, with the unsaved changes laid over it.
import { remembered } from "./helpers.js";
import { unsavedChanges } from "./outbox.js";
import { state } from "./state.js";
import { runsOf } from "./viewer/masks.js";

/** @type {(slice: number, box: Box) => string} */
export const boxId = (slice, box) => ["box", slice, ...box.map((edge) => edge.toFixed(2).replace(".00", ""))].join("-");

/** Whether a lesion is part of the answer. @param {Lesion} lesion */
export const isCounted = ({ decision, origin, strokes }) =>
  (decision === "accept" || (!decision && origin === "model")) && strokes.some((one) => one.fill && one.runs.length);

/** @type {(row: Row) => Lesion} */
const lesionOf = (row) => ({ ...row, strokes: [{ fill: true, runs: runsOf(row) }] });

/** @type {(id: string, number: number, origin: Row["origin"], findings: Row["findings"]) => Lesion} */
const drawn = (id, number, origin, findings) => {
  const unknown = { confidence: null, probability: "", size: "", place: "", key_slice: findings[0]?.[0] ?? 0 };
  return lesionOf({ id, number, origin, findings, label: "tumor", decision: "accept", corrected: false, ...unknown });
};

function compute() {
  const { scan, case: opened } = state;
  const lesions = new Map(opened?.answers[scan]?.lesions.map((row) => [row.id, lesionOf(row)]));
  const free = new Set(opened?.review.tumor_free.flatMap((mark) => (mark.scan === scan ? [mark.slice] : [])));
  let isCleared = Boolean(opened?.review.cleared.some((mark) => mark.scan === scan));

  for (const change of [...unsavedChanges(), ...state.stroke]) {
    if (!("scan" in change) || change.scan !== scan) continue;
    if (change.kind === "clear") isCleared = change.cleared;
    if (change.kind === "free") for (const slice of change.slices) free[change.free ? "add" : "delete"](slice);
    if (change.kind === "stroke") lesions.get(change.lesion)?.strokes.push(change);
    if (change.kind === "verdict") {
      const { lesion: id, decision, label } = change;
      const lesion = lesions.get(id) ?? drawn(id, lesions.size + 1, "brush", []);
      lesions.set(id, { ...lesion, decision, label });
      if (lesion.origin === "brush" && !decision) lesions.delete(id);
    }
    if (change.kind === "box") {
      const { slice, box, label } = change;
      const id = boxId(slice, box);
      lesions.set(id, {
        ...(lesions.get(id) ?? drawn(id, lesions.size + 1, "box", [[slice, { box, mask: null }]])),
        label,
      });
      if (!change.present) lesions.delete(id);
    }
  }

  /** The lesion that stands on each slice that has one. @type {Map<number, Lesion>} */
  const bySlice = new Map();
  for (const lesion of [...lesions.values()].filter(isCounted).reverse()) {
    for (const { fill, runs } of lesion.strokes) if (fill) for (const [slice] of runs) bySlice.set(slice, lesion);
  }
  for (const slice of bySlice.keys()) free.delete(slice);
  isCleared ||= free.size > 0 && free.size === opened?.scans[scan].slices.length;
  return { lesions: [...lesions.values()], bySlice, free, isCleared: isCleared && !bySlice.size };
}

/** @type {ReturnType<typeof remembered<ReturnType<typeof compute>>>} */
const latest = remembered();

/** The open scan's lesions and marks. */
export const review = () => latest([state.case, state.scan, state.outbox, state.stroke], compute);

export const selectedLesion = () => review().lesions.find((lesion) => lesion.id === state.selected);

export const currentName = () =>
  unsavedChanges().findLast((change) => change.kind === "name")?.name ?? state.case?.name ?? "";

// The reader's decisions. Each is saved at once, one request after another.
import { json } from "./api.js";
import { $ } from "./dom.js";
import { display, scan, state, update } from "./state.js";
import { refreshWorklist } from "./worklist.js";

let saving = Promise.resolve();
let unsaved = 0;

const on = (slice) => (mark) => mark.scan === state.scan && mark.slice === slice;
const verdictOn = (slice, finding) => state.review.verdicts.find((one) => on(slice)(one) && one.finding === finding);

export const verdictOf = (row) => row.parts[0] && verdictOn(...row.parts[0]);
export const boxesOn = (slice) => state.review.boxes.filter(on(slice));
export const isMarkedFree = (slice) => state.review.tumor_free.some(on(slice));
export const saved = () => saving;

// What still stands between a slice and the export: "undecided", "open", or nothing: "tumour" or "free".
export function standing(slice) {
  const verdicts = scan().slices[slice].findings.map((_, finding) => verdictOn(slice, finding));
  if (verdicts.includes(undefined)) return "undecided";
  if (boxesOn(slice).length || verdicts.some((one) => one.decision === "accept")) return "tumour";
  return isMarkedFree(slice) ? "free" : "open";
}

function save() {
  const { review, case: { id } } = state;
  review.tumor_free = review.tumor_free.filter((mark) => mark.scan !== state.scan || standing(mark.slice) === "free");
  update({ review });
  unsaved += 1;
  $("#saved").textContent = "Saving…";
  saving = saving.then(async () => {
    try {
      review.revision = (await json(`cases/${id}/review`, "PUT", review)).revision;
      if (unsaved === 1) $("#saved").textContent = "Review saved";
      refreshWorklist();
    } catch (error) {
      $("#saved").textContent = "Not saved";
      reportError(error);
    }
    unsaved -= 1;
  });
}

// A verdict on a lesion covers each of its slices. Without a decision, the verdict is withdrawn.
export function decide(row, decision, label = row.label) {
  const old = new Set(row.parts.map((part) => verdictOn(...part)));
  const verdicts = row.parts.map(([slice, finding]) => ({ scan: state.scan, slice, finding, decision, label }));
  state.review.verdicts = [...state.review.verdicts.filter((one) => !old.has(one)), ...(decision ? verdicts : [])];
  save();
}

export function toggleVerdict(row, decision) {
  if (!row?.parts.length) return;
  const verdict = verdictOf(row);
  decide(row, verdict?.decision === decision ? null : decision, verdict?.label ?? row.label);
}

export function addBox(box) {
  state.review.boxes.push({ scan: state.scan, slice: state.slice, box, label: display().types.at(-1) });
  save();
}

export function changeBox(drawn, label) {
  if (label) drawn.label = label;
  else state.review.boxes = state.review.boxes.filter((one) => one !== drawn);
  save();
}

export function markFree(slices) {
  state.review.tumor_free.push(...slices.map((slice) => ({ scan: state.scan, slice })));
  save();
}

export function toggleFree() {
  if (standing(state.slice) === "open") return markFree([state.slice]);
  if (!isMarkedFree(state.slice)) return;
  state.review.tumor_free = state.review.tumor_free.filter((mark) => !on(state.slice)(mark));
  save();
}

export function saveNote() {
  if (!state.review || $("#note").value === state.review.note) return;
  state.review.note = $("#note").value;
  save();
}

$("#note").onchange = saveNote;
addEventListener("beforeunload", (event) => {
  saveNote();
  if (unsaved) event.preventDefault();
});

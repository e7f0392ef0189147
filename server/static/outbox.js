// Saving. Each act waits here with the id of its case until the server has it, and is sent again if need be.
import { casePath, isPassing, json } from "./api.js";
import { pause } from "./helpers.js";
import { say, state, update } from "./state.js";
import { refreshList } from "./worklist.js";

const [TYPING_MS, RETRY_MS] = [600, 1000];

/** @type {Promise<void> | null} */
let sending = null;
let typingTimer = 0;

/** The open case's changes that the server does not have yet, in order. */
export const unsavedChanges = () => state.outbox.flatMap((one) => (one.caseId === state.caseId ? one.changes : []));

/** @param {Change[]} changes */
export function save(changes) {
  update({ outbox: [...state.outbox, { caseId: state.caseId, changes, isSent: false }] });
  sendAll();
}

export const currentNote = () =>
  unsavedChanges().findLast((change) => change.kind === "note")?.text ?? state.case?.review.note ?? "";

/** Keystrokes join into one change, which is sent at a pause in the typing. @param {string} text */
export function saveNote(text) {
  const last = state.outbox.at(-1);
  const waiting = last?.caseId === state.caseId && !last.isSent ? last.changes[0] : null;
  if (waiting?.kind === "note") waiting.text = text;
  else {
    /** @type {Change[]} */
    const changes = [{ kind: "note", text, was: currentNote() }];
    state.outbox = [...state.outbox, { caseId: state.caseId, changes, isSent: false }];
  }
  update();
  clearTimeout(typingTimer);
  typingTimer = setTimeout(sendAll, TYPING_MS);
}

/** Show the server's copy of the open case, unless a later one is known. @param {Case} given */
export function takeCase(given) {
  if (given.id !== state.caseId) return;
  const copies = [given, state.case, state.lastSaved].filter((one) => one?.id === given.id);
  const revision = (/** @type {Case | null} */ one) => one?.review.revision ?? 0;
  update({ case: copies.reduce((best, one) => (revision(one) > revision(best) ? one : best)) });
}

/** Resolves when the outbox is empty. */
export function sendAll() {
  if (state.outbox.length) sending ??= empty().finally(() => (sending = null));
  return sending;
}

async function empty() {
  while (state.outbox.length) {
    const [next] = state.outbox;
    next.isSent = true;
    try {
      await send(next);
    } catch (error) {
      const cause = /** @type {Error} */ (error).message;
      if (isPassing(error)) {
        update({ saveError: cause });
        await pause(RETRY_MS);
        continue;
      }
      refuse(next.changes[0], cause);
    }
    update({ outbox: state.outbox.filter((one) => one !== next), saveError: "" });
  }
  refreshList();
}

/** @param {Unsaved} unsaved */
async function send({ caseId, changes }) {
  const [first] = changes;
  if (first.kind === "name") {
    const { name } = await json(casePath(caseId), "PATCH", { name: first.name });
    if (state.case?.id === caseId) update({ case: { ...state.case, name } });
    return;
  }
  const saved = await json(`${casePath(caseId)}/review`, "PATCH", changes);
  update({ lastSaved: saved });
  takeCase(saved);
}

/** A refused note is shown whole, so that it can be copied. @type {(change: Change, cause: string) => void} */
const refuse = (change, cause) => {
  update({ lastSaved: null });
  if (change.kind !== "note") return say(`A change was not saved. ${cause}.`);
  const title = `This note was not saved. ${cause}.`;
  update({ dialog: { kind: "confirm", title, detail: change.text, action: "Close", confirm() {} } });
};

// Opening the case that the address names after its "#", and what can be done with a whole case.
import { casePath, download, isPassing, json, request } from "./api.js";
import { pause, sentence } from "./helpers.js";
import { sendAll, takeCase } from "./outbox.js";
import { review } from "./review.js";
import { freshCase, freshScan, sayError, state, update } from "./state.js";
import { defaultWindow, goToLesion } from "./viewer/planes.js";
import { loadSlices } from "./viewer/volume.js";
import { refreshList } from "./worklist.js";

const [POLL_MS, RETRY_MS] = [300, 1000];
let latest = 0;

/** @param {string} caseId or "" for the page of a new case */
export async function openCase(caseId) {
  const turn = ++latest;
  update({ ...freshCase(), caseId });
  sendAll();
  refreshList();
  while (caseId && turn === latest) {
    try {
      /** @type {Case} */
      const opened = await json(casePath(caseId));
      const displays = opened.status === "done" ? await json(`${casePath(caseId)}/display`) : [];
      if (turn !== latest) return;
      if (state.case?.status === "reading" && opened.status !== "reading") refreshList();
      takeCase(opened);
      update({ displays });
      if (opened.status === "done") openScan(state.case?.most_serious ?? 0);
      if (opened.status !== "reading") return;
      await pause(POLL_MS);
    } catch (error) {
      if (turn !== latest) return;
      if (!isPassing(error)) {
        history.replaceState(null, "", location.pathname);
        update({ ...freshCase(), caseId: "" });
      }
      sayError(error);
      if (!state.caseId) return;
      await pause(RETRY_MS);
    }
  }
}

/** Fetch the open case again, which another tab may have changed. */
export async function refreshCase() {
  if (state.displays.length) await json(casePath(state.caseId)).then(takeCase, () => {});
}

/** Opens a scan at its first lesion that waits for a verdict, or else in the middle. @param {number} scan */
export function openScan(scan) {
  const shown = state.displays[scan];
  update({ ...freshScan(), scan });
  if (!shown) return;
  update({ ...defaultWindow(), cursor: /** @type {Voxel} */ (shown.shape.map((length) => length >> 1)) });
  const { lesions } = review();
  const first = lesions.find((one) => one.origin === "model" && !one.decision);
  const lesion = first ?? lesions.find((one) => one.decision === "accept") ?? lesions[0];
  if (lesion) goToLesion(lesion);
  loadSlices();
}

/** A scan's name. That of its file is known only to the tab that uploaded it. @param {number} scan */
export function scanName(scan) {
  const { files, scans } = /** @type {Case} */ (state.case);
  const [file, { source }] = [files[scan], scans[scan]];
  const name = file && state.fileNames.get(state.caseId)?.[file - 1];
  return name ? name + source.slice(`file ${file}`.length) : sentence(source);
}

/** Wait until the server has every change, since a file made before that would lack them. */
export async function allSaved() {
  if (state.saveError) throw new Error("Some changes are not saved yet, and the file would lack them.");
  await sendAll();
}

/** @type {(busy: string, path: string) => Promise<void>} */
export const fetchFile = async (busy, path) => {
  update({ busy });
  try {
    await allSaved();
    await download(path);
  } catch (error) {
    sayError(error);
  } finally {
    update({ busy: "" });
  }
};

export function askToDelete() {
  const { caseId } = state;
  async function remove() {
    await request(casePath(caseId), "DELETE");
    update({ outbox: state.outbox.filter((one) => one.caseId !== caseId) });
    if (state.caseId === caseId) location.hash = "";
    refreshList();
  }
  const confirm = () => remove().catch(sayError);
  const detail = "Its pixels, results and review are removed. This cannot be undone.";
  update({
    dialog: { kind: "confirm", title: "Delete this case for good?", detail, action: "Delete for good", confirm },
  });
}

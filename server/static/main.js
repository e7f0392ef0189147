// Starts the page, and opens the case that the address names after its "#".
import { download, json, request, signIn, takeToken } from "./api.js";
import { $, confirmed, sentence, showMessage, showPane, showWaiting } from "./dom.js";
import "./keys.js";
import "./panel.js";
import { saved, saveNote } from "./review.js";
import { forgetSlices } from "./slices.js";
import { openScan, state, update } from "./state.js";
import "./strip.js";
import { setUpUpload } from "./upload.js";
import { refreshWorklist } from "./worklist.js";

const POLL_MS = 200;
let latest = 0;

const casePath = () => `cases/${encodeURIComponent(location.hash.slice(1))}`;

async function openCase(isWanted) {
  const path = casePath();
  let opened = await json(path);
  while (opened.status === "reading" && isWanted()) {
    showWaiting(opened.progress ? "Reading the slices" : "Waiting for the model", opened.progress);
    $("#discard").hidden = false;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (isWanted()) opened = await json(path);
  }
  const displays = opened.status === "done" && (await json(`${path}/display`));
  if (!isWanted()) return;
  if (!displays) {
    showWaiting(sentence(opened.error));
    [$("#discard").hidden, $("#progress").hidden] = [false, true];
    return;
  }
  showPane("reading");
  $("#name").value = opened.name;
  $("#note").value = opened.review.note;
  $("#saved").textContent = "";
  openScan(displays.findIndex(Boolean), { case: opened, displays, review: opened.review, tool: "window" });
  $("#stage").focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function route() {
  const turn = ++latest;
  takeToken();
  saveNote();
  update({ case: null, displays: [], review: null });
  forgetSlices();
  if (location.hash) showWaiting("Opening the case");
  else showPane("start");
  await saved();
  try {
    if (location.hash) await openCase(() => turn === latest);
  } catch (error) {
    if (turn !== latest) return;
    showPane("start");
    showMessage(error.message);
  }
  await refreshWorklist();
}

function show(id) {
  if (location.hash.slice(1) === id) route();
  else location.hash = id;
}

async function fetchFile(button, path) {
  button.disabled = true;
  await saved();
  await download(path).finally(() => (button.disabled = false));
}

$("#message button").onclick = () => showMessage("");
$("#export").onclick = () => fetchFile($("#export"), "reviews.zip");
$("#report").onclick = () => fetchFile($("#report"), `${casePath()}/report.pdf`);
$("#mask").onclick = () => fetchFile($("#mask"), `${casePath()}/scans/${state.scan}/mask`);
$("#name").onchange = async ({ target }) => {
  const opened = state.case;
  if (target.value.trim()) opened.name = (await json(`cases/${opened.id}`, "PATCH", { name: target.value })).name;
  else target.value = opened.name;
  await refreshWorklist();
};
$("#delete").onclick = $("#discard").onclick = async () => {
  const path = casePath();
  const detail = "Its pixels, results and review are removed. This cannot be undone.";
  if (!(await confirmed("Delete this case for good?", detail, "Delete for good"))) return;
  await saved();
  await request(path, "DELETE");
  show("");
};

addEventListener("error", (event) => showMessage(event.error?.message ?? event.message));
addEventListener("unhandledrejection", (event) => showMessage(event.reason.message));
takeToken();
setUpUpload((await signIn()).limits, show);
addEventListener("hashchange", route);
await route();

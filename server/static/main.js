// Starts the page. It is drawn whole from state.js after every change; Preact leaves alone what has not changed.
import { json, takeToken } from "./api.js";
import { openCase, refreshCase } from "./cases.js";
import { keepName } from "./edits.js";
import { onKey } from "./keys.js";
import { drawWith, say, sayError, state, update } from "./state.js";
import { uploadDropped } from "./uploads.js";
import { render } from "./vendor/preact.js";
import { paintPanes } from "./viewer/paint.js";
import { page } from "./views/page.js";

drawWith(() => {
  render(page(), document.body);
  paintPanes();
});

function followAddress() {
  takeToken();
  keepName();
  openCase(location.hash.slice(1));
}

addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);
addEventListener("focus", refreshCase);
addEventListener("error", (event) => say(event.error?.message ?? event.message));
addEventListener("unhandledrejection", (event) => sayError(event.reason));

// A button that was clicked does not keep the focus, or Space and Enter would press it again for another lesion.
addEventListener("click", ({ target, detail }) => {
  if (detail && target instanceof Element) target.closest("button")?.blur();
});

addEventListener("beforeunload", (event) => {
  keepName();
  if (state.outbox.length || state.uploads.some((one) => !one.error)) event.preventDefault();
});

addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  uploadDropped(event.dataTransfer);
});

followAddress();
json("health").then(({ limits }) => update({ limits }), sayError);

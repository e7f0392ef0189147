// The whole page: the header, the list, and what the address asks for.
import { askToDelete, fetchFile } from "../cases.js";
import { counted, sentence } from "../helpers.js";
import { state, update } from "../state.js";
import { dialog } from "./dialogs.js";
import { html } from "./html.js";
import { list } from "./list.js";
import { panel } from "./panel.js";
import { start } from "./start.js";
import { viewer } from "./viewer.js";

function saveState() {
  const { outbox, saveError, lastSaved } = state;
  if (saveError) return `${counted(outbox.length, "change")} not saved yet. ${saveError}; trying again.`;
  return outbox.length ? "Saving…" : lastSaved ? "All changes saved" : "";
}

const header = () => html`
  <header>
    <h1><a href="#"><img src="icon.svg" alt="" width="22" height="22" />tumordet</a></h1>
    <button id="show-list" aria-expanded=${state.isListOpen} onClick=${() => update({ isListOpen: !state.isListOpen })}>
      Cases
    </button>
    <p class="notice"><strong>Not a diagnosis.</strong> <span>Research software, not a medical device.</span></p>
    <p id="saved" role="status" class=${state.saveError ? "failing" : ""}>${saveState()}</p>
    <button title="Every reviewed slice, as a set that tumordet train takes" disabled=${state.busy === "set"}
      onClick=${() => fetchFile("set", "reviews.zip")}>Export reviews</button>
    <button id="show-help" aria-keyshortcuts="?" onClick=${() => update({ dialog: { kind: "help" } })}>Keys</button>
  </header>`;

function waiting() {
  const { status, error, progress, name } = state.case ?? {};
  const words = status !== "reading" ? "Opening the case" : progress ? "The model is reading" : "Waiting for the model";
  return html`
    <main id="waiting" key="waiting">
      <p class="muted"><bdi>${name}</bdi></p>
      <h2 role="status">${error ? sentence(error) : words}</h2>
      ${!error && html`<progress key=${!progress} value=${progress || undefined} aria-label=${words} />`}
      ${status && html`<button onClick=${askToDelete}>Delete case</button>`}
    </main>`;
}

function main() {
  if (!state.caseId) return start();
  if (!state.case || !state.displays.length) return waiting();
  return html`<main id="reading" key=${state.caseId}>${viewer(state.case)}${panel(state.case)}</main>`;
}

const message = () => html`
  <div id="message" role="alert">
    ${state.message}<button aria-label="Dismiss" onClick=${() => update({ message: "" })}>✕</button>
  </div>`;

export const page = () => [header(), list(), main(), state.message ? message() : null, dialog()];

// The panel beside the viewer: the case's scans, the answer, the lesions and the note.
import { casePath } from "../api.js";
import { askToDelete, fetchFile, openScan, scanName } from "../cases.js";
import { canMarkSlice, clearScan, decide, keepName, markViewedFree, toggleFree, viewedAndOpen } from "../edits.js";
import { labelWords, sentence } from "../helpers.js";
import { currentNote, saveNote, unsavedChanges } from "../outbox.js";
import { currentName, isCounted, review } from "../review.js";
import { display, hasPixels, state, update } from "../state.js";
import { colourOf } from "../viewer/paint.js";
import { goToLesion, isOnScreen } from "../viewer/planes.js";
import { startComparing } from "./compare.js";
import { html, withValue } from "./html.js";

/** A ref that scrolls the selected row into view when it becomes so. @param {Element | null} row */
const keepInView = (row) => queueMicrotask(() => row?.scrollIntoView({ block: "nearest" }));

/** @param {Case} opened */
function files(opened) {
  /** @type {(words: string, path: string, properties?: object) => unknown} */
  const file = (words, path, properties) => html`
    <button disabled=${state.busy === path} onClick=${() => fetchFile(path, `${casePath(opened.id)}/${path}`)} ...${properties}>
      ${words}
    </button>`;
  return html`
    <div class="row">
      ${file("PDF report", "report.pdf", { class: "primary" })}
      ${hasPixels() && file("Mask", `scans/${state.scan}/mask`)}
      ${hasPixels() && display().shape[0] > 1 && html`<button onClick=${startComparing}>Compare</button>`}
    </div>`;
}

/** @param {Case} opened */
function scans({ scans, answers }) {
  /** @type {(scan: ScanResult, number: number) => unknown} */
  const row = ({ error, source }, number) => {
    const { label, reviewed } = answers[number];
    const words = error ? `not read: ${error.replace(`${source}: `, "")}` : labelWords(label ?? "");
    return html`
      <li key=${number} aria-current=${number === state.scan} ref=${number === state.scan ? keepInView : null}>
        <button onClick=${() => openScan(number)}>
          <bdi>${scanName(number)}</bdi>
          <span class=${reviewed ? "reviewed" : error ? "low" : label === "no_tumor" ? "" : "moderate"}>${sentence(words)}</span>
        </button>
      </li>`;
  };
  return html`<section><h3>Scans (${scans.length})</h3><ol id="scans">${scans.map(row)}</ol></section>`;
}

/** The reader's answer leads, and the model's stands below it. @param {Case} opened */
function answer(opened) {
  const [{ headline, label, by, reviewed }, scan] = [opened.answers[state.scan], opened.scans[state.scan]];
  const isModels = by === "model" && label === scan.label;
  const standing = reviewed ? "The reader's answer" : "The review is not complete";
  const isBehind = state.saveError && unsavedChanges().some((change) => "scan" in change);
  const notes = [...scan.notes, ...scan.not_assessed.map((other) => `Not assessed: ${other}`)];
  return html`
    <section>
      <div id="answer" class=${isBehind ? "low" : reviewed ? "reviewed" : isModels ? scan.confidence : "moderate"}>
        <h2>${headline}</h2>
        <p>${isBehind ? "Your unsaved changes are not in this answer yet" : isModels ? `The model's answer, ${display().tier}` : standing}</p>
      </div>
      ${!isModels && html`<p id="models-answer" class="muted small">Model: ${display().headline}; ${display().tier}</p>`}
      <ul id="notes" class="muted small">${notes.map((note) => html`<li>${note}</li>`)}</ul>
    </section>`;
}

/** @param {Lesion} lesion */
function lesionRow(lesion) {
  const { id, number, label, origin, decision, confidence, probability, corrected } = lesion;
  const isSelected = id === state.selected;
  const models = display().rows.find((row) => row.id === id)?.label;
  const undecided = origin === "set_aside" ? "set aside" : isCounted(lesion) ? "to review" : "erased";
  const standing = decision ? (models || decision === "reject" ? `${decision}ed` : "drawn") : undecided;
  const facts = [lesion.size, lesion.place, corrected && models && "outline corrected"];
  const canWithdraw = isSelected && decision && models && isOnScreen(lesion);
  return html`
    <li key=${id} aria-current=${isSelected} class=${isCounted(lesion) ? "" : "uncounted"} ref=${isSelected ? keepInView : null}>
      <button onClick=${() => goToLesion(lesion)} style=${{ "--colour": colourOf(lesion) }}>
        <span class="heading">
          <b>${number} ${sentence(labelWords(label))}</b>
          <span class="tier ${{ accepted: "reviewed", drawn: "reviewed", "to review": "moderate" }[standing] ?? ""}">${standing}</span>
        </span>
        <span class="facts small">${facts.map((fact) => fact && html`<span>${fact}</span>`)}</span>
        ${models && html`<span class="muted small">Model: ${labelWords(models)} ${probability}, ${confidence} confidence</span>`}
      </button>
      ${canWithdraw && html`<button class="link" onClick=${(/** @type {MouseEvent} */ event) => event.detail < 2 && decide(null)}>Withdraw verdict</button>`}
    </li>`;
}

function marks() {
  const { bySlice, free, isCleared } = review();
  const [isVolume, viewed] = [display().shape[0] > 1, viewedAndOpen().length];
  const why = bySlice.size ? "Reject the lesions first" : "C";
  return html`
    <section>
      <h3>No tumour in</h3>
      <div class="row">
        <button id="clear" title=${why} aria-pressed=${isCleared} disabled=${bySlice.size > 0}
          onClick=${() => clearScan(!isCleared)}>This scan</button>
        ${
          isVolume &&
          html`
          <button id="tumor-free" title="F" aria-pressed=${free.has(state.cursor[0])} disabled=${!canMarkSlice()}
            onClick=${toggleFree}>This slice</button>
          <button id="viewed-free" disabled=${viewed < 2} onClick=${markViewedFree}>${viewed} viewed</button>`
        }
      </div>
    </section>`;
}

/** @param {Case} opened */
export function panel(opened) {
  const { name, digest, classes } = opened.model;
  const { lesions } = review();
  return html`
    <aside aria-label="Answer and review">
      <input id="name" dir="auto" maxlength="120" autocomplete="off" aria-label="Case name"
        value=${state.typedName ?? currentName()} onInput=${withValue((typedName) => update({ typedName }))} onBlur=${keepName} />
      ${files(opened)}
      ${opened.scans.length > 1 && scans(opened)}
      ${hasPixels() && answer(opened)}
      ${lesions.length > 0 && html`<section><h3>Lesions (${lesions.length})</h3><ol id="lesions">${lesions.map(lesionRow)}</ol></section>`}
      ${hasPixels() && marks()}
      <section>
        <h3><label for="note">Note</label></h3>
        <textarea id="note" dir="auto" rows="3" maxlength="4000" placeholder="Goes into the report" value=${currentNote()}
          onInput=${withValue(saveNote)} />
      </section>
      <footer class="heading">
        <p class="muted small">Model ${name}, version ${digest}. It knows only ${classes.map(labelWords).join(", ")}.</p>
        <button id="delete" class="danger" onClick=${askToDelete}>Delete case</button>
      </footer>
    </aside>`;
}

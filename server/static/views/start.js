// The page of a new case, with the uploads that are under way or were refused.
import { counted } from "../helpers.js";
import { state, update } from "../state.js";
import { forget, uploadAgain, uploadChosen } from "../uploads.js";
import { html, withValue } from "./html.js";

/** @param {keyof typeof state.form} key */
const field = (key) => ({
  value: state.form[key],
  autocomplete: "off",
  onInput: withValue((typed) => update({ form: { ...state.form, [key]: typed } })),
});

/** @param {Upload} one */
function upload(one) {
  const { name, files, error, sent } = one;
  const title = [name, files.length > 1 ? counted(files.length, "file") : files[0].path].filter(Boolean).join(": ");
  return html`
    <li key=${one} class=${error ? "refused" : ""}>
      <div class="heading">
        <bdi>${title}</bdi>
        <div class="row">
          ${error && html`<button onClick=${() => uploadAgain(one)}>Try again</button>`}
          <button onClick=${() => forget(one)}>${error ? "Dismiss" : "Cancel"}</button>
        </div>
      </div>
      ${error ? html`<p role="alert">${error}</p>` : html`<progress value=${sent} aria-label="Uploading" />`}
      ${!error && html`<p class="muted small">${sent < 1 ? "Uploading" : "Opening the files"}</p>`}
    </li>`;
}

export function start() {
  const onChange = (/** @type {Event} */ event) => uploadChosen(/** @type {HTMLInputElement} */ (event.target));
  const choose = (/** @type {string} */ id) => () => document.getElementById(id)?.click();
  return html`
    <main id="start" key="start">
      <section class="drop">
        <h2>Drop a study here</h2>
        <p class="muted">
          Pictures, a DICOM folder or zip, or a NIfTI, NRRD or MetaImage file.<br />
          Contrast-enhanced T1, one patient at a time.
        </p>
        <label>
          Case name
          <input id="new-name" dir="auto" maxlength="120" placeholder="Optional; not the patient's name" ...${field("name")} />
        </label>
        <div class="row">
          <button class="primary" onClick=${choose("files")}>Choose files</button>
          <button onClick=${choose("folder")}>Choose a folder</button>
        </div>
        <input id="files" type="file" multiple hidden onChange=${onChange} />
        <input id="folder" type="file" webkitdirectory hidden onChange=${onChange} />
        <details>
          <summary>Series and frame</summary>
          <div class="row">
            <label>DICOM series <input id="series" placeholder="The contrast T1" ...${field("series")} /></label>
            <label>Frame of a 4D file <input id="frame" type="number" min="0" placeholder="From 0" ...${field("frame")} /></label>
          </div>
        </details>
        <p class="muted small">File names and headers are dropped. Text burned into the pixels is not.</p>
      </section>
      <ol id="uploads">${state.uploads.map(upload)}</ol>
    </main>`;
}

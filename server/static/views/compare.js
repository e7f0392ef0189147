// Comparing the open case with another visit of the same patient.
import { casePath, json, request } from "../api.js";
import { allSaved, fetchFile } from "../cases.js";
import { state, update } from "../state.js";
import { html, withValue } from "./html.js";

/** @typedef {Extract<Dialog, {kind: "compare"}>} Comparing */

/** @type {Comparing} */
const FRESH = { kind: "compare", other: "", isLater: true, ignoresIds: false, isBusy: false, error: "" };

export const startComparing = () => update({ dialog: FRESH });

/** @type {(choice: Comparing, ending: string) => string} */
function comparisonPath({ other, isLater, ignoresIds }, ending) {
  const [earlier, later] = isLater ? [other, state.caseId] : [state.caseId, other];
  const scan = `${isLater ? "later" : "earlier"}_scan=${state.scan}`;
  return `${casePath(later)}/comparison${ending}?earlier=${earlier}&${scan}&ignore_ids=${ignoresIds}`;
}

/** @param {Comparing} choice */
async function compare(choice) {
  const asked = { ...choice, isBusy: true, error: "" };
  const [resultPath, picturePath] = ["", ".png"].map((ending) => comparisonPath(choice, ending));
  update({ dialog: asked });
  try {
    await allSaved();
    const result = await json(resultPath);
    const picture = await (await request(picturePath)).blob();
    if (state.dialog === asked)
      update({ dialog: { ...choice, error: "", result, picture: URL.createObjectURL(picture) } });
  } catch (error) {
    if (state.dialog === asked) update({ dialog: { ...choice, error: /** @type {Error} */ (error).message } });
  }
}

/** @type {(choice: Comparing, result: Comparison) => unknown} */
const shown = (choice, { headline, table: [headings, ...rows], remarks }) => html`
  <h2>${headline}</h2>
  ${
    rows.length > 0 &&
    html`
    <table>
      <thead><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
    </table>`
  }
  <p class="muted small">${remarks.join(" ")}</p>
  <img src=${choice.picture} alt="Each lesion in the earlier and the later scan"
    onLoad=${() => URL.revokeObjectURL(choice.picture ?? "")} />`;

/** @type {(choice: Comparing, close: unknown) => unknown} */
export function comparing(choice, close) {
  const { other, isLater, ignoresIds, isBusy, error, result } = choice;
  const others = state.list?.cases.filter((one) => one.status === "done" && one.id !== state.caseId) ?? [];
  const choose = (/** @type {Partial<Comparing>} */ changes) =>
    update({ dialog: { ...FRESH, other, isLater, ignoresIds, ...changes } });
  const file = (/** @type {string} */ ending) => () => fetchFile(ending, comparisonPath(choice, ending));
  return html`
    <h2>Compare with another visit</h2>
    <div class="row choice">
      <select id="other-case" aria-label="The other case" value=${other} onChange=${withValue((id) => choose({ other: id }))}>
        <option value="">Choose a case from the list</option>
        ${others.map((one) => html`<option key=${one.id} value=${one.id}>${one.name}</option>`)}
      </select>
      <select id="other-visit" aria-label="Which visit it is" value=${isLater ? "earlier" : "later"}
        onChange=${withValue((visit) => choose({ isLater: visit === "earlier" }))}>
        <option value="earlier">is the earlier visit</option>
        <option value="later">is the later visit</option>
      </select>
      <label class="muted small">
        <input type="checkbox" checked=${ignoresIds} onChange=${() => choose({ ignoresIds: !ignoresIds })} />
        One person, anonymised under two IDs
      </label>
    </div>
    <div class="row">
      ${result && html`<button onClick=${file(".pdf")}>PDF</button><button onClick=${file(".csv")}>CSV</button>`}
      ${close}
      <button class="primary" disabled=${!other || isBusy} onClick=${() => compare(choice)}>
        ${isBusy ? "Registering…" : "Compare"}
      </button>
    </div>
    ${error && html`<p role="alert">${error}.</p>`}
    ${result && shown(choice, result)}`;
}

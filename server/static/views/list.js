// The list of cases.
import { labelWords, sentence } from "../helpers.js";
import { state, update } from "../state.js";
import { changeList } from "../worklist.js";
import { html, withValue } from "./html.js";

const PAGE = 100;
const when = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

/** @param {CaseSummary} one */
function badge({ id, status, reviewed, confidence }) {
  if (state.saveError && state.outbox.some((one) => one.caseId === id))
    return html`<span class="tier low">unsaved</span>`;
  if (reviewed) return html`<span class="tier reviewed">reviewed</span>`;
  return status !== "reading" && html`<span class="tier ${confidence ?? "low"}">${confidence ?? "check"}</span>`;
}

/** @param {CaseSummary} one */
function item(one) {
  const unread = { reading: "being read", failed: "not read", done: "partly read" }[one.status];
  const isOverruled = one.label !== one.model_label;
  return html`
    <li key=${one.id}>
      <a id="case-${one.id}" href="#${one.id}" aria-current=${one.id === state.caseId}
        onClick=${() => update({ isListOpen: false })}>
        <div class="heading"><bdi>${one.name}</bdi>${badge(one)}</div>
        <div class="heading small">
          <span class="answer">${sentence(one.label ? labelWords(one.label) : unread)}</span>
          <time class="muted" datetime=${one.created}>${when.format(new Date(one.created))}</time>
        </div>
        ${isOverruled && html`<div class="muted small">Model: ${labelWords(one.model_label ?? unread)}</div>`}
      </a>
    </li>`;
}

export function list() {
  const { search, listLength, uploads } = state;
  const { total, cases } = state.list ?? { total: 0, cases: [] };
  const refused = uploads.filter((one) => one.error).length;
  const sending = [
    uploads.length > refused && `${uploads.length - refused} uploading`,
    refused && `${refused} refused`,
  ];
  return html`
    <nav aria-label="Cases" class=${state.isListOpen ? "open" : ""}>
      <div class="heading">
        <h2>Cases ${total > 0 && `(${total})`}</h2>
        <a href="#" class="button" onClick=${() => update({ isListOpen: false })}>New case</a>
      </div>
      <input id="search" type="search" dir="auto" placeholder="Search names and answers" aria-label="Search" value=${search}
        onInput=${withValue((typed) => changeList({ search: typed, listLength: PAGE }))} />
      ${uploads.length > 0 && html`<a href="#" class="tier ${refused ? "low" : ""}">${sending.filter(Boolean).join(", ")}</a>`}
      ${state.list && !total && html`<p class="muted">${search ? "No case matches." : "None yet. Doubtful cases come first."}</p>`}
      <ol id="worklist">${cases.map(item)}</ol>
      ${cases.length < total && html`<button onClick=${() => changeList({ listLength: listLength + PAGE })}>Show more</button>`}
    </nav>`;
}

// The dialogs: a question, the access token, the keys, and a comparison.
import { state, update } from "../state.js";
import { comparing } from "./compare.js";
import { html } from "./html.js";

const KEYS = [
  ["↑ ↓ PgUp PgDn Home End", "Go through slices, as the wheel or a swipe does"],
  ["+ − 0", "Zoom, as right drag or a pinch does; reset the view"],
  ["Shift+arrows", "Pan, as middle drag or two fingers do"],
  ["T V", "Make the next plane active; show it alone"],
  ["Esc W P M", "Browse, window, pan, ruler (Delete removes rulers)"],
  ["O B H", "Outlines, boxes, heat map"],
  ["N Shift+N", "Next, previous lesion"],
  ["A R", "Accept, reject the lesion on screen"],
  ["1 2 3", "Accept it as the first, second, third type, and so on"],
  ["U E [ ]", "Brush, eraser; narrower, wider"],
  ["D arrows Enter", "Place a box; Shift with arrows sizes it"],
  ["C F", "No tumour in this scan, on this slice"],
  ["Ctrl+Z", "Undo"],
  ["J K /", "Next, previous case; search"],
];

const close = () => update({ dialog: null });

/** @param {HTMLDialogElement | null} element */
const showModal = (element) => queueMicrotask(() => element?.showModal());

/** @param {Dialog} shown */
function content(shown) {
  const closer = html`<button onClick=${close}>${shown.kind === "confirm" ? "Cancel" : "Close"}</button>`;
  if (shown.kind === "compare") return comparing(shown, closer);
  if (shown.kind === "help") {
    const row = (/** @type {string[]} */ [keys, words]) =>
      html`<dt>${keys.split(" ").map((key) => html`<kbd>${key}</kbd>`)}</dt><dd>${words}</dd>`;
    return html`<h2>Keys, mouse and touch</h2><dl>${KEYS.map(row)}</dl><div class="row">${closer}</div>`;
  }
  if (shown.kind === "confirm") {
    const confirm = () => [close(), shown.confirm()];
    return html`
      <h2>${shown.title}</h2>
      <p class="muted">${shown.detail}</p>
      <div class="row">${closer}<button class="primary" onClick=${confirm}>${shown.action}</button></div>`;
  }
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    shown.answer(`${new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")}`);
  };
  return html`
    <h2>This server needs its access token</h2>
    <form class="row" onSubmit=${submit}>
      <input id="token" name="token" type="password" autocomplete="off" aria-label="Token" />
      <button class="primary">Open</button>
    </form>`;
}

/** Requests wait for the token, so its dialog lies over any other, and cannot be put away. */
export function dialog() {
  const { askToken } = state;
  /** @type {Dialog | null} */
  const shown = askToken ? { kind: "token", answer: askToken } : state.dialog;
  if (!shown) return null;
  const onClose = askToken
    ? (/** @type {Event} */ event) => showModal(/** @type {HTMLDialogElement} */ (event.target))
    : close;
  return html`<dialog key=${shown.kind} class=${shown.kind} ref=${showModal} onClose=${onClose}>${content(shown)}</dialog>`;
}

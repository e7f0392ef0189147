// The viewer: its toolbar, the planes, the strip of slices, and the selected lesion's verdict.
import { scanName } from "../cases.js";
import { decide, undo } from "../edits.js";
import { labelWords, remembered, sentence } from "../helpers.js";
import { chooseTool, toggleLayer, togglePlanes } from "../keys.js";
import { review, selectedLesion } from "../review.js";
import { display, hasPixels, state, update } from "../state.js";
import { brushRadii } from "../viewer/brush.js";
import { colourOf } from "../viewer/paint.js";
import {
  axes,
  goToIndex,
  goToLesion,
  hasArrived,
  isOnScreen,
  lengthWords,
  planeOf,
  resetView,
  setWindow,
  shownAxes,
  stepLesion,
} from "../viewer/planes.js";
import { pointerHandlers } from "../viewer/pointer.js";
import { html, icon, withValue } from "./html.js";

/** @type {(name: Parameters<typeof icon>[0], words: string, title: string, properties: object) => unknown} */
const button = (name, words, title, properties) =>
  html`<button title=${title} ...${properties}>${icon(name)}<span>${words}</span></button>`;

/** @type {(name: Tool, words: string, title: string) => unknown} */
const tool = (name, words, title) =>
  button(name, words, title, { "aria-pressed": state.tool === name, onClick: () => chooseTool(name) });

/** @param {keyof typeof state.layers} name */
const layer = (name) => ({ "aria-pressed": state.layers[name], onClick: () => toggleLayer(name) });

const toolbar = () => html`
  <div class="toolbar">
    <div role="group" aria-label="Looking">
      ${tool("browse", "Browse", "Move the crosshair, or swipe through slices (Esc)")}
      ${tool("window", "Window", "Drag to set window and level (W)")}
      ${tool("pan", "Pan", "Drag to pan (P)")}
      ${tool("ruler", "Ruler", "Drag to measure (M)")}
    </div>
    <div role="group" aria-label="Correcting">
      ${tool("brush", "Brush", "Add to an outline, or paint a missed lesion (U)")}
      ${tool("eraser", "Eraser", "Take from an outline (E)")}
      ${tool("box", "Draw box", "Mark a missed tumour with a box (D)")}
      ${button("undo", "Undo", "Undo (Ctrl+Z)", { disabled: !state.undo.length, onClick: undo })}
    </div>
    <div role="group" aria-label="Showing">
      ${button("outline", "Outline", "Show outlines (O)", layer("outline"))}
      ${button("boxes", "Boxes", "Show boxes (B)", layer("box"))}
      ${button("heat", "Heat map", "Show where the model looked (H)", layer("heat"))}
      ${axes().length > 1 && button("planes", "3 planes", "Three planes, or the active one alone (V)", { "aria-pressed": !state.isOnePlane, onClick: togglePlanes })}
      ${button("reset", "Reset", "Reset zoom, window and rulers (0)", { onClick: resetView })}
    </div>
  </div>`;

/** @type {(opened: Case, axis: number) => string} */
function hint(opened, axis) {
  const [slice] = state.cursor;
  if (!hasArrived(axis)) return `Loading: ${Math.round((100 * state.arrived) / display().shape[0])}%`;
  if (axis) return "";
  if (state.tool === "box") return "Drag round the tumour, or use the arrows and Enter";
  if (state.layers.heat && (display().no_heat || state.heat.get(slice) === null)) {
    return display().no_heat ?? "This model gives no heat map";
  }
  return sentence(opened.scans[state.scan].slices[slice].note ?? "");
}

const resizes = new ResizeObserver(() => update());

/** @param {Element} canvas */
function redrawOnResize(canvas) {
  resizes.observe(canvas);
  return () => resizes.unobserve(canvas);
}

/** @type {(opened: Case, axis: number) => unknown} */
function pane(opened, axis) {
  const { name, marks } = planeOf(axis);
  const position = `${state.cursor[axis] + 1} / ${display().shape[axis]}`;
  return html`
    <div key=${axis} class="pane" data-pane=${axis} aria-current=${axis === state.pane} ...${pointerHandlers(axis)}>
      <canvas data-axis=${axis} ref=${redrawOnResize} role="img" aria-label="${name} slice ${position}" />
      ${Object.entries(marks).map(([edge, letter]) => html`<span data-mark=${edge}>${letter}</span>`)}
      <span class="corner position"><b>${sentence(name)}</b>${axis ? position : `Slice ${position}`}</span>
      ${axis === 0 && html`<span class="corner extent">${display().extent}</span>`}
      <span class="corner hint" role="status">${hint(opened, axis)}</span>
      <span class="corner zoom">Zoom ${Math.round(state.views[axis].zoom * 100)}%</span>
    </div>`;
}

const latestTicks = remembered();

/** Colour where a lesion stands, grey for the model's doubt, and a green foot once reviewed. @param {Case} opened */
const ticks = (opened) =>
  latestTicks([review()], () => {
    const { bySlice, free } = review();
    const marks = opened.scans[state.scan].slices.map(({ label }, slice) => {
      const lesion = bySlice.get(slice);
      const kind = lesion ? "finding" : label === "indeterminate" ? "doubtful" : "";
      const isSettled = lesion ? lesion.decision : free.has(slice);
      return html`<i class="${kind}${isSettled ? " settled" : ""}" style=${{ "--tick": lesion && colourOf(lesion) }} />`;
    });
    return html`<div id="ticks" aria-hidden="true">${marks}</div>`;
  });

/**
 * A number that is typed freely, and taken when it is entered.
 * @type {(id: string, value: number, take: (value: number) => void) => unknown}
 */
function level(id, value, take) {
  const shown = state.window > 50 ? Math.round(value) : Number(value.toPrecision(3));
  const typed =
    document.activeElement?.id === id ? /** @type {HTMLInputElement} */ (document.activeElement).value : null;
  return html`
    <label>
      ${id[0].toUpperCase()}
      <input id=${id} type="number" step="any" aria-label=${sentence(id)} value=${typed ?? shown} onBlur=${() => update()}
        onChange=${withValue((text) => take(Number.parseFloat(text)))} />
    </label>`;
}

/** @param {Case} opened */
function strip(opened) {
  const [[count], [slice]] = [display().shape, state.cursor];
  const brush = () => html`
    <label class="brush">
      Width
      <input id="brush" type="range" min="2" max="120" value=${state.brush}
        onInput=${withValue((width) => update({ brush: Number(width) }))} />
      <output>${lengthWords(0, 2 * brushRadii(0)[0], 0)}</output>
    </label>`;
  return html`
    <div class="under">
      <div id="strip" style=${{ "--thumb": `max(6px, ${100 / count}%)`, visibility: count > 1 ? "" : "hidden" }}>
        ${ticks(opened)}
        <input id="slice" type="range" min="0" max=${count - 1} value=${slice} aria-label="Slice"
          aria-valuetext="Slice ${slice + 1}"
          onInput=${withValue((index) => goToIndex(0, Number(index)))} />
      </div>
      ${(state.tool === "brush" || state.tool === "eraser") && brush()}
      ${level("window", state.window, (width) => setWindow(width, state.level))}
      ${level("level", state.level, (middle) => setWindow(state.window, middle))}
    </div>`;
}

/** The only place where a verdict is given. It lies under the picture, so the two are always in view together. */
function verdictBar() {
  const [lesion, { lesions }] = [selectedLesion(), review()];
  const isSeen = Boolean(lesion && isOnScreen(lesion));
  /** @type {(label: string, position: number) => unknown} */
  const type = (label, position) => html`
    <button aria-pressed=${lesion?.label === label} title="Accept as this type (${position + 1})"
      style=${{ "--colour": display().colours[label] }} onClick=${() => decide("accept", label)}>
      ${label === "tumor" ? "Not known" : sentence(labelWords(label))}
    </button>`;
  const title = lesion
    ? `Lesion ${lesion.number} of ${lesions.length}`
    : lesions.length
      ? "Select a lesion"
      : "No lesions";
  return html`
    <div id="verdict" role="group" aria-label="Verdict">
      <div class="group">
        <button aria-label="Previous lesion" title="Shift+N" disabled=${!lesions.length} onClick=${() => stepLesion(-1)}>‹</button>
        <button id="shown" class=${lesion && !isSeen ? "away" : ""} disabled=${!lesion} onClick=${() => lesion && goToLesion(lesion)}>
          ${lesion && !isSeen ? `Show lesion ${lesion.number}` : title}
        </button>
        <button aria-label="Next lesion" title="N" disabled=${!lesions.length} onClick=${() => stepLesion(1)}>›</button>
      </div>
      <fieldset id="types" class="group" aria-label="Type" disabled=${!isSeen}>${display().types.map(type)}</fieldset>
      <fieldset class="group" disabled=${!isSeen}>
        <button id="accept" title="A" aria-pressed=${lesion?.decision === "accept"} onClick=${() => decide("accept")}>Accept</button>
        <button id="reject" title="R" aria-pressed=${lesion?.decision === "reject"} onClick=${() => decide("reject")}>Reject</button>
      </fieldset>
    </div>`;
}

/** @param {Case} opened */
export function viewer(opened) {
  if (!hasPixels()) {
    const { source, error } = opened.scans[state.scan];
    return html`
      <section class="viewer unread" aria-label="Viewer" key="unread">
        <h2><bdi>${scanName(state.scan)}</bdi> was not read</h2>
        <p>${sentence(error?.replace(`${source}: `, "") ?? "")}</p>
      </section>`;
  }
  return html`
    <section class="viewer" aria-label="Viewer" key="viewer">
      ${toolbar()}
      <div id="stage" data-tool=${state.tool} data-panes=${shownAxes().length}>
        ${shownAxes().map((axis) => pane(opened, axis))}
      </div>
      ${strip(opened)} ${verdictBar()}
    </section>`;
}

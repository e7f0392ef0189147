// The toolbar, and what the mouse does on the slice.
import { $, $$ } from "./dom.js";
import { addBox } from "./review.js";
import { clamp, defaultView, display, goToSlice, scan, state, update, watch } from "./state.js";
import { isOnScreen, moveBox, viewToScreen } from "./viewer.js";

const WHEEL_STEP = 40; // pixels of a touchpad's scrolling to a slice; a wheel's notch is more
const stage = $("#stage");

export const chooseTool = (tool) => update({ tool, draft: null });
export const toggleLayer = (layer) => update({ layers: { ...state.layers, [layer]: !state.layers[layer] } });
export const panBy = (x, y) => update({ pan: [state.pan[0] + x, state.pan[1] + y] });
export const resetView = () => update(defaultView());

// The point `about`, from the middle of the stage, stays where it is.
export function zoomBy(factor, about = [0, 0]) {
  const zoom = clamp(state.zoom * factor, 0.5, 16);
  update({ zoom, pan: state.pan.map((shift, axis) => about[axis] + ((shift - about[axis]) * zoom) / state.zoom) });
}

export function keepDraft() {
  if (!state.draft || !isOnScreen()) return;
  const { width, height } = scan().slices[state.slice];
  const given = moveBox(new DOMMatrix(display().matrix).inverse(), state.draft);
  const box = given.map((edge, side) => clamp(Math.round(edge), 0, side % 2 ? height : width));
  if (box[2] - box[0] < 2 || box[3] - box[1] < 2) return update({ draft: null });
  update({ tool: "window", draft: null, layers: { ...state.layers, box: true } });
  addBox(box);
}

function setWindow(width, level) {
  if (Number.isFinite(width + level)) update({ window: Math.max(width, defaultView().window / 500), level });
}

const fromMiddle = (event) => [event.offsetX - stage.clientWidth / 2, event.offsetY - stage.clientHeight / 2];

stage.onpointerdown = (start) => {
  if (!display()) return;
  const action = [state.tool, "pan", "zoom"][start.button];
  const [origin, about, unit] = [[start.offsetX, start.offsetY], fromMiddle(start), defaultView().window / 300];
  let last = start;
  stage.setPointerCapture(start.pointerId);
  stage.onpointermove = (event) => {
    const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
    last = event;
    if (action === "window") setWindow(state.window + x * unit, state.level + y * unit);
    if (action === "pan") panBy(x, y);
    if (action === "zoom") zoomBy(Math.exp(-y / 150), about);
    if (action === "draw") update({ draft: moveBox(viewToScreen().inverse(), [...origin, event.offsetX, event.offsetY]) });
  };
  stage.onlostpointercapture = () => {
    stage.onpointermove = null;
    if (action === "draw" && last !== start) keepDraft();
  };
};
stage.oncontextmenu = (event) => event.preventDefault();
stage.ondblclick = resetView;

let scrolled = 0;
stage.onwheel = (event) => {
  if (!display()) return;
  event.preventDefault();
  if (event.ctrlKey) return zoomBy(Math.exp(-clamp(event.deltaY, -40, 40) / 200), fromMiddle(event));
  scrolled += event.deltaMode ? Math.sign(event.deltaY) * WHEEL_STEP : event.deltaY;
  if (Math.abs(scrolled) < WHEEL_STEP) return;
  goToSlice(state.slice + Math.sign(scrolled));
  scrolled = 0;
};

for (const button of $$("[data-tool]")) button.onclick = () => chooseTool(button.dataset.tool);
for (const button of $$("[data-layer]")) button.onclick = () => toggleLayer(button.dataset.layer);
$("#zoom-in").onclick = () => zoomBy(1.25);
$("#zoom-out").onclick = () => zoomBy(0.8);
$("#reset").onclick = resetView;
$("#window").onchange = (event) => setWindow(event.target.valueAsNumber, state.level);
$("#level").onchange = (event) => setWindow(state.window, event.target.valueAsNumber);

watch(["case", "tool", "layers"], () => {
  stage.dataset.dragging = state.tool;
  for (const button of $$("[data-tool]")) button.ariaPressed = button.dataset.tool === state.tool;
  for (const button of $$("[data-layer]")) button.ariaPressed = state.layers[button.dataset.layer];
});
watch(["window", "level"], () => {
  for (const key of ["window", "level"]) $(`#${key}`).value = state.window > 50 ? Math.round(state[key]) : +state[key].toPrecision(3);
});

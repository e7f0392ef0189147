// The keyboard.
import { $, ask } from "./dom.js";
import { toggleFree, toggleVerdict } from "./review.js";
import { display, goToRow, goToSlice, state, update } from "./state.js";
import { chooseTool, keepDraft, panBy, resetView, toggleLayer, zoomBy } from "./tools.js";
import { stepCase } from "./worklist.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const showHelp = () => ask($("#help"));

function middleBox() {
  const { width, height } = display();
  return [width / 2 - 40, height / 2 - 40, width / 2 + 40, height / 2 + 40];
}

function arrow([x, y], shifted) {
  if (state.tool !== "draw") return shifted ? panBy(30 * x, 30 * y) : goToSlice(state.slice + x + y);
  const steps = shifted ? [0, 0, x, y] : [x, y, x, y];
  update({ draft: (state.draft ?? middleBox()).map((edge, side) => edge + 6 * steps[side]) });
}

// A verdict is given on what can be seen: for a finding that is not on this slice, the key goes there first.
function judge(decision) {
  const row = display().rows[state.row];
  if (row?.parts.some(([index]) => index === state.slice)) toggleVerdict(row, decision);
  else goToRow(state.row);
}

const ANYWHERE = { "?": showHelp, j: () => stepCase(1), k: () => stepCase(-1) };
const READING = {
  pageup: () => goToSlice(state.slice - 10),
  pagedown: () => goToSlice(state.slice + 10),
  home: () => goToSlice(0),
  end: () => goToSlice(Infinity),
  "+": () => zoomBy(1.25),
  "=": () => zoomBy(1.25),
  "-": () => zoomBy(0.8),
  0: resetView,
  w: () => chooseTool("window"),
  p: () => chooseTool("pan"),
  d: () => update({ tool: "draw", draft: middleBox() }),
  escape: () => chooseTool("window"),
  b: () => toggleLayer("box"),
  o: () => toggleLayer("outline"),
  h: () => toggleLayer("heat"),
  n: () => goToRow((state.row + 1) % display().rows.length),
  a: () => judge("accept"),
  r: () => judge("reject"),
  f: toggleFree,
};

function actionFor(key, shifted) {
  if (key in ANYWHERE || $("#reading").hidden || !display()) return ANYWHERE[key];
  if (key in ARROWS) return () => arrow(ARROWS[key], shifted);
  return key === "enter" && state.draft ? keepDraft : READING[key];
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (event.target.matches("textarea, select, input:not([type=range])")) {
    if (event.key === "Escape") $("#stage").focus();
    return;
  }
  const action = actionFor(event.key.toLowerCase(), event.shiftKey);
  if (!action) return;
  event.preventDefault();
  action();
});
$("#show-help").onclick = showHelp;

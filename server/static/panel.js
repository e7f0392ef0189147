// The panel beside the slice: the answer, the lesion list and the review's controls.
import { $, confirmed, element, labelWords, refill, sentence } from "./dom.js";
import { changeBox, decide, markFree, standing, toggleFree, toggleVerdict, verdictOf } from "./review.js";
import { display, goToRow, goToSlice, openScan, scan, state, watch } from "./state.js";

const STANDINGS = {
  undecided: "Accept or reject its findings to review it.",
  open: "Not reviewed. Draw a missed box, or mark it.",
  tumour: "Reviewed: it is exported with its tumour.",
  free: "Reviewed: it is exported as free of tumour.",
};

function typeChoice(id, chosen, choose) {
  const words = (label) => (label === "tumor" ? "type not known" : label);
  const options = display().types.map((label) => new Option(words(label), label, false, label === chosen));
  return element("select", { id, ariaLabel: "Type", onchange: (event) => choose(event.target.value) }, ...options);
}

function card(id, { title, colour, show, tier, facts, controls }, properties = {}) {
  const item = element(
    "li",
    properties,
    element("div", { className: "heading" }, element("button", { id, className: "title", onclick: show }, title), tier),
    element("p", { className: "muted small" }, facts.filter(Boolean).join(" · ")),
    controls.length && element("div", { className: "row" }, ...controls),
  );
  item.style.setProperty("--colour", colour);
  return item;
}

function findingCard(row, position) {
  const verdict = verdictOf(row);
  const label = verdict?.label ?? row.label;
  const button = (decision) =>
    element("button", {
      id: `${decision}-${position}`,
      className: decision,
      ariaPressed: verdict?.decision === decision,
      onclick: () => toggleVerdict(row, decision),
    }, sentence(decision));
  const type = typeChoice(`type-${position}`, label, (chosen) => decide(row, "accept", chosen));
  const parts = {
    title: `${row.number}  ${sentence(labelWords(row.label))}${label === row.label ? "" : ` → ${labelWords(label)}`}`,
    colour: row.parts.length ? display().colours[label] : "#59616d",
    show: () => goToRow(position),
    tier: element("span", { className: `tier ${row.confidence}` }, `${row.confidence} ${row.probability}`),
    facts: [row.size, row.place, !row.parts.length && "set aside as thin or faint; draw a box to keep it"],
    controls: row.parts.length ? [element("div", { className: "group" }, button("accept"), button("reject")), type] : [],
  };
  const className = verdict?.decision === "reject" ? "rejected" : "";
  return card(`row-${position}`, parts, { className, ariaCurrent: position === state.row });
}

function boxCard(drawn, position) {
  const [x0, y0, x1, y1] = drawn.box;
  return card(`box-${position}`, {
    title: "Drawn by the reader",
    colour: "#fff",
    show: () => goToSlice(drawn.slice),
    facts: [`box of ${x1 - x0} by ${y1 - y0} pixels`, `slice ${drawn.slice + 1}`],
    controls: [
      element("button", { id: `remove-${position}`, onclick: () => changeBox(drawn, null) }, "Remove"),
      typeChoice(`box-type-${position}`, drawn.label, (chosen) => changeBox(drawn, chosen)),
    ],
  });
}

function showFindings() {
  const boxes = state.review?.boxes.filter((drawn) => drawn.scan === state.scan);
  const cards = display() ? [...display().rows.map(findingCard), ...boxes.map(boxCard)] : [];
  $("#findings-section").hidden = !cards.length;
  refill($("#findings"), cards);
}

const viewedAndOpen = () => [...state.viewed].filter((slice) => standing(slice) === "open");

function showStanding() {
  $("#slice-section").hidden = !display();
  if (!display()) return;
  const now = standing(state.slice);
  const count = viewedAndOpen().length;
  $("#slice-state").textContent = STANDINGS[now];
  Object.assign($("#tumor-free"), { ariaPressed: now === "free", disabled: !["open", "free"].includes(now) });
  Object.assign($("#viewed-free"), { hidden: count < 2, textContent: `None on ${count} viewed slices` });
}

function showAnswer() {
  if (!scan()) return;
  const { scans, model } = state.case;
  const words = (one, number) => `${sentence(one.source)}: ${state.displays[number]?.headline ?? "Not read"}`;
  $("#scan").replaceChildren(...scans.map((one, number) => new Option(words(one, number), number)));
  Object.assign($("#scan"), { hidden: scans.length < 2, value: state.scan });
  $("#answer").className = scan().confidence ?? "low";
  $("#answer h2").textContent = display()?.headline ?? "Not read";
  $("#answer p").textContent = sentence(display()?.tier ?? scan().error);
  const notes = [...scan().notes, ...scan().not_assessed.map((other) => `Not assessed: ${other}`)];
  $("#notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  $("#mask").disabled = $(".toolbar").inert = !display();
  $("#model").textContent = `Model ${model.name}, version ${model.digest}. It knows only ${model.classes.map(labelWords).join(", ")}.`;
}

watch(["scan"], showAnswer);
watch(["scan", "review", "row"], showFindings);
watch(["row"], () => ($("#findings").scrollTop = ($("#findings [aria-current=true]")?.offsetTop ?? 0) - 40));
watch(["slice", "review", "viewed"], showStanding);
$("#scan").onchange = (event) => openScan(+event.target.value);
$("#tumor-free").onclick = toggleFree;
$("#viewed-free").onclick = async () => {
  const slices = viewedAndOpen();
  const detail = "These are the slices that you have had on screen and not yet reviewed. They are exported for training.";
  if (await confirmed(`Mark ${slices.length} slices as free of tumour?`, detail, "Mark them")) markFree(slices);
};

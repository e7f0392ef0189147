// The strip under the slice: colour where there are findings, grey for doubt, a green foot once reviewed.
import { $, element } from "./dom.js";
import { boxesOn, standing } from "./review.js";
import { display, goToSlice, scan, state, watch } from "./state.js";

function tick(result) {
  const row = display().rows.find(({ parts }) => parts.some(([index]) => index === result.index));
  const colour = row ? display().colours[row.label] : boxesOn(result.index).length ? "#fff" : "";
  const made = element("i", { className: colour ? "finding" : result.label === "no_tumor" ? "" : "doubtful" });
  made.classList.toggle("settled", ["tumour", "free"].includes(standing(result.index)));
  made.style.setProperty("--tick", colour);
  return made;
}

watch(["scan", "review"], () => {
  const slices = scan()?.slices ?? [];
  $("#strip").hidden = slices.length < 2;
  $("#ticks").replaceChildren(...slices.map(tick));
  $("#slice").max = slices.length - 1;
  $("#slice").style.setProperty("--thumb", `max(6px, ${100 / slices.length}%)`);
});
watch(["slice"], () => Object.assign($("#slice"), { value: state.slice, ariaValueText: `Slice ${state.slice + 1}` }));
$("#slice").oninput = (event) => goToSlice(event.target.valueAsNumber);

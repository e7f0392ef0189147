// The list of cases, in the server's order: doubtful ones first, reviewed ones last.
import { json } from "./api.js";
import { $, element, labelWords, refill, sentence } from "./dom.js";

const PAGE = 100;
let wanted = PAGE;
let cases = [];
let latest = 0;

const openId = () => location.hash.slice(1);
const when = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

function item(one) {
  const tier = one.reviewed ? "reviewed" : one.status === "reading" ? "" : (one.confidence ?? "low");
  const answer = one.status === "reading" ? "being read" : one.label ? labelWords(one.label) : "not read";
  const link = element(
    "a",
    { id: `case-${one.id}`, href: `#${one.id}`, ariaCurrent: one.id === openId() },
    element("div", { className: "heading" },
      element("bdi", {}, one.name),
      tier && element("span", { className: `tier ${tier}` }, one.reviewed || one.confidence ? tier : "check")),
    element("div", { className: "heading small" },
      element("span", { className: "muted" }, sentence(answer)),
      element("time", { className: "muted", dateTime: one.created }, when.format(new Date(one.created)))),
  );
  return element("li", {}, link);
}

export async function refreshWorklist() {
  const turn = ++latest;
  const list = await json(`cases?limit=${wanted}`);
  if (turn !== latest) return;
  cases = list.cases;
  refill($("#worklist"), cases.map(item));
  $("#case-count").textContent = list.total ? `(${list.total})` : "";
  $("#no-cases").hidden = list.total > 0;
  $("#more-cases").hidden = cases.length >= list.total;
  if (cases.some((one) => one.status === "reading")) setTimeout(() => turn === latest && refreshWorklist(), 2000);
}

// From a case just reviewed, which has sunk down the list, the next is the first that is still to do.
export function stepCase(step) {
  const position = cases.findIndex((one) => one.id === openId());
  const next = step > 0 && cases[position]?.reviewed && !cases[0].reviewed ? cases[0] : cases[position + step];
  if (next) location.hash = next.id;
}

$("#more-cases").onclick = () => {
  wanted += PAGE;
  refreshWorklist();
};

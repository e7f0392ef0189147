// The list of cases, in the server's order: doubtful ones first, reviewed ones last.
import { json } from "./api.js";
import { state, update } from "./state.js";

const [BUSY_MS, IDLE_MS] = [1000, 15_000];
let latest = 0;
let timer = 0;

/** Fetch the list, now and then again. It stays as it is while the server cannot be reached. */
export async function refreshList() {
  const turn = ++latest;
  clearTimeout(timer);
  const query = new URLSearchParams({ limit: `${state.listLength}`, search: state.search });
  const list = await json(`cases?${query}`).catch(() => state.list);
  if (turn !== latest) return;
  update({ list });
  timer = setTimeout(refreshList, state.list?.cases.some((one) => one.status === "reading") ? BUSY_MS : IDLE_MS);
}

/** @param {Partial<typeof state>} changes to `search` or `listLength` */
export function changeList(changes) {
  update(changes);
  refreshList();
}

/** From a case just reviewed, which has sunk down the list, the next is the first still to do. @param {1 | -1} step */
export function stepCase(step) {
  const cases = state.list?.cases ?? [];
  const position = cases.findIndex((one) => one.id === state.caseId);
  const next = step > 0 && cases[position]?.reviewed && !cases[0].reviewed ? cases[0] : cases[position + step];
  if (next) location.hash = next.id;
}

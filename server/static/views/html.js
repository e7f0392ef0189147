// Templates. What goes into one becomes text or a property, so names and notes can never become markup.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);

/** An event handler that is given the field's value. @param {(value: string) => void} take */
export const withValue = (take) => (/** @type {Event} */ event) =>
  take(/** @type {HTMLInputElement} */ (event.target).value);

const ICONS = {
  browse: "M12 3v6M12 15v6M3 12h6M15 12h6",
  window: "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18zM12 3v18M12 8h7M12 12h9M12 16h7",
  pan: "M12 3v18M3 12h18M9 6l3-3 3 3M9 18l3 3 3-3M6 9l-3 3 3 3M18 9l3 3-3 3",
  ruler: "M3 16L16 3l5 5L8 21zM7 12l2 2M10 9l2 2M13 6l2 2",
  brush: "M20 4l-9 8 2 2zM11 13c-4-1-3 5-7 6 4 2 9 1 9-4z",
  eraser: "M4 15L14 5l6 6-8 8H8zM9 10l6 6M12 19h8",
  box: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M12 9v6M9 12h6",
  undo: "M8 5L4 9l4 4M4 9h11a5 5 0 0 1 0 10h-4",
  outline: "M11 4c4-1 9 2 9 7s-3 9-8 9-9-3-8-7 3-8 7-9z",
  boxes: "M4 5h16v14H4z",
  heat: "M12 3c1 5 6 6 6 12a6 6 0 0 1-12 0c0-2 1-4 3-5 0 2 1 3 2 3 0-4-1-6 1-10z",
  planes: "M3 4h18v16H3zM14 4v16M14 12h7",
  reset: "M4 4v5h5M5 9a8 8 0 1 1-1 5",
};

/** @param {keyof typeof ICONS} name */
export const icon = (name) => html`<svg viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

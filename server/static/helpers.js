// Small functions that know nothing of the page.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} label */
export const labelWords = (label) => (label === "no_tumor" ? "no tumour found" : label === "tumor" ? "tumour" : label);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Makes a function that calls `compute` only when one of its keys differs from the last time.
 * @template T
 * @returns {(keys: unknown[], compute: () => T) => T}
 */
export function remembered() {
  /** @type {{keys: unknown[], value: T} | undefined} */
  let last;
  return (keys, compute) => {
    if (!last?.keys.every((key, position) => key === keys[position])) last = { keys, value: compute() };
    return last.value;
  };
}

// Fetching a slice's pixels, outlines and heat map, and keeping the latest.
import { json, request } from "./api.js";
import { display, scan, state } from "./state.js";

const KEPT_BYTES = 256 * 2 ** 20;
const AHEAD = [1, -1, 2, -2, 3, -3];
const cache = new Map();

function cached(index, part, load) {
  const path = `cases/${state.case.id}/scans/${state.scan}/slices/${index}/${part}`;
  const answer = cache.get(path) ?? load(path);
  cache.delete(path);
  cache.set(path, answer);
  answer.catch(() => cache.delete(path));
  const { width, height } = scan().slices[0];
  while (cache.size > Math.max(16, KEPT_BYTES / (4 * width * height))) cache.delete(cache.keys().next().value);
  return answer;
}

const pixelsOf = (index) =>
  cached(index, "pixels", async (path) => new Float32Array(await (await request(path)).arrayBuffer()));

// Pixels and outlines arrive together, so that one slice never wears another's marks.
export async function loadSlice(index) {
  const { slices } = scan();
  const outlines = slices[index].findings.length ? cached(index, "outlines", json) : [];
  const loading = Promise.all([pixelsOf(index), outlines]);
  for (const step of AHEAD) if (slices[index + step]) pixelsOf(index + step);
  const [pixels, contours] = await loading;
  return { result: slices[index], pixels, contours };
}

export function loadHeat(index) {
  if (display().no_heat) return null;
  return cached(index, "heat.png", async (path) => {
    const response = await request(path);
    return response.status === 204 ? null : createImageBitmap(await response.blob());
  });
}

export const forgetSlices = () => cache.clear();

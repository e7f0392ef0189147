// Fetching the open scan's pixels and heat maps. The whole volume comes, so that scrolling never waits for the server.
import { casePath, isPassing, request } from "../api.js";
import { clamp, pause } from "../helpers.js";
import { display, sayError, state, update } from "../state.js";

const BLOCK_BYTES = 4 * 2 ** 20;
const [RETRY_MS, HEAT_MS] = [1000, 120];
const ARRAYS = { uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array, float32: Float32Array };

/** @param {number} index */
const slicePath = (index) => `${casePath(state.caseId)}/scans/${state.scan}/slices/${index}`;

/** Fetch blocks of slices, always the nearest to the one on screen, until all are here or another scan is opened. */
export async function loadSlices() {
  const { slices } = state;
  const [count, rows, columns] = display().shape;
  const Values = ARRAYS[display().voxel_type];
  const bytes = rows * columns * Values.BYTES_PER_ELEMENT;
  const block = clamp(Math.floor(BLOCK_BYTES / bytes), 1, 64);
  const missing = Array.from({ length: Math.ceil(count / block) }, (_, position) => position * block);
  while (missing.length && slices === state.slices) {
    const distance = (/** @type {number} */ start) => Math.abs(start + (block - 1) / 2 - state.cursor[0]);
    const [start] = missing.sort((first, second) => distance(first) - distance(second));
    try {
      const buffer = await (await request(`${slicePath(start)}/voxels?count=${block}`)).arrayBuffer();
      for (let one = 0; one * bytes < buffer.byteLength; one += 1) {
        slices[start + one] = new Values(buffer, one * bytes, rows * columns);
      }
      missing.shift();
      if (slices === state.slices) update({ arrived: state.arrived + buffer.byteLength / bytes });
    } catch (error) {
      if (!isPassing(error) && slices === state.slices) return sayError(error);
      await pause(RETRY_MS);
    }
  }
}

let isFetchingHeat = false;

/** Fetch the heat map of the slice on which the reader comes to rest. The model makes each one on request. */
export async function loadHeat() {
  const { heat } = state;
  const [index] = state.cursor;
  if (isFetchingHeat || heat.has(index) || display().no_heat) return;
  isFetchingHeat = true;
  try {
    await pause(HEAT_MS);
    if (heat !== state.heat || index !== state.cursor[0]) return;
    const response = await request(`${slicePath(index)}/heat.png`);
    heat.set(index, response.status === 204 ? null : await createImageBitmap(await response.blob()));
  } catch (error) {
    update({ layers: { ...state.layers, heat: false } });
    sayError(error);
  } finally {
    isFetchingHeat = false;
    update();
  }
}

// Sending files as a new case. An upload takes its name along, so that the name can go to no other.
import { ApiError, sendCase } from "./api.js";
import { openCase } from "./cases.js";
import { keepName } from "./edits.js";
import { state, update } from "./state.js";
import { refreshList } from "./worklist.js";

const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** @type {(entry: FileSystemEntry) => Promise<Upload["files"]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    /** @type {File} */
    const file = await new Promise((...ends) => /** @type {FileSystemFileEntry} */ (entry).file(...ends));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  while (true) {
    /** A reader gives a folder's entries a hundred at a time. @type {FileSystemEntry[]} */
    const batch = await new Promise((...ends) => reader.readEntries(...ends));
    if (!batch.length) return files;
    for (const child of batch) files.push(...(await filesUnder(child)));
  }
}

/** @param {Iterable<File>} files */
const withPaths = (files) => [...files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

/** @param {DataTransfer} transfer */
export async function uploadDropped(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  upload(entries.length ? (await Promise.all(entries.map(filesUnder))).flat() : withPaths(transfer.files));
}

/** @param {HTMLInputElement} input */
export function uploadChosen(input) {
  upload(withPaths(input.files ?? []));
  input.value = "";
}

/** Send a refused upload again under its own name, with the series and frame now typed. @param {Upload} refused */
export function uploadAgain(refused) {
  forget(refused);
  upload(refused.files, refused.name);
}

/** Stop an upload, or dismiss its refusal. @param {Upload} one */
export function forget(one) {
  one.cancel.abort();
  update({ uploads: state.uploads.filter((other) => other !== one) });
}

/** @type {(files: Upload["files"], name?: string) => Promise<void>} */
async function upload(files, name = state.form.name) {
  if (!files.length) return;
  files.sort((first, second) => inNaturalOrder(first.path, second.path));
  const form = new FormData();
  for (const [key, value] of Object.entries({ ...state.form, name })) if (value) form.append(key, value);
  for (const { file, path } of files) form.append("files", file, path);

  /** @type {Upload} */
  const one = { name, files, sent: 0, error: "", cancel: new AbortController() };
  keepName();
  if (state.caseId) history.pushState(null, "", location.pathname);
  openCase("");
  update({ uploads: [...state.uploads, one] });
  try {
    checkLimits(files);
    const onProgress = (/** @type {number} */ share) => {
      one.sent = share;
      update();
    };
    const { id } = await sendCase(form, onProgress, one.cancel.signal);
    state.fileNames.set(
      id,
      files.map(({ path }) => path),
    );
    forget(one);
    const isWaitedFor = !state.caseId && !state.form.name && state.uploads.every((other) => other.error);
    if (isWaitedFor) location.hash = id;
    else refreshList();
  } catch (error) {
    const failures = error instanceof ApiError ? error.failures : [];
    const causes = failures.map(({ file, source, error }) => `${file ? files[file - 1].path : source}: ${error}`);
    one.error = causes.join("\n") || /** @type {Error} */ (error).message;
    update();
  }
}

/** @param {Upload["files"]} files */
function checkLimits(files) {
  const { limits } = state;
  if (!limits) return;
  if (files.length > limits.files) throw new Error(`That is ${files.length} files, and the limit is ${limits.files}.`);
  if (files.reduce((total, { file }) => total + file.size, 0) > limits.upload_bytes) {
    throw new Error(`That is more than the limit of ${limits.upload_bytes / 2 ** 20} MiB.`);
  }
}

// Choosing or dropping files, and sending them as a new case.
import { sendCase } from "./api.js";
import { $, showMessage, showWaiting } from "./dom.js";

async function filesUnder(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  // A reader gives a folder's entries a hundred at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const child of batch) files.push(...(await filesUnder(child)));
  }
  return files;
}

async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(filesUnder))).flat() : [...transfer.files];
}

function formOf(files, limits) {
  if (files.length > limits.files) throw new Error(`That is ${files.length} files, and the limit is ${limits.files}.`);
  if (files.reduce((total, file) => total + file.size, 0) > limits.upload_bytes) {
    throw new Error(`That is more than the limit of ${limits.upload_bytes / 2 ** 20} MiB.`);
  }
  const form = new FormData();
  const fields = { name: $("#new-name"), series: $("#series"), frame: $("#frame") };
  for (const [key, input] of Object.entries(fields)) if (input.value) form.append(key, input.value);
  for (const file of files) form.append("files", file, file.name);
  return form;
}

// `show` is given the new case's id, or "" when the upload was refused.
export function setUpUpload(limits, show) {
  async function upload(files) {
    if (!files.length) return;
    showMessage("");
    try {
      const form = formOf(files, limits);
      const sent = (share) => (share < 1 ? showWaiting("Uploading", share) : showWaiting("Opening the files"));
      sent(0);
      const { id } = await sendCase(form, sent);
      for (const input of [$("#new-name"), $("#series"), $("#frame")]) input.value = "";
      show(id);
    } catch (error) {
      // The server knows a file by its position alone; its name is still known here.
      showMessage(error.message.replace(/^File (\d+)/, (words, number) => files[number - 1]?.name ?? words));
      show("");
    }
  }

  for (const kind of ["files", "folder"]) {
    const input = $(`#${kind}`);
    $(`#choose-${kind}`).onclick = () => input.click();
    input.onchange = () => {
      upload([...input.files]);
      input.value = "";
    };
  }
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    await upload(await dropped(event.dataTransfer));
  });
}

// Talking to the server.
import { $, ask, element, sentence } from "./dom.js";

const UNREACHABLE = "The server cannot be reached.";

// The token comes after the "#" of the address that the server prints, which no request carries.
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
}

const authorization = () => ({ Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` });
const failure = (status, answer) =>
  Object.assign(new Error(sentence(answer?.detail ?? `the server answered ${status}`)), { status });

export async function request(path, method = "GET", body = undefined) {
  const headers = { ...authorization(), "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw failure(response.status, await response.json().catch(() => null));
  return response;
}

export const json = async (...parts) => (await request(...parts)).json();

// The server's health, once it has accepted the token if it wants one.
export async function signIn() {
  try {
    return await json("health");
  } catch (error) {
    if (error.status !== 401) throw error;
    $("#token").onkeyup = (event) => event.key === "Enter" && $("#sign-in").close("yes");
    await ask($("#sign-in"));
    sessionStorage.setItem("token", $("#token").value.replace(/[^!-~]/g, ""));
    return signIn();
  }
}

export async function download(path) {
  const response = await request(path);
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// fetch cannot tell how much of a body has gone.
export function sendCase(form, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", "api/cases");
    call.responseType = "json";
    for (const header of Object.entries({ ...authorization(), Prefer: "respond-async" })) call.setRequestHeader(...header);
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () => (call.status < 300 ? resolve(call.response) : reject(failure(call.status, call.response)));
    call.onerror = () => reject(new Error(UNREACHABLE));
    call.send(form);
  });
}

// Talking to the server.
import { sentence } from "./helpers.js";
import { update } from "./state.js";

export class ApiError extends Error {
  /**
   * @param {number} status 0 where the server did not answer
   * @param {{detail?: string, failures?: {source: string, file: number | null, error: string}[]} | null} [answer]
   */
  constructor(status, answer) {
    super(sentence(answer?.detail ?? (status ? `the server answered ${status}` : "the server cannot be reached")));
    this.status = status;
    this.failures = answer?.failures ?? [];
  }
}

/** Whether the same request may succeed later. @param {unknown} error */
export const isPassing = (error) => !(error instanceof ApiError) || [0, 429, 502, 503, 504, 507].includes(error.status);

/** The token comes after the "#" of the address that the server prints, which no request carries. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
}

const authorization = () => `Bearer ${sessionStorage.getItem("token") ?? ""}`;

/** @type {Promise<void> | null} */
let signingIn = null;

function signIn() {
  signingIn ??= new Promise((resolve) => {
    /** @param {string} token */
    const answer = (token) => {
      sessionStorage.setItem("token", token.replace(/[^!-~]/g, ""));
      signingIn = null;
      update({ askToken: null });
      resolve();
    };
    update({ askToken: answer });
  });
  return signingIn;
}

/** @type {(path: string, method?: string, body?: unknown) => Promise<Response>} */
export const request = async (path, method = "GET", body = undefined) => {
  const headers = { Authorization: authorization(), "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0);
  });
  if (response.status === 401) return signIn().then(() => request(path, method, body));
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => null));
  return response;
};

/** @param {Parameters<typeof request>} parts */
export const json = async (...parts) => (await request(...parts)).json();

/** @param {string} caseId */
export const casePath = (caseId) => `cases/${encodeURIComponent(caseId)}`;

/** @param {string} path */
export async function download(path) {
  const response = await request(path);
  const name = response.headers.get("Content-Disposition")?.match(/filename="(.+)"/)?.[1];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Upload a case. This is no fetch, which cannot tell how much of a body has gone.
 * @type {(form: FormData, onProgress: (share: number) => void, signal: AbortSignal) => Promise<Case>}
 */
export const sendCase = (form, onProgress, signal) =>
  new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", "api/cases");
    call.responseType = "json";
    call.setRequestHeader("Authorization", authorization());
    call.setRequestHeader("Prefer", "respond-async");
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () => (call.status < 300 ? resolve(call.response) : reject(new ApiError(call.status, call.response)));
    call.onerror = call.onabort = () => reject(new ApiError(0));
    signal.onabort = () => call.abort();
    call.send(form);
  });

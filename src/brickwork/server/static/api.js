// Talking to the server.
import { state, update } from "./state.js";

const FILES_AT_ONCE = 12;
const BYTES_AT_ONCE = 64e6;

export const isToken = (text) => /^[ -~]+$/.test(text);

let unlocked;

// The address that the server prints holds its token, which should not stay in the address bar.
const fromAddress = new URLSearchParams(location.search).get("token");
if (fromAddress) {
  sessionStorage.setItem("token", fromAddress);
  history.replaceState(null, "", location.pathname);
}

// `body` is a form, or anything else to send as JSON. An error has the server's `code` and `fields`.
export async function request(method, path, query = {}, body = undefined, signal = undefined) {
  const token = sessionStorage.getItem("token") ?? "";
  const headers = isToken(token) ? { Authorization: `Bearer ${token}` } : {};
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const options = { method, headers, body: isJson ? JSON.stringify(body) : body, cache: "no-store", signal };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options).catch(async (error) => {
    if (signal?.aborted) throw error;
    if (body instanceof FormData) await requireReadable(body.getAll("files"));
    lostServer();
  });
  if (response.status >= 502) lostServer(); // A proxy answers for a server that is down.
  if (state.offline) update({ offline: false });
  if (response.status === 401) {
    if (token === (sessionStorage.getItem("token") ?? "")) await askForToken(token);
    return request(method, path, query, body, signal);
  }
  if (!response.ok) throw await refusal(response);
  return response;
}

// A request also fails when one of its files has left the disk, and the browser does not say which it was.
async function requireReadable(files) {
  try {
    for (const file of files) await file.arrayBuffer();
  } catch {
    throw Object.assign(new Error("it was moved or changed after you added it. Add it again."), { code: "file_changed" });
  }
}

function lostServer() {
  update({ offline: true });
  throw Object.assign(new Error("The server did not answer. Try again when it is back."), { offline: true });
}

async function refusal(response) {
  const byProxy = { detail: "The server could not do that. Try again.", code: response.status === 413 ? "upload_too_large" : undefined };
  const { detail, code, fields } = await response.json().catch(() => byProxy);
  return Object.assign(new Error(detail), { code, fields });
}

function askForToken(refused) {
  const why = refused
    ? "That token is wrong. Try again."
    : "This server needs its token. Open the address that it printed, or ask whoever started it.";
  return (unlocked ??= new Promise((resolve) => {
    const unlock = (token) => {
      sessionStorage.setItem("token", token);
      unlocked = undefined;
      update({ locked: null });
      resolve();
    };
    update({ locked: { why, unlock } });
  }));
}

// The answer, with the version of the model that gave it.
export async function versioned(...parts) {
  const response = await request(...parts);
  return { answer: await response.json().catch(lostServer), version: response.headers.get("Brickwork-Model-Version") };
}

export const json = async (...parts) => (await versioned(...parts)).answer;

export function form(photos, fields = {}) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) data.append(name, value);
  for (const { file, path } of photos) data.append("files", file, path);
  return data;
}

// As many of the photos as one request should carry.
export function firstBatch(photos, most = FILES_AT_ONCE) {
  const batch = [];
  let bytes = 0;
  for (const photo of photos.slice(0, most)) {
    bytes += photo.file.size;
    if (batch.length && bytes > BYTES_AT_ONCE) break;
    batch.push(photo);
  }
  return batch;
}

// A row for each photo. One that cannot be used has `error`, `code` and `fields`.
export async function rowsFor(route, query, photos) {
  try {
    return await json("POST", route, query, form(photos));
  } catch (error) {
    if (error.code === "nothing_readable") return error.fields.skipped;
    if (!["upload_too_large", "file_changed"].includes(error.code)) throw error;
    if (photos.length === 1) return [{ error: error.message, code: error.code, fields: {} }];
  }
  const rows = []; // One of them has spoiled the request, so each goes alone.
  for (const photo of photos) rows.push(...(await rowsFor(route, query, [photo])));
  return rows;
}

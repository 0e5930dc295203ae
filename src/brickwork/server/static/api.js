// Talking to the server, and keeping what it last said in the state.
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

// `body` is a form, or anything else to send as JSON.
export async function request(method, path, query = {}, body = undefined) {
  const token = sessionStorage.getItem("token") ?? "";
  const headers = isToken(token) ? { Authorization: `Bearer ${token}` } : {};
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const options = { method, headers, body: isJson ? JSON.stringify(body) : body, cache: "no-store" };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options).catch(() => null);
  const offline = !response || response.status >= 502; // A proxy answers for a server that is down.
  if (offline !== state.offline) update({ offline });
  if (offline) throw Object.assign(new Error("The server does not answer."), { offline });
  if (response.status === 401) {
    if (token === (sessionStorage.getItem("token") ?? "")) await askForToken(token);
    return request(method, path, query, body);
  }
  if (!response.ok) {
    const { detail, code, fields } = await response.json().catch(() => ({ detail: "The server could not do that. Try again." }));
    throw Object.assign(new Error(detail), { status: response.status, code, fields });
  }
  return response;
}

function askForToken(refused) {
  const why = refused ? "That token is wrong. Try again." : "This server needs its token. Open the address that it printed, or ask whoever started it.";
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

export const json = async (...parts) => (await request(...parts)).json();

// Each photo is { file, path }.
export function form(photos, fields = {}) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  for (const { file, path } of photos) data.append("files", file, path);
  return data;
}

export function* batches(photos, most = FILES_AT_ONCE) {
  let batch = [];
  for (const photo of photos) {
    const bytes = batch.reduce((sum, { file }) => sum + file.size, photo.file.size);
    if (batch.length === most || (batch.length && bytes > BYTES_AT_ONCE)) yield batch.splice(0);
    batch.push(photo);
  }
  if (batch.length) yield batch;
}

let asked = 0;
let shown = 0;

export async function refresh() {
  const turn = ++asked;
  const [model, steps] = await Promise.all([json("GET", "model"), json("GET", "history")]);
  const labels = model.version === state.model?.version ? state.labels : await json("GET", "labels");
  if (turn < shown) return;
  shown = turn;
  // A failure is about the model as it was, and does not outlive it.
  const same = model.version === state.model?.version;
  update({ model, steps, labels, notices: state.notices.filter((notice) => same || !notice.failed) });
}

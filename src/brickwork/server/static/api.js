import { byId, shown } from "./ui.js";

let unlocking;

export async function request(method, path, query = {}, body = undefined) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method, body, headers }).catch(() => {
    throw new Error("The server does not answer. Check that `brickwork serve` is still running.");
  });
  if (response.status === 401) {
    if (token) byId("token").labels[0].textContent = "That token is wrong. Try again.";
    await (unlocking ??= shown(byId("unlock")).then(() => {
      sessionStorage.setItem("token", byId("token").value);
      unlocking = undefined;
    }));
    return request(method, path, query, body);
  }
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({ detail: `The server said ${response.status}. Try again.` }));
    throw Object.assign(new Error(detail), { status: response.status });
  }
  return response;
}

export const json = async (...parts) => (await request(...parts)).json();

export function form(files, fields = {}) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  for (const file of files) data.append("files", file, file.name);
  return data;
}

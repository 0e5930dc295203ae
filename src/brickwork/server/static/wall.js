// The wall of labels, and what can be done to one brick.

import { form, json, request } from "./api.js";
import { onChoose, onDrop } from "./files.js";
import { ask, byId, counted, element, notify, shown } from "./ui.js";

const PAGE = 120;
let entries = [];
let drawn;
let most = PAGE;
let latest = 0;

export async function refresh() {
  const turn = ++latest;
  const [model, labels] = await Promise.all([json("GET", "model"), json("GET", "labels")]);
  if (turn !== latest) return;
  byId("model-name").textContent = model.name;
  document.body.classList.toggle("read-only", model.read_only);
  byId("read-only").hidden = !model.read_only;
  byId("problems").hidden = !model.problems.length;
  byId("problems").textContent = model.problems.join("\n");
  if (drawn === (drawn = JSON.stringify(labels))) return; // Drawing again would take the keyboard's focus.
  entries = labels;
  draw();
}

export const hasLabels = () => entries.length > 0;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function draw() {
  const sought = folded(byId("search").value.trim());
  const matches = entries.filter((entry) => folded(entry.label).includes(sought));
  byId("wall-title").textContent = counted(entries.length, "label");
  byId("empty").hidden = hasLabels();
  byId("search").hidden = !hasLabels();
  byId("no-match").hidden = !hasLabels() || matches.length > 0;
  byId("more").hidden = matches.length <= most;
  byId("more").textContent = `Show more (${(matches.length - most).toLocaleString("en")} left)`;
  byId("wall").replaceChildren(...matches.slice(0, most).map(brick));
}

function brick(entry) {
  const name = element("span", { className: "name" }, entry.label);
  const size = element("small", {}, counted(entry.examples, "photo"));
  return element("li", {}, element("button", { title: entry.label, onclick: () => open(entry) }, name, size));
}

async function open({ label, examples, encoder, file }) {
  byId("brick-title").textContent = byId("new-name").value = label;
  byId("brick-facts").textContent = `Learned from ${counted(examples, "photo")}, with ${encoder}.`;
  byId("rename").onsubmit = (event) => {
    event.preventDefault();
    byId("brick").close("rename");
  };
  const choice = await shown(byId("brick"));
  if (choice === "rename") {
    const renamed = await json("PATCH", "labels", { label, to: byId("new-name").value.trim() });
    await changed(`Renamed ${label} to ${renamed.label}.`);
  } else if (choice === "extend") {
    byId("label").value = label;
    byId("choose-photos").focus();
  } else if (choice === "download") {
    const href = URL.createObjectURL(await (await request("GET", "bricks", { label })).blob());
    element("a", { href, download: file }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } else if (choice === "remove") {
    const question = `Remove ${label}? To get it back you will need its brick or its photos.`;
    if (!(await ask(question, { remove: "Remove" }))) return;
    await request("DELETE", "labels", { label });
    await changed(`Removed ${label}.`);
  }
}

async function changed(message) {
  await refresh();
  notify(message);
  byId("wall-section").querySelector("input:not([hidden]), button").focus();
}

export async function addBricks(items) {
  const notes = [];
  for (const { file } of items) {
    const send = (query) => json("POST", "bricks", query, form([file]));
    const outcome = await send({}).catch(async (error) => {
      if (error.status !== 409 || !byId("problems").hidden) throw error;
      const question = `This model already has the label in ${file.name}, learned from other photos.`;
      const choice = await ask(question, { combine: "Combine the two", replace: "Replace ours" });
      return choice ? send({ [choice]: true }) : { changes: [] };
    });
    notes.push(...outcome.changes.map((change) => `${change.label}: ${change.action}.`));
  }
  await refresh();
  if (notes.length) notify(notes.join(" "));
}

byId("search").oninput = () => {
  most = PAGE;
  draw();
};
byId("more").onclick = () => {
  most += PAGE;
  draw();
  byId("wall").children[most - PAGE].firstChild.focus();
};
onChoose("choose-bricks", "bricks-input", addBricks);
onDrop("wall-section", addBricks);

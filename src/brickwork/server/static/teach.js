// Teaching labels from files, folders and the webcam.

import { form, json } from "./api.js";
import { camera } from "./camera.js";
import { onChoose, onDrop } from "./files.js";
import { ask, byId, counted, element, notify } from "./ui.js";
import { addBricks, refresh } from "./wall.js";

const SPLIT = /^((train|test)(ing)?|val(id(ation)?)?)$/i;
const FILES_AT_ONCE = 12;
const BYTES_AT_ONCE = 64e6;
let waiting = []; // Photos that have no label yet.
let queue = Promise.resolve();

// Takes a Map from label to files. Lessons run one after another, under one progress bar.
export function teach(lessons) {
  const finished = queue.then(() => run(lessons));
  queue = finished.catch(() => {});
  return finished;
}

async function run(lessons) {
  const [caption, bar] = byId("teaching").children;
  const total = [...lessons.values()].flat().length;
  const skipped = [];
  let done = 0;
  let added = 0;
  byId("teaching").hidden = false;
  try {
    for (const [label, files] of lessons) {
      for (const batch of batches(files)) {
        caption.textContent = `Learning ${label}: ${done} of ${counted(total, "photo")}`;
        if (done) bar.value = done / total;
        else bar.removeAttribute("value");
        try {
          const outcome = await json("POST", "learn", { strict: false }, form(batch, { label }));
          added += outcome.changes[0].added;
          skipped.push(...outcome.skipped.map(({ source, error }) => `${source}: ${error}`));
        } catch (error) {
          if (![400, 413].includes(error.status)) throw error;
          skipped.push(batch.length > 1 ? `${counted(batch.length, "file")}: ${error.message}` : error.message);
        }
        done += batch.length;
      }
      await refresh();
    }
  } finally {
    byId("teaching").hidden = true;
  }
  const what = lessons.size > 1 ? counted(lessons.size, "label") : [...lessons.keys()][0];
  const summary = `Taught ${what} ${counted(added, "new photo")}.`;
  notify(skipped.length ? [`${summary} Left out:`, ...skipped].join("\n") : summary, skipped.length > 0);
}

function* batches(files) {
  let batch = [];
  for (const file of files) {
    const bytes = batch.reduce((sum, each) => sum + each.size, file.size);
    if (batch.length === FILES_AT_ONCE || (batch.length && bytes > BYTES_AT_ONCE)) yield batch.splice(0);
    batch.push(file);
  }
  yield batch;
}

async function take(items) {
  if (!items.length) throw new Error("There are no photos in that. Choose others.");
  if (items.every(({ file }) => file.name.endsWith(".brick"))) return addBricks(items);
  let typed = byId("label").value.trim();
  const inside = new Set(items.map(({ folders }) => folders[1]).filter(Boolean));
  if ([...inside].filter((name) => SPLIT.test(name)).length > 1) {
    throw new Error("That folder holds the splits of a data set, not labels. Give the train folder inside it.");
  }
  // One folder that is mostly folders holds labels; otherwise each folder is a label.
  const alone = new Set(items.map(({ folders }) => folders[0])).size === 1;
  const nested = alone && inside.size > 1 && 2 * items.filter(({ folders }) => folders[1]).length > items.length;
  const folderOf = ({ folders }) => folders[nested ? 1 : 0] ?? "";
  const named = new Set(items.map(folderOf).filter(Boolean)).size;
  if (typed && named > 1) {
    const choice = await ask(`These are ${named} folders.`, { each: "A label for each", one: `Teach all as ${typed}` });
    if (!choice) return;
    if (choice === "each") typed = "";
  }
  const lessons = Map.groupBy(items, (item) => typed || folderOf(item));
  for (const [label, its] of lessons) lessons.set(label, its.map(({ file }) => file));
  if (lessons.has("")) {
    hold(lessons.get(""));
    lessons.delete("");
    byId("label").focus();
  }
  if (typed) byId("label").value = ""; // Or the next photos would join this label by mistake.
  if (lessons.size) await teach(lessons);
}

function hold(files) {
  waiting = files.length ? [...waiting, ...files] : [];
  byId("tray").hidden = !waiting.length;
  byId("teach-waiting").textContent = `Teach ${counted(waiting.length, "photo")}`;
  for (const image of byId("thumbnails").children) URL.revokeObjectURL(image.src);
  const latest = waiting.slice(-16).map((file) => element("img", { src: URL.createObjectURL(file), alt: "" }));
  byId("thumbnails").replaceChildren(...latest);
}

async function teachWaiting() {
  if (!byId("label").value.trim()) {
    byId("label").focus();
    throw new Error("Type the label's name first.");
  }
  const files = waiting;
  hold([]);
  await take(files.map((file) => ({ file, folders: [] }))).catch((error) => {
    hold(files);
    throw error;
  });
}

const webcam = camera("teach-video", "teach-camera", (on) => {
  byId("capture").hidden = !on;
  byId("teach-hint").hidden = on;
});
byId("capture").onclick = async () => hold([await webcam.snapshot()]);
byId("discard").onclick = () => hold([]);
byId("teach-waiting").onclick = teachWaiting;
byId("label").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing && waiting.length) teachWaiting();
};
onChoose("choose-photos", "photos-input", take);
onChoose("choose-folder", "folder-input", take);
onDrop("teach", take);

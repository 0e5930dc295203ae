// Teaching: settling a label's name, and sending its photos.
import { batches, form, json, refresh } from "./api.js";
import { ask, notify } from "./notices.js";
import { counted, folded, inspects, state, update } from "./state.js";
import { plain } from "./wording.js";

const PHOTOS_A_REQUEST = 100;

// The label that a typed name means, or "" if the person thinks better of it.
export async function settle(typed) {
  const name = typed.trim().normalize("NFC");
  const known = state.labels.map(({ label }) => label);
  const twin = known.includes(name) ? undefined : known.find((label) => folded(label) === folded(name));
  if (!twin) return name;
  const choice = await ask(`There is already a label ${twin}.`, { old: `Use ${twin}`, new: `Make a new label ${name}` });
  return { old: twin, new: name }[choice] ?? "";
}

let queue = Promise.resolve();

// `lessons` is a Map from label to photos. They run one after another, and it resolves to whether all were sent.
export function teach(lessons, { move = false, leftOut = [] } = {}) {
  const finished = queue.then(() => run(lessons, move, leftOut));
  queue = finished.catch(() => {});
  return finished;
}

// A reload loses the files, but not what became of each label.
export function noteUnfinished(unfinished) {
  sessionStorage.setItem("unfinished", JSON.stringify(unfinished && { saved: unfinished.saved, rest: unfinished.rest }));
  update({ unfinished });
}

async function run(lessons, move, leftOut) {
  const total = [...lessons.values()].flat().length;
  const report = { taught: new Set(), added: 0, moved: new Set(), steps: [], details: [...leftOut] };
  const [rest, saved] = [new Map(lessons), []];
  let done = 0;
  try {
    for (const [label, photos] of lessons) {
      noteUnfinished({ saved, rest: [...rest.keys()], finish: () => teach(rest, { move }) });
      for (const batch of batches(photos, PHOTOS_A_REQUEST)) {
        update({ progress: { text: `Learning ${label}: ${done} of ${counted(total, "photo")}`, share: done / total } });
        await send(label, batch, move, report);
        done += batch.length;
      }
      rest.delete(label);
      if (report.taught.has(label)) saved.push(label);
    }
    noteUnfinished(null);
  } catch (error) {
    if (!error.offline && !done) noteUnfinished(null);
    if (!error.offline) throw error;
    return false;
  } finally {
    update({ progress: null });
  }
  await refresh();
  notify(summary(lessons, report), report);
  return true;
}

const whySkipped = (skipped) => `${skipped.source}: ${plain(skipped)}`;

async function send(label, batch, move, report) {
  const latest = report.steps.findLast(Boolean); // One drop is one step of the history, however many requests it takes.
  const query = { strict: false, move, ...(latest && { step: latest }), ...(inspects() && { method: "patches" }) };
  try {
    const { changes, skipped, step, notices } = await json("POST", "learn", query, form(batch, { label }));
    for (const change of changes) {
      if (change.label !== label.normalize("NFC")) report.moved.add(change.label);
      else if (skipped.length < batch.length) report.taught.add(label);
      report.added += change.added;
    }
    report.steps.push(step);
    report.details.push(...skipped.map(whySkipped), ...notices.map(plain));
  } catch (error) {
    if (error.code === "nothing_readable") report.details.push(...error.fields.skipped.map(whySkipped));
    else if (error.code !== "upload_too_large") throw error;
    else if (batch.length === 1) report.details.push(`${batch[0].path}: ${plain(error)}`);
    else for (const photo of batch) await send(label, [photo], move, report);
  }
}

function summary(lessons, { taught, added, moved }) {
  const failed = [...lessons.keys()].filter((label) => !taught.has(label));
  const what = taught.size === 1 ? [...taught][0] : counted(taught.size, "label");
  return [
    taught.size ? `Taught ${what} ${counted(added, "new photo")}.` : "",
    moved.size ? `Moved out of ${[...moved].join(", ")}.` : "",
    failed.length ? `Nothing was taught to ${failed.join(", ")}, since no photo could be used.` : "",
  ].join(" ").trim();
}

addEventListener("beforeunload", (event) => {
  if (state.progress || state.unfinished?.finish || state.waiting.length) event.preventDefault();
});

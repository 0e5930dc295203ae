// Taking in another model's brick files, or the work of another copy of this one.
import { form, json } from "./api.js";
import { isBrick } from "./files.js";
import { refreshIfThere } from "./model.js";
import { announce, ask, notify, showProgress } from "./notices.js";
import { undoLines } from "./outcomes.js";
import { counted, fileName, listed } from "./text.js";
import { plain } from "./wording.js";

const CHOICES = { combine: "Combine the two", replace: "Replace ours" };
const DOING = { combine: "combining", replace: "replacing" };
const DONE = { add: "Added", replace: "Replaced", combine: "Combined" };
const NO_CORRECTIONS = "can no longer be moved, forgotten or erased one by one, until they are all taught here again";

function whyNothingToTake({ label, examples, erased }) {
  if (!erased) return `${label} is already here, with the same photos.`;
  if (erased === examples) return `Every photo in its ${label} was erased from this model, and cannot come back.`;
  return `${label} is already here, with all of those photos that were not erased.`;
}

const lostPhotos = (dropped) => listed(dropped.map(({ name }) => (name ? fileName(name) : "one with no name")), 6);

async function choose({ label, ours, examples, choices, ends_corrections: ending }, item) {
  const lines = [`Ours has ${counted(ours, "photo")}. The one in ${item.path} has ${counted(examples, "photo")}.`];
  const { dropped = [] } = choices.includes("replace") ? await json("POST", "bricks", { replace: true, dry_run: true }, form([item])) : {};
  if (dropped.length) lines.push(`Replacing takes away ${counted(dropped.length, "photo")} of ours: ${lostPhotos(dropped)}.`);
  if (ending.length) {
    const doing = ending.map((choice) => DOING[choice]).join(" or ");
    lines.push(`The file is too large to hold a record of each photo. After ${doing}, the photos of ${label} ${NO_CORRECTIONS}.`);
  }
  const offered = Object.entries(CHOICES).filter(([choice]) => choices.includes(choice));
  return ask(`${label} is already here.`, Object.fromEntries(offered), { lines, cancel: "Keep ours" });
}

// Gives a line that says what became of the file. It adds to the `steps` and `notes` of `report`.
async function add(item, report) {
  if (!isBrick(item)) return `${item.path}: it is not a label's file, whose name ends in .brick. To teach photos, drop them above.`;
  const [offer] = await json("POST", "offers", {}, form([item]));
  if (offer.error) return `${item.path}: ${plain(offer)}`;
  if (!offer.choices.length) return whyNothingToTake(offer);
  const choice = offer.ours ? await choose(offer, item) : "add";
  if (!choice) return `Kept our ${offer.label}.`;
  const { changes, step, notices } = await json("POST", "bricks", offer.ours ? { [choice]: true } : {}, form([item]));
  const change = changes.find(({ label }) => label === offer.label);
  if (!step || !change) return `${item.path} changed nothing.`;
  report.steps.push(step);
  report.notes.push(...notices.map(plain));
  if (choice === "add" && offer.ends_corrections.length) report.notes.push(`The photos of ${offer.label} ${NO_CORRECTIONS}.`);
  return `${DONE[choice]} ${offer.label}, which has ${counted(change.examples, "photo")}.`;
}

export async function addBricks(items) {
  const report = { steps: [], notes: [] };
  const lines = [];
  for (const item of items) lines.push(await add(item, report).catch((error) => `${item.path}: ${plain(error)}`));
  await refreshIfThere();
  if (lines.length === 1) return notify(lines[0], report);
  const notes = [...lines, ...report.notes];
  notify(`Took in ${report.steps.length} of ${counted(items.length, "file")}.`, { steps: report.steps, notes });
}

// It says first what would come and go. What the other copy has erased is only taken out, which Undo can reverse.
export async function syncWith(other) {
  const run = (query) => {
    showProgress("sync", "Asking the other copy");
    return json("POST", "sync", query, { other }).finally(() => showProgress("sync"));
  };
  const { changes, dropped } = await run({ dry_run: true });
  const lines = undoLines(changes.filter(({ action }) => action !== "unchanged")).map((line) => line.replace("comes back", "comes").replace("gets back", "gets"));
  if (!lines.length) return notify("This model already has all that the other copy has.");
  if (dropped.length) lines.push(`It takes away ${lostPhotos(dropped)}.`);
  if (await ask("Take the other copy's lessons and corrections?", { sync: "Sync" }, { lines })) await announce("Synced.", await run({}));
}

// Words for what a change did. They are made from the server's account of it, and not from what was asked for.
import { purpose } from "./state.js";
import { counted, listed, roughly } from "./text.js";

// The name that every model keeps for its background. A change or a step gives only the name, and not the role.
const isBackground = (label) => label === "(background)";

const sum = (changes, field) => changes.reduce((total, change) => total + change[field], 0);
const labelsOf = (changes) => [...new Set(changes.map(({ label }) => label))];
const joined = (...sentences) => sentences.filter(Boolean).join(" ");

// What a label is made of. One that is found may hold both boxes and photos.
export const examples = (count) => counted(count, purpose() === "finding" ? "example" : "photo");

function emptied(changes) {
  const labels = labelsOf(changes.filter(({ action }) => action === "removed"));
  return labels.length > 0 && `That left nothing in ${listed(labels)}, so ${labels.length > 1 ? "they are" : "it is"} removed.`;
}

// Of the `parts` of a lesson that were sent in full. `usable` has the titles of those with a readable photo.
export function lessonSummary(parts, { changes: all, usable, countErrors }) {
  const changes = all.filter(({ label }) => !isBackground(label));
  const grown = changes.filter(({ added }) => added);
  const left = labelsOf(changes.filter(({ dropped }) => dropped));
  const titles = [...new Set(parts.map(({ title }) => title))];
  const unusable = titles.filter((title) => !usable.has(title));
  const hasBoxes = parts.some(({ boxes }) => boxes);
  const noun = hasBoxes ? "new box" : "new photo";
  const errors = Object.values(countErrors).filter((error) => error !== null);
  let taught = "";
  if (grown.length) taught = `Taught ${counted(sum(grown, "added"), noun)} as ${listed(labelsOf(grown))}.`;
  else if (all.some(({ added }) => added)) taught = "Taught what the background looks like.";
  else if (!left.length && unusable.length < titles.length) taught = "The model already had that.";
  return joined(
    taught,
    left.length > 0 && (hasBoxes ? `Took ${counted(sum(changes, "dropped"), "old box")} out of ${listed(left)}.` : `Moved out of ${listed(left)}.`),
    emptied(changes),
    errors.length > 0 && `Expect counts to be off by ${roughly(Math.max(...errors))}.`,
    unusable.length > 0 && `Nothing was taught to ${listed(unusable)}, since no photo could be used.`,
  );
}

export function moveSummary(to, { changes }) {
  const moved = sum(changes, "dropped");
  return moved ? joined(`Moved ${examples(moved)} to ${to}.`, emptied(changes)) : `Nothing moved, since ${to} already has that.`;
}

// `verb` is "Forgot" or "Erased".
export function dropSummary(verb, { changes }) {
  const dropped = sum(changes, "dropped");
  return joined(dropped ? `${verb} ${examples(dropped)} of ${listed(labelsOf(changes))}.` : `${verb}.`, emptied(changes));
}

// A sentence for each label that an undo changes. They read the same before it and after it.
export function undoLines(changes) {
  return changes.filter(({ label }) => !isBackground(label)).map(({ label, action, added, dropped }) => {
    if (action === "created") return `${label} comes back, with ${examples(added)}.`;
    if (action === "removed") return `${label} goes, with its ${examples(dropped)}.`;
    const effects = [added && `gets back ${examples(added)}`, dropped && `loses ${examples(dropped)}`].filter(Boolean);
    return `${label} ${effects.join(" and ") || "is as it was then"}.`;
  });
}

const VERBS = {
  learn: "Taught", assemble: "Added a file for", remove: "Removed", forget: "Forgot photos of", erase: "Erased photos of",
  move: "Moved photos between", mirror: "Copied another model:", save: "Saved", restore: "Brought back",
  mend: "Mended", sync: "Synced",
};

export function stepWords({ action, labels: all, label_count: count, to }) {
  if (to !== null) return to ? `Went back to after change ${to}` : "Went back to the start";
  if (action === "rename" && all.length === 2) return `Renamed ${all[0]} to ${all[1]}`;
  if (action === "calibrate") return "Set the line for unknown or flawed photos";
  if (!count) return action === "settings" ? "Changed what is kept" : (VERBS[action] ?? "Changed").split(" ")[0];
  const labels = all.filter((label) => !isBackground(label));
  const names = all.length < count ? counted(count, "label") : listed(labels) || "the background";
  return `${VERBS[action] ?? "Changed"} ${names}`;
}

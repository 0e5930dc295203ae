// Going back. Whatever more than the chosen change would be lost is said first.
import { json } from "./api.js";
import { refresh } from "./model.js";
import { announce, ask } from "./notices.js";
import { stepWords, undoLines } from "./outcomes.js";
import { isLabel, latestStep, state } from "./state.js";
import { counted } from "./text.js";

const MOST_LINES = 3; // In a notice.

async function carryOut(query, isRedo = false) {
  const outcome = await json("POST", "undo", query);
  const lines = undoLines(outcome.changes);
  const effects = lines.length > MOST_LINES ? [`${counted(lines.length, "label")} changed.`] : lines;
  const verdict = !outcome.step ? "Nothing changed." : query.step ? "" : isRedo ? "Redone." : "Undone.";
  await announce([verdict, ...effects].join(" ").trim(), outcome, { isUndo: !isRedo && !query.step });
}

// What taking back only `step` would do, if that can be done.
async function foreseenAlone({ step }) {
  const foreseen = await json("GET", "undo", { step }).catch((error) => (error.code ? null : Promise.reject(error)));
  return foreseen?.changes ?? [];
}

// Returns to the model as it was before `step`, once the person has read what that changes.
export async function undoFrom(step) {
  await refresh();
  const seen = latestStep();
  const query = { to: step.step - 1 };
  const later = state.steps.filter((other) => other.step > step.step);
  const { changes } = await json("GET", "undo", query);
  const alone = later.length && step.dropped ? await foreseenAlone(step) : [];

  const effects = undoLines(changes);
  const lines = effects.length ? effects : ["No label changes."];
  if (later.length) lines.unshift(`This also takes back ${counted(later.length, "later change")}: ${later.map(stepWords).join("; ")}.`);
  const choices = {};
  if (undoLines(alone).length) {
    choices.alone = alone.length === 1 ? `Bring back just ${alone[0].label}` : "Take back just this change";
    lines.push(`“${choices.alone}” keeps the later changes. ${undoLines(alone).join(" ")}`);
  }
  choices.all = later.length ? `Undo ${later.length + 1} changes` : "Undo it";
  const choice = await ask(`Go back to before “${stepWords(step)}”?`, choices, { lines, danger: later.length ? "all" : undefined });
  if (!choice) return;
  await refresh();
  if (latestStep() !== seen) return undoFrom(step); // Someone else changed the model meanwhile.
  return carryOut(choice === "all" ? query : { step: step.step });
}

let isUndoing = false;

// The change that a notice tells of is undone at once, unless others have followed it.
export async function undoNotice({ steps, isUndo }) {
  if (isUndoing) return;
  isUndoing = true;
  try {
    await refresh();
    const first = state.steps.find(({ step }) => step === Math.min(...steps));
    if (!first) throw new Error("That change is no longer in the history.");
    const isFollowed = state.steps.some(({ step }) => step > first.step && !steps.includes(step));
    await (isFollowed ? undoFrom(first) : carryOut({ to: first.step - 1 }, isUndo));
  } finally {
    isUndoing = false;
  }
}

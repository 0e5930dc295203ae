// What the page tells and asks.
import { refreshIfThere } from "./model.js";
import { newKey, state, update } from "./state.js";
import { sentence } from "./text.js";
import { plain } from "./wording.js";

// `notes` stay until they are read, and `warnings` until the next change. `steps` are those that this one made, for Undo.
export function notify(text, { notes = [], warnings = [], steps = [], failed = false, isUndo = false } = {}) {
  const notice = { text, failed, isUndo, steps: steps.filter(Boolean) };
  const distinct = (...lists) => [...new Set(lists.flat().filter(Boolean))];
  update({ notice, notes: distinct(notes, state.notes), warnings: distinct(warnings, notice.steps.length ? [] : state.warnings) });
}

// `done` tells what went through before the error, with its `notes` and `steps` in the options.
export function fail(error, done = "", options = {}) {
  notify(`${sentence(plain(error))} ${done}`.trim(), { ...options, failed: true });
}

// Tells of a change once the page shows it.
export async function announce(text, outcome, options = {}) {
  await refreshIfThere();
  notify(text, { steps: [outcome.step], warnings: outcome.notices.map(plain), ...options });
}

// `choices` maps a key to a button's words. It resolves to that key, or to "" if none was chosen.
// The options are `lines` to explain, the words of `cancel`, the key that is a `danger`, and a `photo` to show.
// With a `field`, which is { label, suggestions }, it resolves to what was typed.
// With `point`, a place in the photo can be pressed, and that function is given it.
export function ask(title, choices, options = {}) {
  return new Promise((resolve) => {
    const key = newKey();
    const answer = (choice) => {
      update({ questions: state.questions.filter((question) => question.key !== key) });
      resolve(choice);
    };
    update({ questions: [...state.questions, { key, title, choices, answer, ...options }] });
  });
}

// Several jobs can run at once. `share` is how much is done, if that is known. With no `text`, the job has ended.
export function showProgress(job, text, share) {
  const { [job]: before, ...others } = state.progress;
  const replacesFailure = text && !before && state.notice?.failed;
  update({ progress: text ? { ...others, [job]: { text, share } } : others, notice: replacesFailure ? null : state.notice });
}

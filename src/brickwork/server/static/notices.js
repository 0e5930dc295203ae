// What the page tells and asks. A notice with `details` stays until it is dismissed.
import { json, refresh } from "./api.js";
import { html } from "./preact.js";
import { counted, state, update } from "./state.js";
import { plain } from "./wording.js";

const SECONDS_SHOWN = 20;

export const dismiss = (notice) => update({ notices: state.notices.filter((other) => other !== notice) });

// `steps` are those of the history that the change made.
export function notify(text, { details = [], steps = [], failed = false } = {}) {
  const notice = { text, failed, details: [...new Set(details.filter(Boolean))], steps: steps.filter(Boolean) };
  update({ notices: [notice, ...state.notices.filter((other) => other.details.length)] });
  if (!notice.details.length) setTimeout(() => dismiss(notice), 1000 * SECONDS_SHOWN);
}

export function fail(error) {
  const text = plain(error);
  if (!error.offline) notify(text[0].toUpperCase() + text.slice(1), { failed: true }); // Being offline has its own banner.
}

export async function announce(text, outcome) {
  await refresh();
  notify(text, { steps: [outcome.step], details: (outcome.notices ?? []).map(plain) });
}

export async function restore(step, text) {
  const outcome = await json("POST", "undo", { to: step });
  await announce(text, outcome);
}

async function undo(notice) {
  await refresh();
  const first = Math.min(...notice.steps);
  const others = state.steps.filter(({ step }) => step > first && !notice.steps.includes(step)).length;
  if (others && !(await ask(`This also takes back ${counted(others, "later change")}.`, { all: "Undo them all" }))) return;
  await restore(first - 1, "Undone.");
  dismiss(notice);
}

// Resolves to the key of the choice, or to "" if there was none.
export function ask(text, choices, cancel = "Cancel") {
  return new Promise((resolve) => {
    const answer = (choice) => {
      update({ question: null });
      resolve(choice);
    };
    update({ question: { text, choices, cancel, answer } });
  });
}

export const Notices = () => html`
  <div id="notice" role="status">
    ${state.notices.map((notice) => html`
      <div class=${notice.failed ? "notice failed" : "notice"}>
        <div>
          <p>${notice.text}</p>
          ${notice.details.length > 0 && html`<ul tabindex="0">${notice.details.map((line) => html`<li>${line}</li>`)}</ul>`}
        </div>
        <div class="buttons">
          ${notice.steps.length > 0 && html`<button onClick=${() => undo(notice)}>Undo</button>`}
          <button onClick=${() => dismiss(notice)}>Dismiss</button>
        </div>
      </div>`)}
  </div>`;

// The model's history, from which any step can be restored.
import { restore } from "./notices.js";
import { html } from "./preact.js";
import { canChange, counted, state } from "./state.js";

const VERBS = {
  learn: "Taught", assemble: "Took in a brick for", remove: "Removed", forget: "Forgot photos of", erase: "Erased photos of",
  move: "Moved photos between", mirror: "Copied another model:", save: "Saved", restore: "Brought back",
};

function what({ action, labels, label_count: count, added, dropped, to }) {
  if (to !== null) return to ? `Went back to step ${to}` : "Went back to the start";
  if (action === "rename" && labels.length === 2) return `Renamed ${labels[0]} to ${labels[1]}`;
  if (!count) return action === "calibrate" ? "Set the line for unknown or flawed photos" : "Changed what is kept";
  const names = labels.length === count && count < 5 ? labels.join(", ") : counted(count, "label");
  const photos = [added && `${counted(added, "photo")} in`, dropped && `${counted(dropped, "photo")} out`].filter(Boolean).join(", ");
  return `${VERBS[action] ?? "Changed"} ${names}${photos && ` (${photos})`}`;
}

export const History = () => html`
  <section id="history" class="card" aria-label="History">
    <p class="quiet">${state.steps.length ? "The latest change is first. Restoring is a change too, so it can be undone." : "Nothing has changed yet."}</p>
    <ol class="rows">
      ${state.steps.toReversed().map((step, at) => html`
        <li key=${step.step}>
          <p><b>${step.step}.</b> ${what(step)} <small class="quiet">${new Date(step.time).toLocaleString()}</small></p>
          ${at === 0 ? html`<span class="quiet">Now</span>` : canChange() && html`
            <button aria-label=${`Restore step ${step.step}`} onClick=${() => restore(step.step, `Restored step ${step.step}.`)}>Restore</button>`}
        </li>`)}
      ${canChange() && state.steps.length > 0 && html`
        <li key="start">
          <p>Before step ${state.steps[0].step}</p>
          <button aria-label="Restore the model as it was before these steps" onClick=${() => restore(state.steps[0].step - 1, "Restored.")}>Restore</button>
        </li>`}
    </ol>
  </section>`;

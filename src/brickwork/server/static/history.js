// The model's history. The latest change is last, so that a new one moves none of the others.
import { stepWords } from "./outcomes.js";
import { html, useLayoutEffect, useRef } from "./preact.js";
import { canChange, state } from "./state.js";
import { undoFrom } from "./undoing.js";

const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const Step = ({ step }) => html`
  <li>
    <span class="number">${step.step}</span>
    <p>
      <b>${stepWords(step)}</b>
      <small class="quiet">${when(step.time)}${step.added > 0 && ` · ${step.added} in`}${step.dropped > 0 && ` · ${step.dropped} out`}</small>
    </p>
    ${canChange() && html`<button aria-label=${`Undo change ${step.step}…`} onClick=${() => undoFrom(step)}>Undo…</button>`}
  </li>`;

export function History() {
  const list = useRef();
  useLayoutEffect(() => void list.current.lastElementChild?.scrollIntoView({ block: "center" }), []);
  return html`
    <section id="history" class="card narrow" aria-labelledby="history-title">
      <h2 id="history-title">History</h2>
      <p class="quiet">
        ${state.steps.length ? "The latest change is last. Undo first says what will happen." : "Nothing has changed yet."}
      </p>
      <ol class="rows" ref=${list}>${state.steps.map((step) => html`<${Step} key=${step.step} step=${step} />`)}</ol>
    </section>`;
}

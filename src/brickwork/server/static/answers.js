// One answer for each purpose, with the ways to correct it.
// What can be pressed comes first and keeps its height, so that a new answer moves none of it.
import { NameInput } from "./dialogs.js";
import { settle } from "./labelling.js";
import { ask, notify } from "./notices.js";
import { Thumbnail } from "./pictures.js";
import { html, useRef } from "./preact.js";
import { openSheet } from "./sheets.js";
import { hadJustChanged } from "./slots.js";
import { canChange, state, typeFor } from "./state.js";
import { Counts, total } from "./tallies.js";
import { Name, counted, fileName, listed } from "./text.js";
import { correct } from "./trials.js";

export const VERDICTS = { good: "Good", flawed: "Flawed", unknown: "Unknown", retake: "Retake", unreadable: "Unreadable" };

const REASONS = {
  patches: "an odd place",
  colour: "a wrong colour",
  components: "a component missing, extra or out of place",
  known_flaw: "a known flaw",
  blur: "it is blurred",
  light: "it is too dark or too bright",
  view: "not all of the part is in view",
};

// An answer in a word or two, and the `tone` that colours it.
export function inBrief(answer) {
  if (answer.error) return { tone: "unreadable", words: VERDICTS.unreadable };
  if (answer.verdict) return { tone: answer.verdict, words: VERDICTS[answer.verdict] };
  if (answer.counts) return { tone: "known", words: counted(total(answer.counts), "object") };
  return answer.unknown ? { tone: "unknown", words: VERDICTS.unknown } : { tone: "known", words: answer.label };
}

function Verdict({ answer, children }) {
  const { tone, words } = inBrief(answer);
  return html`
    <div class="verdict ${tone}" aria-live="polite">
      <p id="verdict"><${Name} text=${words} /></p>
      <p id="reason"><${Name} text=${children} /></p>
    </div>`;
}

function OtherName({ photo, placeholder }) {
  const typed = state.typed[photo.key] ?? "";
  const submit = async (event) => {
    event.preventDefault();
    const label = await settle(typed);
    if (!label) return;
    typeFor(photo.key, "");
    await correct(photo, { label });
  };
  return html`
    <form id="correct" class="buttons" onSubmit=${submit}>
      <${NameInput} id="correction" required aria-label="The right label" placeholder=${placeholder}
        value=${typed} onInput=${(event) => typeFor(photo.key, event.target.value)} />
      <button>Teach</button>
    </form>`;
}

function Bar({ photo, slot, share, isWinner }) {
  const pressedAt = useRef(0);
  const teachAs = (event) => {
    const isByPointer = event.detail > 0;
    if (isByPointer && hadJustChanged(slot, pressedAt.current)) {
      return notify("That row had just changed, so nothing was taught. Look, and press again.");
    }
    return correct(photo, { label: slot.label, mustExist: true });
  };
  return html`
    <li>
      <div class=${isWinner ? "bar winner" : "bar"} style=${{ "--share": `${100 * (share ?? 0)}%` }}>
        <${Name} text=${slot.label} />${share !== null && html`<span>${Math.round(100 * share)}%</span>`}
      </div>
      ${canChange() && html`
        <button aria-label=${`Teach as ${slot.label}`} onPointerDown=${() => (pressedAt.current = performance.now())} onClick=${teachAs}>
          It's this
        </button>`}
    </li>`;
}

function Nearest({ label, examples = [] }) {
  const shown = examples.filter(({ thumbnail, name }) => thumbnail || name);
  return shown.length > 0 && html`
    <div id="nearest">
      <small class="quiet">The nearest photos taught as ${label}</small>
      <div>
        ${shown.map(({ id, name, thumbnail }) => (thumbnail
          ? html`<${Thumbnail} key=${id} label=${label} id=${id} alt=${name} title=${name} />`
          : html`<small>${fileName(name)}</small>`))}
      </div>
    </div>`;
}

export function Named({ photo, answer, slots }) {
  const compares = !answer.unknown && state.labels.length > 1; // Otherwise a probability says nothing.
  const shareOf = (slot) => (compares ? answer.top.find(({ label }) => label === slot.label).probability : null);
  return html`
    <${Verdict} answer=${answer}>${answer.unknown ? "Unlike everything that was taught" : "The nearest label"}<//>
    <ol id="bars">
      ${slots.map((slot, at) => html`
        <${Bar} key=${at} photo=${photo} slot=${slot} share=${shareOf(slot)}
          isWinner=${!answer.unknown && slot.label === answer.label} />`)}
    </ol>
    ${canChange() && html`<${OtherName} photo=${photo} placeholder="Something else? Name it" />`}
    <${Nearest} ...${answer.top[0]} />`;
}

async function teachFlaw(photo, part) {
  const start = `${part}/`;
  const kinds = state.labels.filter(({ label, role }) => role === "flaw" && label.startsWith(start));
  const suggestions = kinds.map(({ label }) => label.slice(start.length));
  const field = { label: "The kind of flaw, such as scratch", suggestions };
  let point;
  const options = { field, photo, lines: ["If the flaw is faint, press it in the picture."], point: (place) => (point = place) };
  const typed = await ask(`What is wrong with this ${part}?`, { teach: "Teach the flaw" }, options);
  const flaw = suggestions.find((kind) => kind.toLowerCase() === typed.toLowerCase()) ?? typed;
  if (flaw) await correct(photo, { label: part, flaw, point, mustExist: true });
}

export function Inspected({ photo, answer }) {
  const { label, verdict, flaw, score } = answer;
  const reasons = {
    good: label,
    flawed: flaw ? `${label}, like the flaw ${flaw}` : label,
    unknown: "It shows no part that was taught",
    retake: "Take the picture again",
  };
  const showsPart = verdict !== "unknown";
  return html`
    <${Verdict} answer=${answer}>${reasons[verdict]}<//>
    <p id="why">${answer.reasons.length > 0 && `${verdict === "flawed" ? "It has" : "Because"} ${listed(answer.reasons.map((reason) => REASONS[reason]))}.`}</p>
    <div class="gauge" style=${{ "--score": String(Math.min(score / 2, 1)) }}>
      <small class="quiet">Score ${score.toFixed(2)}. Above 1 is flawed.</small>
    </div>
    ${canChange() && html`
      <div class="buttons">
        <button class="wide" disabled=${!showsPart} onClick=${() => correct(photo, { label, mustExist: true })}>This one is good</button>
        <button class="wide" disabled=${!showsPart} onClick=${() => teachFlaw(photo, label)}>This one is flawed</button>
      </div>
      <${OtherName} photo=${photo} placeholder="Another part? Name it" />`}`;
}

export function Counted({ photo, answer }) {
  const unknown = answer.objects.filter((object) => object.unknown).length;
  return html`
    <${Verdict} answer=${answer}>${unknown ? `And ${unknown} unknown, not counted` : "Found in this picture"}<//>
    ${canChange() && html`<button onClick=${() => openSheet(photo)}>Correct the boxes</button>`}
    <${Counts} answer=${answer} />`;
}

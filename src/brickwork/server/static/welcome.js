// The first screen, which asks what a new model is for.
import { json } from "./api.js";
import { addBricks } from "./bricks.js";
import { DropZone, isBrick } from "./files.js";
import { Icon } from "./icons.js";
import { refresh } from "./model.js";
import { notify } from "./notices.js";
import { html, useState } from "./preact.js";
import { canChange, isEmpty, state, update } from "./state.js";

const Apple = ({ x, y, size = 1, colour = "#d9482b" }) => html`
  <g transform="translate(${x} ${y}) scale(${size})">
    <path d="M0-16c-14-9-27 2-24 17 3 16 14 26 24 21 10 5 21-5 24-21 3-15-10-26-24-17z" fill=${colour} />
    <path d="M0-16c0-5 1-9 4-13" fill="none" stroke="#6b4426" stroke-width="2.5" stroke-linecap="round" />
    <path d="M3-22c4-7 11-8 16-6-2 7-10 9-16 6z" fill="#4c9a53" />
  </g>`;

const Tag = ({ x, y, width, colour, children }) => html`
  <rect x=${x} y=${y} width=${width} height="20" rx="10" fill=${colour} />
  <text x=${x + width / 2} y=${y + 14} text-anchor="middle" fill="#fff">${children}</text>`;

const FOUND = [[48, 56, "#d9482b"], [100, 46, "#e2a32b"], [152, 58, "#d9482b"]];

const PURPOSES = {
  naming: {
    title: "Naming photos",
    text: "Say what a photo shows, and say so when it shows something new.",
    drawing: html`<${Apple} x="100" y="52" size="1.25" /><${Tag} x=${70} y=${92} width=${60} colour="#2c2521">Apple<//>`,
  },
  finding: {
    title: "Finding and counting objects",
    text: "Put a box around each object in a picture, and count them.",
    drawing: html`
      ${FOUND.map(([x, y, colour]) => html`
        <${Apple} x=${x} y=${y} size=".72" colour=${colour} />
        <rect x=${x - 22} y=${y - 25} width="44" height="46" rx="4" fill="none" stroke="#2f7fe0" stroke-width="2" />`)}
      <${Tag} x=${64} y=${92} width=${72} colour="#2468bd">3 apples<//>`,
  },
  flaws: {
    title: "Finding flaws",
    text: "Learn a part from good ones alone, and show where another differs.",
    drawing: html`
      <circle cx="100" cy="48" r="25" fill="none" stroke="#9ba1a8" stroke-width="17" />
      <circle cx="118" cy="31" r="15" fill="#f0512e" opacity=".45" />
      <path d="M112 25l5 4-1 3 7 5" fill="none" stroke="#4a1508" stroke-width="2" stroke-linecap="round" />
      <${Tag} x=${68} y=${92} width=${64} colour="#bd2f1c">Flawed<//>`,
  },
};

export function needsWelcome() {
  const { model, setup, steps } = state;
  if (!canChange() || !isEmpty() || model.problems.length) return false;
  // Keeping pictures is a step of the history. With no such step, these answers were for an earlier folder.
  return !setup?.purpose || (setup.pictures && !model.thumbnails && !steps.length);
}

export const askPurposeAgain = () => update({ setup: { ...state.setup, purpose: null } });

export function Welcome() {
  const wasAsked = state.steps.length > 0 || state.setup?.pictures === false;
  const [purpose, setPurpose] = useState("naming");
  const [pictures, setPictures] = useState(wasAsked ? state.model.thumbnails : true);
  const start = async (event) => {
    event.preventDefault();
    if (pictures !== state.model.thumbnails) await json("PATCH", "model", { thumbnails: pictures });
    await refresh();
    update({ setup: { purpose, pictures }, tab: "teach" });
    document.querySelector("main").focus();
  };
  const take = (items) => (items.every(isBrick) ? addBricks(items) : notify("Choose what the model is for and press Start. Then add photos."));
  const showHistory = () => update({ setup: { purpose, pictures: state.model.thumbnails }, tab: "history" });
  return html`
    <${DropZone} take=${take}><form id="welcome" onSubmit=${start}>
      <h2 id="welcome-title">What is this model for?</h2>
      <p class="quiet">A few photos are enough to start, and you can teach it more at any time.</p>
      <div class="purposes" role="radiogroup" aria-labelledby="welcome-title">
        ${Object.entries(PURPOSES).map(([key, { title, text, drawing }]) => html`
          <label class="purpose">
            <svg viewBox="0 0 200 124" aria-hidden="true">${drawing}</svg>
            <span><b>${title}</b><span class="quiet">${text}</span></span>
            <input type="radio" name="purpose" value=${key} checked=${key === purpose} onChange=${() => setPurpose(key)} />
          </label>`)}
      </div>
      <label class="choice">
        <input id="keep-pictures" type="checkbox" checked=${pictures} onChange=${() => setPictures(!pictures)} />
        <span>
          Keep a small picture of each photo
          <small class="quiet">You can then see what each label was taught. The model never keeps the photos themselves.</small>
        </span>
      </label>
      <button class="primary large">Start<${Icon} name="next" /></button>
      ${state.steps.some(({ labels }) => labels.length) && html`
        <button type="button" class="link" onClick=${showHistory}>See the history, to bring back a label</button>`}
    </form><//>`;
}

// The screen that answers for photos, a clip or the camera's view.
import { Counted, Inspected, Named, VERDICTS, inBrief } from "./answers.js";
import { Invitation, Sources } from "./bench.js";
import { Found } from "./boxes.js";
import { Video } from "./camera.js";
import { DropZone } from "./files.js";
import { Gates } from "./gates.js";
import { Heat } from "./heat.js";
import { Framed, Preview } from "./pictures.js";
import { html, useEffect } from "./preact.js";
import { canChange, purpose, state, update } from "./state.js";
import { CountTable } from "./tallies.js";
import { Name } from "./text.js";
import { catchUp, hold, tryCamera, tryPhotos } from "./trials.js";
import { plain } from "./wording.js";

const WORDS = {
  naming: { invitation: "Drop a photo to name", hint: "Its label shows here. If it is wrong, one press teaches the right one." },
  finding: { invitation: "Drop a picture to search", hint: "Each object gets a box, and the counts show here." },
  flaws: { invitation: "Drop pictures to inspect", hint: "The verdict shows here, and any flaw is marked on the picture." },
};

function Overlay({ answer }) {
  if (answer?.heat) return html`<${Heat} ...${answer} />`;
  return answer?.objects && html`<${Found} answer=${answer} /><${Gates} tool=${state.drawing} />`;
}

function Answer({ trial }) {
  const { photo, answer, version } = trial;
  if (answer.error) return html`<p id="answer" class="problem">${photo.path}: ${plain(answer)}</p>`;
  const Kind = answer.verdict ? Inspected : answer.objects ? Counted : Named;
  const holdFrame = (event) => event.target.closest("button, input") && hold(trial);
  return html`
    <div id="answer" class="stack" aria-busy=${version !== state.model.version}
      onPointerDown=${holdFrame} onfocusin=${holdFrame} onKeyDown=${holdFrame}>
      <${Kind} ...${trial} />
      ${answer.notices?.map((warning) => html`<small class="quiet">${plain(warning)}</small>`)}
    </div>`;
}

function Tally({ trials }) {
  const tones = trials.filter(({ answer }) => answer).map(({ answer }) => inBrief(answer).tone);
  const shown = Object.keys(VERDICTS).filter((tone) => tone !== "unreadable" || tones.includes(tone));
  return html`
    <ul id="tally" class="chips">
      ${shown.map((tone) => html`<li class=${tone}><b>${tones.filter((other) => other === tone).length}</b> ${tone}</li>`)}
    </ul>`;
}

const Strip = ({ trials }) => html`
  <div id="tried" class="strip">
    ${trials.map(({ photo, answer }, at) => {
      const { tone, words } = answer ? inBrief(answer) : { tone: "", words: "…" };
      return html`
        <button key=${photo.key} class=${tone} aria-pressed=${at === state.trial} title=${photo.path}
          onClick=${() => update({ trial: at })}>
          <${Preview} photo=${photo} /><small><${Name} text=${words} /></small>
        </button>`;
    })}
  </div>`;

const NothingTaught = () => html`
  <section id="try" class="card narrow centred">
    <${Invitation} title="There is nothing to try yet">The model has no labels.<//>
    ${canChange() && html`<button class="primary" onClick=${() => update({ tab: "teach" })}>Teach it first</button>`}
  </section>`;

function Bench() {
  const { trials, paused, camera, model, offline } = state;
  const trial = trials[state.trial];
  const isLive = Boolean(camera) && !paused;
  const words = WORDS[purpose()];
  useEffect(() => void (!offline && catchUp()), [model.version, offline, isLive]);
  const resume = () => {
    update({ paused: false });
    document.getElementById("camera").focus();
  };
  return html`
    <${DropZone} id="try" class="bench" aria-label="Try" take=${tryPhotos}>
      <div class="view">
        <div class=${camera || trial ? "stage dark" : "stage empty"}>
          ${camera && html`<${Video} key="video">${isLive && html`<${Overlay} answer=${trial?.answer} />`}<//>`}
          ${trial && !isLive && html`
            <${Framed} key=${trial.photo.key} photo=${trial.photo} alt="The photo being answered">
              <${Overlay} answer=${trial.answer} />
            <//>`}
          ${!camera && !trial && html`<${Invitation} title=${words.invitation}>Or a clip, or point the camera at something.<//>`}
          ${paused && html`<p id="paused" role="status">This frame is held. <button onClick=${resume}>Resume</button></p>`}
        </div>
        <${Sources} take=${tryPhotos} startCamera=${tryCamera} isNext=${!trial && !camera} />
        ${trials.length > 1 && html`<${Strip} trials=${trials} />`}
      </div>
      <div class="card panel">
        ${trials.length > 1 && purpose() === "flaws" && html`<${Tally} trials=${trials} />`}
        ${trial?.answer ? html`<${Answer} trial=${trial} />` : html`<h2>Try the model</h2><p class="quiet">${words.hint}</p>`}
      </div>
      ${trials.length > 1 && purpose() === "finding" && html`<${CountTable} trials=${trials} />`}
    <//>`;
}

export const Try = () => (state.labels.length ? html`<${Bench} />` : html`<${NothingTaught} />`);

// The panel that answers for photos or the webcam's view, and takes corrections.
import { batches, form, json, refresh } from "./api.js";
import { CameraButton, Video, hasCamera, snapshot, startCamera, stopCamera } from "./camera.js";
import { Choose, DropZone, photosAmong } from "./files.js";
import { Heat } from "./heat.js";
import { settle, teach } from "./lessons.js";
import { notify } from "./notices.js";
import { Preview, Thumbnail } from "./pictures.js";
import { html, useEffect } from "./preact.js";
import { review } from "./review.js";
import { canChange, inspects, state, update } from "./state.js";
import { plain } from "./wording.js";

const MOST_PHOTOS = 24; // More are a pile to review.

async function answered(photos) {
  const { version } = state.model;
  const [route, query] = inspects() ? ["inspect", {}] : ["predict", { top: 4, explain: true }];
  const answers = await json("POST", route, query, form(photos)).catch((error) => {
    if (error.code !== "nothing_readable") throw error;
    return error.fields.skipped;
  });
  return photos.map((photo, at) => ({ photo, version, answer: answers[at] }));
}

// Answers follow the model: any that an earlier version gave is asked for again.
async function catchUp() {
  const stale = () => state.trials.filter(({ version }) => version !== state.model.version).map(({ photo }) => photo);
  if (state.asking || !stale().length) return;
  update({ asking: true });
  try {
    while (state.labels.length && stale().length) {
      const fresh = await answered(batches(stale()).next().value);
      update({ trials: state.trials.map((trial) => fresh.find(({ photo }) => photo === trial.photo) ?? trial) });
    }
  } finally {
    update({ asking: false });
  }
}

async function requireLabels() {
  await refresh();
  if (!state.labels.length) throw new Error("There are no labels yet. Teach one first.");
}

async function take(items) {
  const [photos, leftOut] = await photosAmong(items);
  if (photos.length > MOST_PHOTOS && !inspects()) return review(items);
  if (leftOut.length) notify(photos.length ? "Left out:" : "There is no photo in that.", { details: leftOut });
  await requireLabels();
  if (!photos.length) return;
  stopCamera();
  update({ trials: photos.map((photo) => ({ photo })), trial: 0 });
  await catchUp();
  document.getElementById("answer")?.scrollIntoView({ block: "nearest" });
}

async function watch() {
  await requireLabels();
  await startCamera("try");
  update({ trials: [], trial: 0 });
  for (const { camera } = state; camera === state.camera; await new Promise((resolve) => setTimeout(resolve, 250))) {
    if (state.paused || document.hidden || state.offline || !state.labels.length) continue;
    const trials = await answered([await snapshot()]).catch((error) => {
      if (error.offline) return state.trials;
      stopCamera();
      throw error;
    });
    if (camera === state.camera && !state.paused) update({ trials });
  }
}

// The frame that was answered is held while someone corrects it.
const hold = () => hasCamera("try") && !state.paused && update({ paused: true });

async function correct(photo, typed, isKnown) {
  await refresh();
  if (isKnown && !state.labels.some(({ label }) => label === typed)) throw new Error(`${typed} is no longer a label.`);
  const label = await settle(typed);
  const taught = label && (await teach(new Map([[label, [photo]]]), { move: !inspects() }));
  if (taught) update({ paused: false });
  if (taught && hasCamera("try")) document.getElementById("try-camera").focus();
  return taught;
}

function Bars({ photo, answer, current }) {
  const compares = !answer.unknown && state.labels.length > 1; // Otherwise a probability says nothing.
  const teachAs = async (label) => {
    if (current && (await correct(photo, label, true)) && !hasCamera("try")) document.getElementById("answer").focus();
  };
  return html`
    <ol id="bars">
      ${answer.top.map(({ label, probability }) => html`
        <li key=${label}>
          <div class="bar" title=${label} style=${{ "--share": `${compares ? 100 * probability : 0}%` }}>
            <span class="name">${label}</span>${compares && `${Math.round(100 * probability)}%`}
          </div>
          ${canChange() && html`
            <button aria-label=${`Teach as ${label}`} aria-disabled=${!current} onClick=${() => teachAs(label)}>It's this</button>`}
        </li>`)}
    </ol>
    <${Nearest} ...${answer.top[0]} />`;
}

function Nearest({ label, examples = [] }) {
  const shown = examples.filter(({ thumbnail, name }) => thumbnail || name);
  return shown.length > 0 && html`
    <div id="nearest">
      <p class="quiet">The nearest photos taught as ${label}:</p>
      <div class="strip">
        ${shown.map(({ id, name, thumbnail }) =>
          thumbnail ? html`<${Thumbnail} key=${id} label=${label} id=${id} alt=${name} title=${name} />` : html`<small>${name.split(/[\\/]/).at(-1)}</small>`)}
      </div>
    </div>`;
}

function verdict(answer) {
  if (answer.error) return "Unreadable";
  if ("flawed" in answer) return answer.unknown ? "No known part" : `${answer.label}: ${answer.flawed ? "flawed" : "good"}`;
  return answer.unknown ? "Unknown" : answer.label;
}

function Answer({ photo, answer, version }) {
  if (answer.error) return html`<p id="answer" class="problem">${photo.path}: ${plain(answer)}</p>`;
  const current = version === state.model.version;
  const submit = async (event) => {
    event.preventDefault();
    const { target } = event;
    if (await correct(photo, target.elements.correction.value, false)) target.reset();
  };
  const good = async () => (await correct(photo, answer.label, true)) && !hasCamera("try") && document.getElementById("answer").focus();
  const style = answer.unknown ? "unknown" : answer.flawed ? "flawed" : "known";
  return html`
    <div id="answer" class=${style} tabindex="-1" aria-busy=${!current} onfocusin=${hold} onPointerDown=${hold}>
      <p id="verdict" aria-live="polite">${verdict(answer)}${answer.unknown && ": this is unlike everything that was taught."}</p>
      ${answer.top ? html`<${Bars} photo=${photo} answer=${answer} current=${current} />` : !answer.unknown && html`
        <div class="buttons">
          <span class="quiet">Score ${answer.score.toFixed(2)}. Above 1 is flawed.</span>
          ${canChange() && html`<button id="good" onClick=${good}>This one is good</button>`}
        </div>`}
      ${answer.notices.map((warning) => html`<p class="quiet">${plain(warning)}</p>`)}
      ${canChange() && html`
        <form id="correct" class="buttons" onSubmit=${submit}>
          <input id="correction" list="known" aria-label="The right label" autocomplete="off" required pattern=".*\\S.*" maxlength="1000"
            placeholder=${answer.top ? "Something else? Name it" : "A good one of another part? Name it"} />
          <button>Teach</button>
        </form>`}
    </div>`;
}

export function Try() {
  const { trials, paused } = state;
  const trial = state.labels.length ? trials[state.trial] : undefined;
  const live = hasCamera("try") && !paused;
  useEffect(() => void (!live && !state.offline && catchUp()), [state.model.version, state.offline, live]);
  const resume = () => {
    update({ paused: false });
    document.getElementById("try-camera").focus();
  };
  return html`
    <${DropZone} id="try" class="card" aria-labelledby="try-title" take=${take}>
      <h2 id="try-title">${inspects() ? "Inspect" : "Try it"}</h2>
      <div class="drop">
        <div class=${inspects() ? "frame large" : "frame"} hidden=${!live && !trial}>
          ${hasCamera("try") && html`<span hidden=${!live}><${Video} id="try-video" /></span>`}
          ${trial && !live && html`<${Preview} key=${trial.photo} id="preview" photo=${trial.photo} side=${1400} alt="The photo being answered" />`}
          ${trial?.answer?.heat && html`<${Heat} ...${trial.answer} />`}
        </div>
        ${!live && !trial && html`<p>Drop photos here to ${inspects() ? "look for flaws" : "see their labels"}.</p>`}
        ${paused && html`<p id="paused" role="status">Live answers are paused, and this frame is held. <button onClick=${resume}>Resume</button></p>`}
        <div class="buttons">
          <${Choose} id="choose-query" take=${take}>Choose a photo<//>
          <${CameraButton} id="try-camera" panel="try" start=${watch} />
        </div>
      </div>
      ${trial && trials.length > 1 && html`
        <div id="tried" class="strip">
          ${trials.map(({ photo, answer }, at) => html`
            <button key=${photo} aria-pressed=${at === state.trial} title=${photo.path} onClick=${() => update({ trial: at })}>
              <${Preview} photo=${photo} /><small class="name">${answer ? verdict(answer) : "…"}</small>
            </button>`)}
        </div>`}
      ${state.asking && html`<label id="looking" role="status">Looking…<progress></progress></label>`}
      ${trial?.answer && html`<${Answer} ...${trial} />`}
    <//>`;
}

// The page as a whole, drawn again from the state at every change.
import { json, refresh } from "./api.js";
import { Problems } from "./bricks.js";
import { stopCamera } from "./camera.js";
import { Question, Unlock } from "./dialogs.js";
import { History } from "./history.js";
import { Label } from "./label.js";
import { Notices, announce, ask, fail } from "./notices.js";
import { html, render, useMemo } from "./preact.js";
import { Review } from "./review.js";
import { canChange, drawWith, inspects, state, update } from "./state.js";
import { Plan, Teach, Unfinished } from "./teach.js";
import { Try } from "./try.js";
import { Wall } from "./wall.js";

async function keepPictures(thumbnails) {
  const question = "Stop keeping pictures? Those already kept leave the labels, but stay in the history until it drops them.";
  if (!thumbnails && state.labels.length && !(await ask(question, { stop: "Stop keeping them" }))) return update();
  const outcome = await json("PATCH", "model", { thumbnails }).finally(update.bind(null, {}));
  await announce(thumbnails ? "A small picture is kept of each photo taught from now on." : "Pictures are no longer kept.", outcome);
}

const KeepPictures = () => html`
  <label class="choice">
    <input id="keep-pictures" type="checkbox" checked=${state.model.thumbnails} onChange=${(event) => keepPictures(event.target.checked)} />
    Keep a small picture of each photo, to see what a label was taught
  </label>`;

function whatIsKept({ albums, thumbnails }) {
  if (albums && thumbnails) return "A small picture of each photo is kept, with its name and numbers about it.";
  return `Photos are not kept: only ${albums ? "their names, and " : ""}numbers about them.`;
}

const Empty = () => html`
  <div id="empty" class="card">
    <p><b>No labels yet.</b> ${canChange() && (inspects()
      ? "Type a part's name below, and give it eight or more pictures of good ones."
      : "Type a name below, and give it five or more photos.")}</p>
    ${canChange() && html`
      <label class="choice">
        <input id="find-flaws" type="checkbox" checked=${state.wantsInspection} onChange=${(event) => update({ wantsInspection: event.target.checked })} />
        This model is for finding flaws in parts
      </label>
      <${KeepPictures} />`}
  </div>`;

function Tabs() {
  const tabs = { teach: canChange() ? "Teach and try" : "Try", ...(!inspects() && { review: "Review a pile" }), history: "History" };
  const open = (tab) => {
    stopCamera();
    update({ tab });
  };
  return html`
    <nav class="buttons">
      ${Object.entries(tabs).map(([tab, name]) => html`<button aria-pressed=${tab === state.tab} onClick=${() => open(tab)}>${name}</button>`)}
    </nav>`;
}

function Bench() {
  const { labels, tab, progress, unfinished } = state;
  const known = useMemo(() => html`<datalist id="known">${labels.map(({ label }) => html`<option value=${label} />`)}</datalist>`, [labels]);
  return html`
    <${Problems} />
    ${unfinished && !progress && html`<${Unfinished} ...${unfinished} />`}
    <${Tabs} />
    ${progress && html`<label id="teaching" role="status">${progress.text}<progress value=${progress.share}></progress></label>`}
    ${tab === "teach" && html`
      ${!labels.length && !state.model.problems.length && html`<${Empty} />`}
      <div class="cards">${labels.length > 0 && html`<${Try} key="try" />`}${canChange() && html`<${Teach} key="teach" />`}</div>
      <${Wall} />
      ${labels.length > 0 && canChange() && html`<${KeepPictures} />`}`}
    ${tab === "review" && html`<${Review} />`}
    ${tab === "history" && html`<${History} />`}
    ${known}`;
}

function Page() {
  const { model, plan, question, locked } = state;
  const opened = state.labels.find(({ label }) => label === state.opened);
  return html`
    <header>
      <h1>Brickwork <span id="model-name">${model?.name}</span></h1>
      <p class="quiet">${model?.read_only && "This model is read-only. "}${model && whatIsKept(model)} <a href="docs">API</a></p>
    </header>
    <main class="stack" tabindex="-1">
      ${state.offline && html`<p id="offline" class="problem" role="alert">The server does not answer. This page goes on when it is back.</p>`}
      ${model && html`<${Bench} />`}
    </main>
    ${opened ? html`<${Label} key=${opened.label} ...${opened} />` : html`<${Notices} />`}
    ${plan && html`<${Plan} ...${plan} />`}
    ${question && html`<${Question} key=${question} ...${question} />`}
    ${locked && html`<${Unlock} ...${locked} />`}`;
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fail(event.reason);
});

// The folder can also change under the command line's hands.
async function watch() {
  try {
    if (!document.hidden || !state.model) await refresh();
  } finally {
    setTimeout(watch, state.offline ? 1000 : 3000);
  }
}

drawWith(() => render(html`<${Page} />`, document.body));
watch();

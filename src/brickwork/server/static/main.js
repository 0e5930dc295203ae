// The page as a whole, drawn again from the state at every change.
import { json } from "./api.js";
import { Boxing } from "./boxing.js";
import { Question } from "./dialogs.js";
import { Enlarged } from "./heaps.js";
import { History } from "./history.js";
import { Logo } from "./icons.js";
import { startKeeping } from "./keeping.js";
import { Label } from "./label.js";
import { resumeLessons } from "./lessons.js";
import { refresh } from "./model.js";
import { fail } from "./notices.js";
import { Passing } from "./passing.js";
import { Plan } from "./plan.js";
import "./pointer.js";
import { html, render, useLayoutEffect, useMemo } from "./preact.js";
import { Problems } from "./problems.js";
import { Review } from "./review.js";
import { Settings } from "./settings.js";
import { answerLabels, canChange, drawWith, purpose, state, update } from "./state.js";
import { Status } from "./status.js";
import { Teach } from "./teach.js";
import { Name } from "./text.js";
import { Try } from "./try.js";
import { Unlock } from "./unlock.js";
import { Wall } from "./wall.js";
import { Welcome, needsWelcome } from "./welcome.js";

// The screens that suit this model, each with its name.
function screens() {
  const canReview = purpose() === "finding" ? state.model.finds : purpose() !== "flaws"; // Or its first label would only name.
  const all = {
    teach: canChange() && { name: "Teach", Screen: purpose() === "finding" ? Boxing : Teach, hasWall: true },
    try: { name: "Try", Screen: Try, hasWall: true },
    count: state.model.finds && { name: "Count", Screen: Passing },
    review: canReview && { name: "Review", Screen: Review },
    history: { name: "History", Screen: History },
  };
  return new Map(Object.entries(all).filter(([, screen]) => screen));
}

const openTab = () => (screens().has(state.tab) ? state.tab : [...screens().keys()][0]);

const Tabs = () => html`
  <nav>
    ${[...screens()].map(([tab, { name }]) => html`
      <button key=${tab} aria-current=${tab === openTab() ? "page" : "false"} onClick=${() => update({ tab })}>${name}</button>`)}
  </nav>`;

function Workshop() {
  const { labels } = state;
  const tab = openTab();
  const { Screen, hasWall } = screens().get(tab);
  const known = useMemo(() => answerLabels().map((label) => html`<option value=${label} />`), [labels]);
  useLayoutEffect(() => void (tab !== "history" && document.querySelector("main").scrollTo(0, 0)), [tab]);
  return html`
    <${Screen} key=${tab} />
    ${hasWall && labels.length > 0 && html`<${Wall} key="wall" />`}
    ${hasWall && html`<${Settings} key="settings" />`}
    <datalist id="known">${known}</datalist>`;
}

// The last of these is on top.
function Dialogs({ opened }) {
  const { plan, enlarged, questions } = state;
  return html`
    ${opened && html`<${Label} key=${`label ${opened.label}`} ...${opened} />`}
    ${plan && html`<${Plan} key="plan" plan=${plan} />`}
    ${enlarged && html`<${Enlarged} key="enlarged" enlarged=${enlarged} />`}
    ${questions.length > 0 && html`<${Question} ...${questions[0]} />`}`;
}

function Page() {
  const { model, ready, locked } = state;
  const isOpen = ready && !locked;
  const isNew = isOpen && needsWelcome();
  const opened = isOpen ? state.labels.find(({ label }) => label === state.opened) : undefined;
  return html`
    <header>
      <h1><${Logo} /><span class="brand">Brickwork</span>${model && html`<${Name} text=${model.name} />`}</h1>
      ${isOpen && !isNew && html`<${Tabs} />`}
    </header>
    <main tabindex="-1">
      <div class="sheet">
        ${locked && html`<${Unlock} ...${locked} />`}
        ${isOpen && html`<${Problems} />`}
        ${isOpen && (isNew ? html`<${Welcome} />` : html`<${Workshop} />`)}
      </div>
    </main>
    ${opened || locked || (isNew && !state.notice && !state.offline) ? html`<footer></footer>` : html`<${Status} />`}
    ${isOpen && html`<${Dialogs} opened=${opened} />`}`;
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fail(event.reason);
});

// The folder can also change under the command line's hands.
async function watchModel() {
  try {
    if (!document.hidden || !state.ready) await refresh();
    if (!state.ready) await startKeeping().then(resumeLessons);
    // A model that is emptied again keeps the purpose that it had.
    if (state.labels.length && state.setup?.purpose !== purpose()) update({ setup: { purpose: purpose() } });
  } catch (error) {
    if (!error.offline) fail(error);
  }
  setTimeout(watchModel, state.offline ? 1000 : 3000);
}

// Any job can be the one that waits for the encoder.
async function watchDownload() {
  const isWaiting = Object.keys(state.progress).length > 0;
  const download = isWaiting ? await json("GET", "download").catch(() => null) : null;
  if (download || state.download) update({ download });
  setTimeout(watchDownload, 500);
}

drawWith(() => render(html`<${Page} />`, document.body));
watchModel();
watchDownload();

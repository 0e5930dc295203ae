// The bar under the page. It has a place of its own, so that what it says covers nothing and moves nothing.
import { discardStopped, finishStopped, stoppedLessons } from "./lessons.js";
import { ask } from "./notices.js";
import { html } from "./preact.js";
import { state, update } from "./state.js";
import { counted, listed } from "./text.js";
import { undoNotice } from "./undoing.js";

const megabytes = (bytes) => Math.round(bytes / 1e6);

function whatIsKept({ albums, thumbnails, read_only: readOnly }) {
  if (readOnly) return "This model is read-only.";
  if (albums && thumbnails) return "Photos that you teach from now on leave a small picture in the model.";
  return `Photos that you teach leave no picture in the model, only ${albums ? "their names and " : ""}numbers about them.`;
}

async function readNotes() {
  const lines = [...state.warnings, ...state.notes];
  await ask("Notes", {}, { lines, cancel: "Close" });
  const unread = (notes) => notes.filter((note) => !lines.includes(note));
  update({ notes: unread(state.notes), warnings: unread(state.warnings) });
}

function Progress({ text, share }) {
  const { download } = state;
  if (download) {
    text = `Downloading what the model sees with, this once: ${megabytes(download.done)} of ${megabytes(download.total)} MB`;
    share = download.done / download.total;
  }
  // A bar that has had a value cannot go back to having none, so the key makes a new one.
  return html`
    <label id="progress" class="says">${text}<progress key=${Boolean(share)} ...${share ? { value: share } : {}}></progress></label>`;
}

function Notice() {
  const { notice, model } = state;
  const notes = [...state.warnings, ...state.notes];
  return html`
    <p id="notice" class=${notice ? "says" : "says quiet"}>${notice?.text ?? (model && whatIsKept(model))}</p>
    ${notes.length > 0 && html`<button id="notes" class="warns" onClick=${readNotes}>${counted(notes.length, "note")}</button>`}
    ${notice?.steps.length > 0 && html`<button id="undo" onClick=${() => undoNotice(notice)}>${notice.isUndo ? "Redo" : "Undo"}</button>`}`;
}

function Unfinished({ lessons }) {
  const parts = lessons.flatMap((lesson) => lesson.parts);
  const names = parts.map(({ title, photos }) => `${title} (${counted(photos.length, "photo")})`);
  return html`
    <div id="unfinished" class="row warning">
      <p class="says">A lesson was cut short. Still to teach: ${listed(names)}.</p>
      <button class="primary" onClick=${finishStopped}>Finish</button>
      <button onClick=${discardStopped}>Discard</button>
    </div>`;
}

// With `oneRow` it keeps one height, for a dialog whose buttons would move if it grew.
export function Status({ oneRow }) {
  const [progress] = state.notice?.failed ? [] : Object.values(state.progress);
  const stopped = oneRow ? [] : stoppedLessons();
  const mood = progress || !state.notice ? "" : state.notice.failed ? "failed" : "told";
  return html`
    <footer id="status" role="status">
      ${state.offline && !oneRow && html`
        <p id="offline" class="row warning">The server does not answer. Your work here is kept until it is back.</p>`}
      ${stopped.length > 0 && html`<${Unfinished} lessons=${stopped} />`}
      <div key="latest" class="row latest ${mood}">${progress ? html`<${Progress} ...${progress} />` : html`<${Notice} />`}</div>
    </footer>`;
}

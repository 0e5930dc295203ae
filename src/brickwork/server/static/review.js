// Reviewing a pile of photos: the unsure ones, the unknown ones in groups, and the sure ones by label.
import { batches, form, json, refresh } from "./api.js";
import { stopCamera } from "./camera.js";
import { Choose, DropZone, photosAmong, save } from "./files.js";
import { settle, teach } from "./lessons.js";
import { notify } from "./notices.js";
import { Preview } from "./pictures.js";
import { html, useState } from "./preact.js";
import { canChange, counted, state, update } from "./state.js";
import { plain } from "./wording.js";

const PAGE = 24;

// A row is a photo with its answer, whether it is `ticked`, and the label that it was `taught` as.
async function sorted(photos, details) {
  const rows = [];
  try {
    for (const batch of batches(photos)) {
      const done = photos.indexOf(batch[0]);
      update({ progress: { text: `Sorting: ${done} of ${counted(photos.length, "photo")}`, share: done / photos.length } });
      const answers = await json("POST", "sort", {}, form(batch)).catch((error) => {
        if (error.code === "nothing_readable") return error.fields.skipped;
        if (error.code !== "upload_too_large") throw error;
        return batch.map(() => ({ error: "it could not be read." }));
      });
      for (const [at, answer] of answers.entries()) {
        details.push(...(answer.error ? [`${batch[at].path}: ${plain(answer)}`] : answer.notices.map(plain)));
        if (!answer.error) rows.push({ ...answer, photo: batch[at], ticked: answer.status !== "unsure" });
      }
    }
    const unknown = rows.filter(({ vector }) => vector);
    const groups = await json("POST", "groups", {}, { vectors: unknown.map(({ vector }) => vector) });
    unknown.forEach((row, at) => Object.assign(row, { group: groups[at], vector: null }));
    return rows.sort((one, other) => (one.probability ?? 0) - (other.probability ?? 0));
  } finally {
    update({ progress: null });
  }
}

export async function review(items) {
  const [photos, details] = await photosAmong(items);
  stopCamera();
  update({ tab: "review" });
  await refresh();
  const rows = await sorted(photos, details);
  update({ pile: { rows } });
  notify(`Sorted ${counted(rows.length, "photo")}.`, { details });
}

const isLabel = (name) => state.labels.some(({ label }) => label === name);

// With no `name`, each is taught as the label that it was given.
async function confirm(rows, name) {
  await refresh();
  const label = name && (await settle(name));
  if (name && !label) return;
  const gone = !label && rows.find((row) => !isLabel(row.label));
  if (gone) throw new Error(`${gone.label} is no longer a label. Press Sort again.`);
  const lessons = new Map([...Map.groupBy(rows, (row) => label || row.label)].map(([to, its]) => [to, its.map(({ photo }) => photo)]));
  const before = state.steps.at(-1)?.step ?? 0;
  if (!(await teach(lessons, { move: true }))) return;
  for (const row of rows) Object.assign(row, { taught: label || row.label, before });
  update();
  document.getElementById("pile").focus();
}

// An undo puts its photos back on the pile.
function isTaught({ taught, before }) {
  const undos = state.steps.filter(({ step, to }) => step > before && to !== null);
  return taught && !(undos.at(-1)?.to <= before);
}

function download() {
  const cell = (value) => `"${String(value ?? "").replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const line = (row) => (isTaught(row) ? ["sure", row.taught, null, null, null] : [row.status, row.label, row.group, row.probability, row.remoteness]);
  const lines = state.pile.rows.map((row) => [row.photo.path, ...line(row)].map(cell).join(","));
  save(new Blob([["\ufeffsource,status,label,group,probability,remoteness", ...lines, ""].join("\r\n")], { type: "text/csv" }), "review.csv");
}

function Heap({ title, rows }) {
  const [most, setMost] = useState(PAGE);
  const ticked = rows.filter((row) => row.ticked);
  const tick = (some, on) => update(void some.forEach((row) => (row.ticked = on)));
  const name = (event) => {
    event.preventDefault();
    return confirm(ticked, event.target.elements.name.value);
  };
  const isGroup = !rows[0].label;
  return html`
    <section class="card heap" aria-label=${title}>
      <h3>${title} <span class="quiet">${counted(rows.length, "photo")}</span></h3>
      <ul class="photos">
        ${rows.slice(0, most).map((row) => html`
          <li key=${row}>
            <label title=${row.photo.path}>
              ${canChange() && html`<input type="checkbox" aria-label=${row.photo.path} checked=${row.ticked} onChange=${() => tick([row], !row.ticked)} />`}
              <${Preview} photo=${row.photo} />
              ${row.status === "unsure" && html`<small>${row.label}?</small>`}
            </label>
          </li>`)}
      </ul>
      <form class="buttons" onSubmit=${name}>
        ${rows.length > most && html`<button type="button" onClick=${() => setMost(most + 4 * PAGE)}>Show more (${rows.length - most} left)</button>`}
        ${canChange() && html`
          <button type="button" onClick=${() => tick(rows, !ticked.length)}>${ticked.length ? "Untick all" : "Tick all"}</button>
          ${!isGroup && html`<button type="button" class="primary" disabled=${!ticked.length} onClick=${() => confirm(ticked)}>Confirm ${ticked.length}</button>`}
          <input name="name" list="known" autocomplete="off" required pattern=".*\\S.*" maxlength="1000" aria-label=${`A label for ${title}`}
            placeholder=${isGroup ? "Name this group" : "Or another label"} />
          <button class=${isGroup ? "primary" : ""} disabled=${!ticked.length}>Teach ${ticked.length}</button>`}
      </form>
    </section>`;
}

function Pile({ rows }) {
  const open = rows.filter((row) => !isTaught(row));
  const having = (status) => open.filter((row) => row.status === status);
  const [unsure, unknown, sure] = ["unsure", "unknown", "sure"].map(having);
  const groups = [...Map.groupBy(unknown, ({ group }) => group)].sort(([one], [other]) => one - other);
  const byLabel = [...Map.groupBy(sure, ({ label }) => label)].sort(([one], [other]) => one.localeCompare(other));
  const tickedSure = sure.filter(({ ticked }) => ticked);
  return html`
    <div id="pile" class="buttons" tabindex="-1">
      <p>${unsure.length} unsure, ${unknown.length} unknown and ${sure.length} sure. ${rows.length - open.length} taught.</p>
      ${canChange() && tickedSure.length > 0 && html`<button class="primary" onClick=${() => confirm(tickedSure)}>Confirm all ${tickedSure.length} sure</button>`}
      ${open.length > 0 && html`<button onClick=${() => review(open.map(({ photo }) => photo))}>Sort again</button>`}
      <button onClick=${download}>Download the table</button>
    </div>
    ${unsure.length > 0 && html`<${Heap} key="unsure" title="Unsure" rows=${unsure} />`}
    ${groups.map(([number, its]) => html`<${Heap} key=${`group ${number}`} title=${`Unknown, group ${number}`} rows=${its} />`)}
    ${byLabel.map(([label, its]) => html`<${Heap} key=${`sure ${label}`} title=${`Sure: ${label}`} rows=${its} />`)}`;
}

export const Review = () => html`
  <${DropZone} id="review" class="stack" aria-label="Review" take=${review}>
    <div class="drop">
      <p>Drop a pile of photos here. They are sorted by label, and the unknown ones are grouped for you to name.</p>
      <div class="buttons">
        <${Choose} take=${review}>Choose a pile<//>
        <${Choose} folder take=${review}>Choose a pile's folder<//>
      </div>
    </div>
    ${state.pile && html`<${Pile} ...${state.pile} />`}
  <//>`;

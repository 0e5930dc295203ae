// Reviewing a pile of photos: the unsure ones, the unknown ones in groups, and the sure ones by label.
import { Invitation } from "./bench.js";
import { Choose, DropZone } from "./files.js";
import { Heap, Suggested, confirm, tickedIn } from "./heaps.js";
import { Icon } from "./icons.js";
import { photosAmong } from "./intake.js";
import { ask } from "./notices.js";
import { addToPile, holdersOf, rowsByStatus, sortAgain, sortPile } from "./pile.js";
import { html, useEffect } from "./preact.js";
import { canChange, state, update } from "./state.js";
import { downloadTable } from "./table.js";
import { inOrder, listed } from "./text.js";

const SECONDS_BETWEEN_FRAMES = 1;
const ALWAYS_COUNTED = ["unsure", "unknown", "sure", "taught"];
const ALSO_COUNTED = { teaching: "being taught", unsorted: "to sort", unreadable: "unreadable" };

const take = async (items) => addToPile(await photosAmong(items, SECONDS_BETWEEN_FRAMES));
const guessOf = ({ answer }) => `${answer.label}?`;
const leastSureFirst = (rows) => rows.toSorted((one, other) => one.answer.probability - other.answer.probability);

async function clear() {
  const lines = ["What was taught stays in the model. The ticks, the groups and the table go."];
  if (await ask("Clear the pile?", { clear: "Clear" }, { lines, danger: "clear" })) update({ pile: [], typed: {}, shownOfHeap: {} });
}

function heapsOf(having) {
  const byGroup = [...Map.groupBy(having("unknown"), ({ group }) => group)].sort(([one], [other]) => one - other);
  const byLabel = [...Map.groupBy(having("sure"), ({ answer }) => answer.label)].sort(([one], [other]) => inOrder(one, other));
  const heaps = [
    { key: "unsure", tone: "unsure", title: "Unsure", rows: leastSureFirst(having("unsure")), captionOf: guessOf },
    ...byGroup.map(([group, rows]) => ({ key: `group ${group}`, tone: "unknown", title: `Unknown, group ${group}`, rows, group })),
    ...byLabel.map(([label, rows]) => ({ key: `sure ${label}`, tone: "sure", title: `Sure: ${label}`, rows: leastSureFirst(rows) })),
    { key: "taught", tone: "taught", title: "Taught", rows: having("taught"), captionOf: (row) => listed(holdersOf(row)) },
  ];
  return heaps.filter(({ rows }) => rows.length);
}

const Unreadable = ({ rows }) => html`
  <section id="unreadable" class="card heap unreadable" aria-label="Unreadable">
    <h3>Unreadable</h3>
    <ul class="lines">${rows.map(({ photo, why }) => html`<li key=${photo.key}>${photo.path}: ${why}</li>`)}</ul>
  </section>`;

function Pile() {
  const byStatus = rowsByStatus();
  const having = (status) => byStatus.get(status) ?? [];
  const heaps = heapsOf(having);
  const groups = heaps.filter(({ group }) => group);
  const sure = heaps.filter(({ tone }) => tone === "sure").flatMap(tickedIn);
  const open = ["unsure", "unknown", "sure", "unsorted"].flatMap(having);
  const suggested = canChange() ? ["unknown", "unsure"].flatMap(having).filter(({ isSuggested }) => isSuggested) : [];
  const isSorting = Boolean(state.progress.sorting); // Heaps then grow and move, so none of them can be pressed.
  const counts = [...ALWAYS_COUNTED, ...Object.keys(ALSO_COUNTED).filter((status) => byStatus.has(status))];
  return html`
    <div id="pile" class="card" tabindex="-1">
      <ul class="chips">
        ${counts.map((status) => html`
          <li key=${status} class=${status}><b>${having(status).length}</b> ${ALSO_COUNTED[status] ?? status}</li>`)}
      </ul>
      <div class="buttons">
        ${canChange() && html`
          <button class="primary" disabled=${isSorting || !sure.length} onClick=${() => confirm(sure)}>Confirm ${sure.length} sure</button>`}
        <${Choose} take=${take}>Add photos<//>
        <button disabled=${isSorting || !open.length} onClick=${() => sortAgain(open)}>Sort again</button>
        <button disabled=${isSorting} onClick=${downloadTable}>Download the table</button>
        <button onClick=${clear}>Clear…</button>
      </div>
    </div>
    <div id="heaps" inert=${isSorting} aria-busy=${isSorting}>
      ${suggested.length > 0 && html`<${Suggested} rows=${suggested} />`}
      ${heaps.map((heap) => html`<${Heap} key=${heap.key} heap=${heap} groups=${groups} />`)}
      ${byStatus.has("unreadable") && html`<${Unreadable} rows=${having("unreadable")} />`}
    </div>`;
}

const NoPile = () => html`
  <div class="view">
    <div class="stage empty">
      <${Invitation} icon="pile" title="Drop a pile of photos">
        They are sorted by label, and the unknown ones are grouped for you to name.
      <//>
    </div>
    <div class="buttons sources">
      <${Choose} class="primary" take=${take}><${Icon} name="photo" />Photos<//>
      <${Choose} folder take=${take}><${Icon} name="folder" />Folder<//>
    </div>
  </div>`;

export function Review() {
  const { model, offline, pile } = state;
  useEffect(() => void (!offline && sortPile()), [model.version, offline]);
  return html`
    <${DropZone} id="review" class="stack" aria-label="Review" take=${take}>
      <${pile.length ? Pile : NoPile} />
    <//>`;
}

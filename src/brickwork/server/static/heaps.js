// One heap of the pile, which is { key, title, rows, group }. Its buttons act only on the photos that are shown.
import { Dialog, NameInput } from "./dialogs.js";
import { Icon } from "./icons.js";
import { settle } from "./labelling.js";
import { keysInLessons, teach } from "./lessons.js";
import { refreshIfThere } from "./model.js";
import { Framed, Preview } from "./pictures.js";
import { holdersOf, reviseRows, splitGroup } from "./pile.js";
import { html } from "./preact.js";
import { canChange, isLabel, state, typeFor, update } from "./state.js";
import { Name, counted, fileName } from "./text.js";

const FIRST_SHOWN = 24;
const MORE_SHOWN = 96;

const shownIn = ({ key, rows }) => rows.slice(0, state.shownOfHeap[key] ?? FIRST_SHOWN);
const tick = (rows, ticked) => reviseRows(rows, () => ({ ticked }));

export const tickedIn = (heap) => shownIn(heap).filter(({ ticked }) => ticked);

// With no `label`, each row is taught as the label that it was given.
export async function confirm(rows, label) {
  await refreshIfThere();
  const teaching = keysInLessons();
  const open = rows.filter((row) => !teaching.has(row.photo.key) && !holdersOf(row).length);
  if (!open.length) return;
  const gone = !label && open.find(({ answer }) => !isLabel(answer.label));
  if (gone) throw new Error(`${gone.answer.label} is no longer a label, so nothing was taught. Its photos are sorted again.`);
  const byLabel = Map.groupBy(open, ({ answer }) => label ?? answer.label);
  const parts = [...byLabel].map(([name, its]) => ({ label: name, photos: its.map(({ photo }) => photo) }));
  const taught = teach(parts, { move: true, giveBack: () => {} });
  document.getElementById("pile")?.focus({ preventScroll: true });
  await taught;
}

function Tile({ row, caption, canTick, enlarge }) {
  const name = fileName(row.photo.path);
  return html`
    <li title=${row.photo.path}>
      <label>
        ${canTick && html`<input type="checkbox" aria-label=${name} checked=${row.ticked} onChange=${() => tick([row], !row.ticked)} />`}
        <${Preview} photo=${row.photo} />
        ${caption && html`<small><${Name} text=${caption} /></small>`}
      </label>
      <button type="button" class="corner" aria-label=${`Enlarge ${name}`} onClick=${enlarge}><${Icon} name="enlarge" /></button>
    </li>`;
}

function Regroup({ heap, groups }) {
  const others = groups.filter((other) => other !== heap);
  const join = ({ target }) => {
    const group = Number(target.value);
    target.value = "";
    reviseRows(heap.rows, () => ({ group }));
    const { key } = others.find((other) => other.group === group);
    typeFor(key, state.typed[key] ?? state.typed[heap.key]);
    typeFor(heap.key, "");
  };
  const isByTicks = heap.rows.some(({ ticked }) => ticked) && heap.rows.some(({ ticked }) => !ticked);
  return html`
    <button type="button" class="link" disabled=${heap.rows.length < 2} onClick=${() => splitGroup(heap.rows)}>
      ${isByTicks ? "Split by ticks" : "Split in two"}
    </button>
    ${others.length > 0 && html`
      <select aria-label=${`Join ${heap.title} with another`} onChange=${join}>
        <option value="">Join with…</option>
        ${others.map(({ group }) => html`<option key=${group} value=${group}>Group ${group}</option>`)}
      </select>`}`;
}

function Naming({ heap }) {
  const ticked = tickedIn(heap);
  const typed = state.typed[heap.key] ?? "";
  const submit = async (event) => {
    event.preventDefault();
    const label = await settle(typed);
    if (!label) return;
    typeFor(heap.key, ""); // The photos that are left were not given this name.
    await confirm(ticked, label);
  };
  return html`
    <form class="buttons" onSubmit=${submit}>
      ${!heap.group && html`
        <button type="button" class="primary" disabled=${!ticked.length} onClick=${() => confirm(ticked)}>Confirm ${ticked.length}</button>`}
      <${NameInput} required aria-label=${`A label for ${heap.title}`} placeholder=${heap.group ? "Name this group" : "Or another label"}
        value=${typed} onInput=${(event) => typeFor(heap.key, event.target.value)} />
      <button class=${heap.group ? "primary" : ""} disabled=${!ticked.length}>Teach ${ticked.length}</button>
    </form>`;
}

export function Heap({ heap, groups }) {
  const { key, title, rows, tone, captionOf } = heap;
  const shown = shownIn(heap);
  const hidden = rows.length - shown.length;
  const canTick = canChange() && tone !== "taught";
  const anyTicked = tickedIn(heap).length > 0;
  const more = () => update({ shownOfHeap: { ...state.shownOfHeap, [key]: shown.length + MORE_SHOWN } });
  const enlarge = (row) => update({ enlarged: { keys: shown.map(({ photo }) => photo.key), at: shown.indexOf(row), canTick } });
  return html`
    <section class="card heap ${tone}" aria-label=${title} style=${{ "--count": String(shown.length) }}>
      <div class="heading">
        <h3>${title} <span class="quiet">${hidden ? `${shown.length} of ` : ""}${counted(rows.length, "photo")}</span></h3>
        ${canTick && html`
          <button type="button" class="link" onClick=${() => tick(shown, !anyTicked)}>${anyTicked ? "Untick all" : "Tick all"}</button>`}
        ${heap.group && html`<${Regroup} heap=${heap} groups=${groups} />`}
      </div>
      <ul class="photos">
        ${shown.map((row) => html`
          <${Tile} key=${row.photo.key} row=${row} caption=${captionOf?.(row)} canTick=${canTick} enlarge=${() => enlarge(row)} />`)}
      </ul>
      ${hidden > 0 && html`<button onClick=${more}>Show more (${hidden.toLocaleString("en")} left)</button>`}
      ${canTick && html`<${Naming} heap=${heap} />`}
    </section>`;
}

function Suggestion({ row }) {
  const { key, path } = row.photo;
  const submit = async (event) => {
    event.preventDefault();
    const label = await settle(state.typed[key]);
    if (label) await confirm([row], label);
    if (label) typeFor(key, "");
  };
  return html`
    <li title=${path}>
      <form class="stack" onSubmit=${submit}>
        <${Preview} photo=${row.photo} />
        <${NameInput} required enterkeyhint="done" aria-label=${`What ${fileName(path)} shows`} placeholder=${row.answer.label ? `${row.answer.label}?` : "Name it"}
          value=${state.typed[key] ?? ""} onInput=${(event) => typeFor(key, event.target.value)} />
        <button disabled=${!state.typed[key]}>Teach it</button>
      </form>
    </li>`;
}

export const Suggested = ({ rows }) => html`
  <section id="suggested" class="card" aria-label="Most worth labelling">
    <h3>Start with these <span class="quiet">Each stands for several others. Name them, and then sort again.</span></h3>
    <ul class="photos">${rows.map((row) => html`<${Suggestion} key=${row.photo.key} row=${row} />`)}</ul>
  </section>`;

export function Enlarged({ enlarged }) {
  const { keys, at, canTick } = enlarged;
  const row = state.pile.find(({ photo }) => photo.key === keys[at]);
  const close = () => update({ enlarged: null });
  const go = (by) => update({ enlarged: { ...enlarged, at: (at + by + keys.length) % keys.length } });
  const keyDown = ({ key }) => (key === "ArrowLeft" && go(-1)) || (key === "ArrowRight" && go(1));
  return row && html`
    <${Dialog} id="enlarged" name=${row.photo.path} close=${close}>
      <div class="stack" onKeyDown=${keyDown}>
        <div class="heading">
          <h2><${Name} text=${fileName(row.photo.path)} /></h2>
          <button class="round" aria-label="Close" onClick=${close}><${Icon} name="close" /></button>
        </div>
        <div class="stage dark"><${Framed} key=${row.photo.key} photo=${row.photo} alt=${row.photo.path} /></div>
        <div class="buttons">
          <button data-repeats onClick=${() => go(-1)}>Previous</button>
          <button data-repeats onClick=${() => go(1)}>Next</button>
          <p class="quiet">${at + 1} of ${keys.length}</p>
          ${canTick && html`
            <label class="choice"><input type="checkbox" checked=${row.ticked} onChange=${() => tick([row], !row.ticked)} />Ticked</label>`}
        </div>
      </div>
    <//>`;
}

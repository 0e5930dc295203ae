// One label, opened: its photos, and what can be done to them and to it.
import { json, request } from "./api.js";
import { Dialog, NameInput } from "./dialogs.js";
import { Choose, save } from "./files.js";
import { Icon } from "./icons.js";
import { settle } from "./labelling.js";
import { announce, ask, fail } from "./notices.js";
import { dropSummary, examples, moveSummary } from "./outcomes.js";
import { Thumbnail } from "./pictures.js";
import { html, useEffect, useState } from "./preact.js";
import { openSheet, photoCalled } from "./sheets.js";
import { canChange, latestStep, purpose, state, update } from "./state.js";
import { Status } from "./status.js";
import { Name, fileName, folded } from "./text.js";

const PAGE = 120;
const close = () => update({ opened: null });

async function rename(label, to) {
  if (to === label) return;
  const twin = state.labels.find((other) => other.label !== label && other.label !== to && folded(other.label) === folded(to));
  if (twin && !(await ask(`There is already a label ${twin.label}.`, { rename: `Rename to ${to} anyway` }))) return;
  const outcome = await json("PATCH", "labels", { label, to });
  close();
  await announce(`Renamed ${label} to ${outcome.label}.`, outcome);
}

async function remove(label) {
  if (!(await ask(`Remove ${label}?`, { remove: "Remove" }, { lines: ["Undo or History can bring it back."] }))) return;
  const outcome = await json("DELETE", "labels", { label });
  close();
  await announce(`Removed ${label}.`, outcome);
}

function confirmErasing(what) {
  const lines = [
    "This cannot be undone. The photos leave the history too.",
    "The same photos can never be taught to this model again, under any label.",
  ];
  return ask(`Erase ${what} for good?`, { erase: "Erase for good" }, { lines, danger: "erase" });
}

async function erase(label) {
  if (!(await confirmErasing(label))) return;
  const outcome = await json("DELETE", "labels", { label, erase: true });
  close();
  await announce(`Erased ${label} for good.`, outcome, { steps: [] });
}

function teachMore(name) {
  update({ opened: null, name, tab: "teach" });
  document.getElementById("choose-photos").focus();
}

function Chosen({ label, photos, done }) {
  const [typed, setTyped] = useState(null);
  const rivals = new Set(photos.map(({ looks_like: rival }) => rival));
  const to = typed ?? (rivals.size === 1 ? [...rivals][0] : null) ?? ""; // A suggestion never replaces what was typed.
  const ids = photos.map(({ id }) => ["id", id]);
  const these = examples(photos.length);
  const forget = async () => {
    const outcome = await json("DELETE", "examples", [...ids, ["label", label]]);
    done();
    await announce(dropSummary("Forgot", outcome), outcome);
  };
  const eraseThese = async () => {
    if (!(await confirmErasing(these))) return;
    const outcome = await json("DELETE", "examples", [...ids, ["erase", true]]);
    done();
    await announce(dropSummary("Erased", outcome), outcome, { steps: [] });
  };
  const move = async (event) => {
    event.preventDefault();
    const destination = await settle(to);
    if (destination === label) throw new Error(`That is already in ${label}. Name another label.`);
    if (!destination) return;
    const outcome = await json("PATCH", "examples", [...ids, ["to", destination]]);
    done();
    setTyped(null);
    await announce(moveSummary(destination, outcome), outcome);
  };
  const isIdle = !photos.length;
  return html`
    <form id="chosen" class="buttons" onSubmit=${move}>
      <small class="caption quiet">${isIdle ? "Tick any that do not belong" : `${these} ticked`}</small>
      ${purpose() !== "flaws" && html`
        <${NameInput} required aria-label="The label to move to" placeholder="Move to…"
          value=${to} onInput=${(event) => setTyped(event.target.value)} />
        <button disabled=${isIdle}>Move</button>`}
      <button type="button" disabled=${isIdle} onClick=${forget}>Forget</button>
      <button type="button" class="risky" disabled=${isIdle} onClick=${eraseThese}>Erase…</button>
    </form>`;
}

const withoutBox = (name) => (name ?? "").replace(/#\d+,\d+,\d+,\d+$/, "");
const wordsIn = (name) => name?.match(/^words: (.*)/)?.[1];
const captionOf = (name) => (wordsIn(name) ? "Words" : fileName(withoutBox(name)));

// The model keeps no whole picture, so after a reload its file must be chosen again.
function Reopen({ name }) {
  const photo = photoCalled(name);
  const shown = { class: "corner", "aria-label": `Correct the boxes of ${fileName(name)}`, title: photo ? "Correct its picture" : `Choose ${name}, to correct it` };
  const icon = html`<${Icon} name="box" />`;
  if (photo) return html`<button type="button" ...${shown} onClick=${() => openSheet(photo)}>${icon}</button>`;
  return html`<${Choose} ...${shown} take=${([item]) => openSheet(item)}>${icon}<//>`;
}

const Example = ({ label, example: { id, name, box, thumbnail, doubt, looks_like: rival }, isTicked, toggle }) => html`
  <li class="${doubt > 1 ? "doubtful" : ""} ${box ? "crop" : ""}">
    <label title=${name}>
      ${canChange() && html`<input type="checkbox" checked=${isTicked} onChange=${toggle} />`}
      ${thumbnail ? html`<${Thumbnail} label=${label} id=${id} />` : html`<span class="picture">${wordsIn(name) ?? "No picture kept"}</span>`}
      <small class="quiet"><${Name} text=${name ? captionOf(name) : "Name not kept"} /></small>
      ${doubt > 1 && html`<small><b>${rival ? `Looks like ${rival}` : "Unlike the rest"}</b></small>`}
    </label>
    ${box && canChange() && state.model.finds && html`<${Reopen} name=${withoutBox(name)} />`}
  </li>`;

function Photos({ label }) {
  const [photos, setPhotos] = useState();
  const [ticked, setTicked] = useState([]);
  const [most, setMost] = useState(PAGE);
  useEffect(() => {
    let isWanted = true;
    const failed = (error) => error.code === "no_such_label" || error.offline || fail(error);
    if (!state.offline) json("GET", "examples", { label }).then((found) => isWanted && setPhotos(found), failed);
    return () => (isWanted = false);
  }, [label, state.model.version, latestStep(), state.offline]);
  const shown = photos?.slice(0, most) ?? [];
  const toggle = (id) => setTicked((ids) => (ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id]));
  const done = () => {
    setTicked([]);
    document.getElementById("photos")?.focus();
  };
  return html`
    <div class="scrolls" id="photos" tabindex="0" aria-label="Its photos, the doubtful ones first">
      ${!photos && html`<progress aria-label="Loading its photos"></progress>`}
      <ul class="photos">
        ${shown.map((example) => html`
          <${Example} key=${example.id} label=${label} example=${example}
            isTicked=${ticked.includes(example.id)} toggle=${() => toggle(example.id)} />`)}
      </ul>
      ${photos?.length > most && html`
        <button onClick=${() => setMost(most + PAGE)}>Show more (${(photos.length - most).toLocaleString("en")} left)</button>`}
    </div>
    ${canChange() && html`<${Chosen} label=${label} photos=${shown.filter(({ id }) => ticked.includes(id))} done=${done} />`}`;
}

export function Label({ label, examples: count, file, role }) {
  const submit = (event) => {
    event.preventDefault();
    return rename(label, event.target.elements["new-name"].value.trim());
  };
  const download = async () => save(await (await request("GET", "bricks", { label })).blob(), file);
  useEffect(() => close, []); // If the label goes and comes back, it must not open by itself.
  return html`
    <${Dialog} id="opened" name=${label} close=${close}>
      <div class="heading">
        <h2><${Name} text=${label} /></h2>
        <span class="quiet">${examples(count)}</span>
        <button class="round" aria-label="Close" onClick=${close}><${Icon} name="close" /></button>
      </div>
      <${Photos} label=${label} />
      <div class="whole-label">
        <small class="caption quiet">The whole label</small>
        ${canChange() && html`
          <form id="rename" class="buttons" onSubmit=${submit}>
            <${NameInput} id="new-name" list=${undefined} required aria-label="New name" defaultValue=${label} />
            <button>Rename</button>
          </form>`}
        <div class="buttons">
          ${canChange() && !role && html`<button onClick=${() => teachMore(label)}>Teach more</button>`}
          <button onClick=${download}>Download</button>
          ${canChange() && html`
            <button onClick=${() => remove(label)}>Remove…</button>
            <button class="risky" onClick=${() => erase(label)}>Erase all…</button>`}
        </div>
      </div>
      <${Status} oneRow />
    <//>`;
}

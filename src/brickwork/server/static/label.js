// One label, opened: its photos, and what can be done to them and to its brick.
import { json, request } from "./api.js";
import { Dialog } from "./dialogs.js";
import { save } from "./files.js";
import { settle } from "./lessons.js";
import { Notices, announce, ask, fail } from "./notices.js";
import { Thumbnail } from "./pictures.js";
import { html, useEffect, useState } from "./preact.js";
import { canChange, counted, folded, inspects, state, update } from "./state.js";
import { setName } from "./teach.js";

const PAGE = 120;
const close = () => update({ opened: null });

async function rename(label, to) {
  const twin = state.labels.find((other) => other.label !== label && other.label !== to && folded(other.label) === folded(to));
  if (twin && !(await ask(`There is already a label ${twin.label}.`, { rename: `Rename to ${to} anyway` }))) return;
  const outcome = await json("PATCH", "labels", { label, to });
  close();
  await announce(`Renamed ${label} to ${outcome.label}.`, outcome);
}

async function remove(label) {
  const question = `Remove ${label}? Undo can bring back a label that was removed, but not one that was erased.`;
  const choice = await ask(question, { remove: "Remove", erase: "Erase for good" });
  if (!choice) return;
  const outcome = await json("DELETE", "labels", { label, erase: choice === "erase" });
  close();
  await announce(`${choice === "erase" ? "Erased" : "Removed"} ${label}.`, choice === "erase" ? { ...outcome, step: null } : outcome);
}

function teachMore(label) {
  close();
  setName(label);
  document.getElementById("choose-photos").focus();
}

function Chosen({ label, photos, done }) {
  const ids = photos.map(({ id }) => ["id", id]);
  const these = counted(photos.length, "photo");
  const finish = async (text, outcome) => {
    done();
    await announce(text, outcome);
  };
  const forget = async () => finish(`${label} forgot ${these}.`, await json("DELETE", "examples", [...ids, ["label", label]]));
  const erase = async () => {
    if (!(await ask(`Erase ${these} from the model and its history? This cannot be undone.`, { erase: "Erase for good" }))) return;
    await finish(`Erased ${these}.`, { ...(await json("DELETE", "examples", [...ids, ["erase", true]])), step: null });
  };
  const move = async (event) => {
    event.preventDefault();
    const to = await settle(event.target.elements.to.value);
    if (to) await finish(`Moved ${these} to ${to}.`, await json("PATCH", "examples", [...ids, ["to", to]]));
  };
  return html`
    <form id="chosen" class="buttons" onSubmit=${move}>
      <input key=${photos[0].id} name="to" list="known" aria-label="The label to move to" placeholder="Another label" autocomplete="off"
        required defaultValue=${photos[0].looks_like ?? ""} />
      <button>Move ${these}</button>
      <button type="button" onClick=${forget}>Forget</button>
      <button type="button" onClick=${erase}>Erase…</button>
    </form>`;
}

function Photos({ label }) {
  const [photos, setPhotos] = useState();
  const [chosen, setChosen] = useState([]);
  const [most, setMost] = useState(PAGE);
  useEffect(() => {
    let wanted = true;
    json("GET", "examples", { label }).then((found) => wanted && setPhotos(found), (error) => error.code === "no_such_label" || fail(error));
    return () => (wanted = false);
  }, [label, state.model.version, state.steps.at(-1)?.step]);
  if (!photos) return html`<progress aria-label="Loading its photos"></progress>`;
  const toggle = (id) => setChosen(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);
  const picked = photos.filter(({ id }) => chosen.includes(id));
  const done = () => {
    setChosen([]);
    document.getElementById("photos").focus();
  };
  const choosable = canChange() && !inspects();
  return html`
    ${choosable && html`<p class="quiet">The doubtful ones are first. Tick any to move, forget or erase.</p>`}
    <div class="scrolls" id="photos" tabindex="0">
      <ul class="photos">
        ${photos.slice(0, most).map(({ id, name, thumbnail, doubt, looks_like: rival }) => html`
          <li key=${id} class=${doubt > 1 ? "doubtful" : ""}>
            <label title=${name}>
              ${choosable && html`<input type="checkbox" checked=${chosen.includes(id)} onChange=${() => toggle(id)} />`}
              ${thumbnail ? html`<${Thumbnail} label=${label} id=${id} />` : html`<span class="picture">No picture kept</span>`}
              <small class="name">${name?.split(/[\\/]/).at(-1) ?? "Name not kept"}</small>
              ${doubt > 1 && html`<small><b>${rival ? `Looks like ${rival}` : "Unlike the rest"}</b></small>`}
            </label>
          </li>`)}
      </ul>
      ${photos.length > most && html`<button onClick=${() => setMost(most + PAGE)}>Show more (${(photos.length - most).toLocaleString("en")} left)</button>`}
    </div>
    ${picked.length > 0 && html`<${Chosen} label=${label} photos=${picked} done=${done} />`}`;
}

export function Label({ label, examples, file }) {
  const submit = (event) => {
    event.preventDefault();
    return rename(label, event.target.elements["new-name"].value.trim());
  };
  const download = async () => {
    save(await (await request("GET", "bricks", { label })).blob(), file);
    close();
  };
  return html`
    <${Dialog} id="brick" name=${label} close=${close}>
      <h2 id="brick-title">${label} <span class="quiet">${counted(examples, "photo")}</span></h2>
      ${canChange() && html`
        <form id="rename" class="buttons" onSubmit=${submit}>
          <input id="new-name" aria-label="New name" maxlength="1000" autocomplete="off" required defaultValue=${label} />
          <button>Rename</button>
        </form>`}
      <${Photos} label=${label} />
      <div class="buttons">
        ${canChange() && html`<button onClick=${() => teachMore(label)}>Teach more</button>`}
        <button onClick=${download}>Download brick</button>
        ${canChange() && html`<button onClick=${() => remove(label)}>Remove…</button>`}
        <button onClick=${close}>Close</button>
      </div>
      <${Notices} />
    <//>`;
}

// The panel that teaches labels from files, folders and the webcam.
import { json } from "./api.js";
import { addBricks } from "./bricks.js";
import { CameraButton, Video, hasCamera, snapshot } from "./camera.js";
import { Dialog } from "./dialogs.js";
import { Choose, DropZone, isBrick, photosAmong } from "./files.js";
import { noteUnfinished, settle, teach } from "./lessons.js";
import { ask, notify } from "./notices.js";
import { Preview } from "./pictures.js";
import { html } from "./preact.js";
import { counted, inspects, state, update } from "./state.js";

export function setName(name) {
  sessionStorage.setItem("name", name);
  update({ name });
}

const focusName = () => document.getElementById("label").focus();

async function take(items) {
  if (items.length && items.every(isBrick)) return addBricks(items);
  const [photos, leftOut] = await photosAmong(items);
  if (!photos.length) return notify("There are no photos in that.", { details: leftOut });
  if (photos.some(({ path }) => path.includes("/"))) return propose(photos, leftOut);
  if (state.name.trim()) return teachNamed(photos, leftOut);
  if (leftOut.length) notify("Left out:", { details: leftOut });
  update({ waiting: [...state.waiting, ...photos] });
  focusName();
}

async function teachNamed(photos, leftOut = []) {
  const typed = state.name;
  if (!typed.trim()) {
    focusName();
    throw new Error("Type the label's name first.");
  }
  const label = await settle(typed);
  const others = state.waiting.filter((photo) => !photos.includes(photo));
  if (!label) return update({ waiting: [...others, ...photos] });
  update({ waiting: others });
  const taught = await teach(new Map([[label, photos]]), { leftOut }).catch((error) => {
    update({ waiting: [...state.waiting, ...photos] });
    throw error;
  });
  if (taught && state.name === typed) setName(""); // Or the next photos would join this label by mistake.
}

// The label of each photo, by its folders. Where those have two readings, the person chooses.
async function folderLabels(photos, level) {
  try {
    return await json("POST", "folders", {}, { paths: photos.map(({ path }) => path), level });
  } catch (error) {
    if (error.code !== "folders_unclear") throw error;
    const choices = error.fields.readings.map(({ level, labels }) => [level, Object.keys(labels).slice(0, 4).join(", ")]);
    const chosen = await ask("There are folders inside folders. Which are the labels?", Object.fromEntries(choices));
    return chosen ? folderLabels(photos, Number(chosen)) : null;
  }
}

async function propose(photos, leftOut) {
  const labels = await folderLabels(photos);
  if (!labels) return;
  const groups = [...Map.groupBy(photos, (_, at) => labels[at] ?? "")].map(([name, its]) => ({ name, photos: its }));
  groups.sort((one, other) => one.name.localeCompare(other.name, undefined, { numeric: true }));
  const tops = new Set(photos.map(({ path }) => path.split("/")[0]));
  const whole = state.name.trim() || (tops.size === 1 ? [...tops][0] : "");
  if (groups.length === 1 && state.name.trim()) groups[0].name = whole;
  update({ plan: { groups, leftOut, whole } });
}

async function carryOut(groups, leftOut) {
  const lessons = new Map();
  for (const [typed, its] of Map.groupBy(groups, ({ name }) => name.trim())) {
    const photos = its.flatMap((group) => group.photos);
    const label = typed && (await settle(typed));
    if (typed && !label) return;
    if (label) lessons.set(label, [...(lessons.get(label) ?? []), ...photos]);
    else leftOut = [...leftOut, ...photos.map(({ path }) => `${path}: it was given no label.`)];
  }
  update({ plan: null });
  if (lessons.size && (await teach(lessons, { leftOut })) && lessons.has(state.name.trim())) setName("");
}

export function Plan({ groups, leftOut, whole }) {
  const close = () => update({ plan: null });
  const count = new Set(groups.map(({ name }) => name.trim()).filter(Boolean)).size;
  const submit = (event) => {
    event.preventDefault();
    return carryOut(groups, leftOut);
  };
  return html`
    <${Dialog} id="plan" name="Labels to teach" close=${close}>
      <h2>Are these the right labels?</h2>
      <p class="quiet">Change any name. Photos with no name are left out${leftOut.length ? `, with ${counted(leftOut.length, "other file")}` : ""}.</p>
      <form onSubmit=${submit}>
        <ul class="rows scrolls">
          ${groups.map((group) => html`
            <li>
              <${Preview} photo=${group.photos[0]} />
              <input list="known" maxlength="1000" value=${group.name} aria-label=${`The label of ${group.photos[0].path}`}
                title=${group.photos[0].path} onInput=${(event) => update(void (group.name = event.target.value))} />
              <span>${counted(group.photos.length, "photo")}</span>
            </li>`)}
        </ul>
        <div class="buttons">
          <button class="primary" disabled=${!count}>Teach ${counted(count, "label")}</button>
          ${whole && groups.length > 1 && html`
            <button type="button" onClick=${() => carryOut(groups.map((group) => ({ ...group, name: whole })), leftOut)}>Teach all as ${whole}</button>`}
          <button type="button" onClick=${close}>Cancel</button>
        </div>
      </form>
    <//>`;
}

export function Unfinished({ saved, rest, finish }) {
  const again = async () => {
    if ((await finish()) && rest.includes(state.name.trim())) setName("");
  };
  return html`
    <div id="unfinished" class="problem" role="alert">
      <p>A lesson was cut short. Saved: ${saved.join(", ") || "no label in full"}. Not finished: ${rest.join(", ")}.</p>
      ${!finish && html`<p>To finish, choose the same photos again. Those that were saved are not taught twice.</p>`}
      <div class="buttons">
        ${finish ? html`<button class="primary" onClick=${again}>Finish the lesson</button>` : html`
          <${Choose} folder take=${take}>Finish from a folder<//>
          <${Choose} take=${take}>Finish from photos<//>`}
        <button onClick=${() => noteUnfinished(null)}>Leave it</button>
      </div>
    </div>`;
}

export function Teach() {
  const { waiting } = state;
  const enter = (event) => event.key === "Enter" && !event.isComposing && waiting.length && teachNamed(waiting);
  const capture = async () => {
    const photo = await snapshot();
    update({ waiting: [...state.waiting, photo] });
  };
  return html`
    <${DropZone} id="teach" class="card" aria-labelledby="teach-title" take=${take}>
      <h2 id="teach-title">${inspects() ? "Teach a part" : "Teach a label"}</h2>
      <label for="label">${inspects() ? "Which part do these good pictures show?" : "What do the photos show?"}</label>
      <input id="label" list="known" autocomplete="off" maxlength="1000" placeholder="A new name, or one to teach more"
        value=${state.name} onInput=${(event) => setName(event.target.value)} onKeyUp=${enter} />
      <div class="drop">
        ${hasCamera("teach") ? html`<${Video} id="teach-video" />` : html`
          <p>Drop ${inspects() ? "pictures of good parts only" : "photos or a folder"} here. Folders can name the labels.</p>`}
        <div class="buttons">
          <${Choose} id="choose-photos" take=${take}>Choose photos<//>
          <${Choose} id="choose-folder" folder take=${take}>Choose a folder<//>
          <${CameraButton} id="teach-camera" panel="teach" />
          ${hasCamera("teach") && html`<button id="capture" class="primary" onClick=${capture}>Capture</button>`}
        </div>
      </div>
      ${waiting.length > 0 && html`
        <div id="thumbnails" class="strip">${waiting.slice(-16).map((photo) => html`<${Preview} key=${photo} photo=${photo} />`)}</div>
        <div class="buttons">
          <button id="teach-waiting" class="primary" onClick=${() => teachNamed(waiting)}>Teach ${counted(waiting.length, "photo")}</button>
          <button id="discard" onClick=${() => update({ waiting: [] })}>Discard</button>
        </div>`}
    <//>`;
}

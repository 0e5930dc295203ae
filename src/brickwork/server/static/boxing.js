// Teaching a model to find: the person boxes the objects in one picture after another.
import { Invitation, Onward, Sources } from "./bench.js";
import { MANY_BOXES } from "./boxes.js";
import { addBricks } from "./bricks.js";
import { Shutter, Video, stopCamera } from "./camera.js";
import { NameInput } from "./dialogs.js";
import { BoxEditor } from "./editor.js";
import { DropZone, isBrick } from "./files.js";
import { Icon } from "./icons.js";
import { photosAmong } from "./intake.js";
import { isLearning } from "./lessons.js";
import { ask, notify } from "./notices.js";
import { Framed, Preview } from "./pictures.js";
import { html, useEffect, useLayoutEffect, useState } from "./preact.js";
import { addSheets, canUndoMark, changeBoxes, dropSheet, proposeBoxes, proposeRest, sheetOf, showFirst, teachSheet, undoMark } from "./sheets.js";
import { newKey, state, update } from "./state.js";
import { counted, fileName, hueOf } from "./text.js";

const MIDDLE = [0.4, 0.4, 0.6, 0.6];

async function take(items) {
  if (items.length && items.every(isBrick)) return addBricks(items);
  const { photos, notes } = await photosAmong(items);
  if (!photos.length) return notify("There are no photos in that.", { notes });
  if (notes.length) notify(`Added ${counted(photos.length, "picture")}, and left some out.`, { notes });
  stopCamera();
  addSheets(photos);
}

function capture(photo) {
  addSheets([photo]);
  showFirst(sheetOf(photo));
  stopCamera();
}

function putBox(photo, box) {
  const own = { ...box, proposed: false };
  changeBoxes(photo, (boxes) => {
    const at = boxes.findIndex(({ key }) => key === box.key);
    return at < 0 ? [...boxes, own] : boxes.with(at, own);
  });
}

function removeBox(photo, box) {
  changeBoxes(photo, (boxes) => boxes.filter(({ key }) => key !== box.key));
  document.getElementById(state.asDots ? "boxes" : "add-box").focus({ preventScroll: true });
}

// A finished name is the next box's too, and that of the person's boxes that have none.
function shareName(photo, name) {
  update({ name });
  if (sheetOf(photo)) changeBoxes(photo, (boxes) => boxes.map((box) => (box.label.trim() || box.proposed ? box : { ...box, label: name })));
}

async function skip({ photo, boxes }) {
  const isWorkedOn = boxes.some(({ proposed }) => !proposed);
  if (!isWorkedOn || (await ask("Discard this picture and its boxes?", { discard: "Discard" }, { danger: "discard" }))) dropSheet(photo);
}

const BoxRow = ({ photo, box, number, isChosen, choose }) => html`
  <li class=${isChosen ? "chosen" : ""}>
    <span class=${box.label ? "number coloured" : "number"} style=${{ "--hue": String(hueOf(box.label)) }}>${number}</span>
    <${NameInput} required aria-label=${`The name of box ${number}`} placeholder="What is it?" value=${box.label}
      onFocus=${() => choose(box.key)}
      onInput=${(event) => putBox(photo, { ...box, label: event.target.value })}
      onChange=${(event) => shareName(photo, event.target.value)} />
    <button type="button" class="round" aria-label=${`Delete box ${number}`} onClick=${() => removeBox(photo, box)}>
      <${Icon} name="close" />
    </button>
  </li>`;

// Among many boxes, a row stands for all of one name.
function GroupRow({ photo, label, count }) {
  const rename = ({ target: { value } }) => {
    changeBoxes(photo, (boxes) => boxes.map((box) => (box.label === label ? { ...box, label: value } : box)));
    update({ name: value });
  };
  return html`
    <li>
      <span class=${label ? "number coloured" : "number"} style=${{ "--hue": String(hueOf(label)) }}>${count}</span>
      <${NameInput} aria-label=${`The name of all ${count} ${label}`} placeholder="What are they?" defaultValue=${label} onChange=${rename} />
    </li>`;
}

function Rows({ sheet: { photo, boxes }, chosen, choose }) {
  useLayoutEffect(() => {
    const row = document.querySelector("#box-names .chosen");
    if (row && !row.contains(document.activeElement)) row.parentElement.scrollTop = row.offsetTop - 4;
  }, [chosen]);
  const isGrouped = state.asDots || boxes.length > MANY_BOXES;
  const rowOf = (box, at) => (!isGrouped || (box.key === chosen && !state.asDots)) && html`
    <${BoxRow} key=${box.key} photo=${photo} box=${box} number=${at + 1} isChosen=${box.key === chosen} choose=${choose} />`;
  const groups = isGrouped ? [...Map.groupBy(boxes, ({ label }) => label)] : [];
  return html`
    <ol id="box-names" class="rows">
      ${boxes.map(rowOf).filter(Boolean)}
      ${groups.map(([label, { length }]) => html`<${GroupRow} key=${`all ${label}`} photo=${photo} label=${label} count=${length} />`)}
    </ol>`;
}

function advice({ boxes, wasTaught }, isLooking) {
  if (isLooking) return "The model is looking for objects…";
  if (wasTaught) return "These are the marks that were taught. Teaching again replaces them all.";
  if (state.asDots) return "A tap adds a dot, and a tap on a dot removes it. Whatever has no dot is taught as background.";
  if (boxes.some(({ proposed }) => proposed)) return "The model drew the dashed boxes. Correct them, and add any that it missed.";
  return "Drag a box around every object to find. Whatever has no box is taught as background.";
}

const showsTags = (boxes) => !state.asDots && (state.tags ?? boxes.length <= MANY_BOXES);

const Tools = ({ boxes }) => html`
  <div id="tools" class="buttons">
    <p id="running-count" aria-live="polite"><b>${boxes.length.toLocaleString("en")}</b> marked</p>
    <div class="switch" role="group" aria-label="Mark with">
      <button type="button" aria-pressed=${!state.asDots} onClick=${() => update({ asDots: false })}>Boxes</button>
      <button type="button" aria-pressed=${state.asDots} onClick=${() => update({ asDots: true })}>Dots</button>
    </div>
  </div>`;

function SheetPanel({ sheet, chosen, choose, isLooking }) {
  const { photo, boxes } = sheet;
  const add = () => {
    const key = newKey();
    putBox(photo, { key, edges: MIDDLE, label: state.name });
    document.querySelector(`[data-key="${key}"]`)?.focus();
  };
  const submit = async (event) => {
    event.preventDefault();
    const now = sheetOf(photo);
    const unnamed = now.boxes.findIndex(({ label }) => !label.trim());
    if (unnamed < 0) return teachSheet(now);
    choose(now.boxes[unnamed].key);
    throw new Error(`${state.asDots ? "Some dots have" : `Box ${unnamed + 1} has`} no name, so nothing was taught. Give a name, or delete the mark.`);
  };
  // Enter ends a name. It must not teach a picture whose other objects have no box yet.
  const keyDown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("input") || event.isComposing) return;
    event.preventDefault();
    document.getElementById("add-box").focus({ preventScroll: true });
  };
  const canTeach = boxes.length > 0 || (state.model.finds && !isLooking);
  const latest = boxes.findLast(({ proposed }) => !proposed);
  return html`
    <form class="card panel" novalidate onSubmit=${submit} onKeyDown=${keyDown}>
      <h2 id="teach-title" hidden>Mark the objects</h2>
      <${Tools} boxes=${boxes} />
      <div class="buttons">
        <button id="teach-boxes" class="primary wide" disabled=${!canTeach}>
          Teach${boxes.length ? ` ${counted(boxes.length, state.asDots ? "dot" : "box")}` : canTeach && " as empty"}
        </button>
        <button type="button" onClick=${() => skip(sheet)}>Skip</button>
      </div>
      <${Rows} sheet=${sheet} chosen=${chosen} choose=${choose} />
      ${state.asDots && boxes.some(({ label }) => label) && html`
        <label class="buttons quiet">The next dots are
          <${NameInput} id="next-name" value=${state.name} onInput=${(event) => update({ name: event.target.value })} />
        </label>`}
      <p id="box-advice" class="quiet">${advice(sheet, isLooking)}</p>
      <div class="buttons">
        <button id="find-rest" type="button" class="wide" disabled=${!latest || Boolean(state.progress.alike)}
          onClick=${() => proposeRest(photo, latest.label)}>Find the rest</button>
        <button id="add-box" type="button" onClick=${add}><${Icon} name="box" />Add a box</button>
        <button type="button" class="wide" disabled=${!canUndoMark(sheet)} onClick=${() => undoMark(sheet)}>Take back the last mark</button>
      </div>
      ${!state.asDots && html`
        <label class="choice">
          <input type="checkbox" checked=${showsTags(boxes)} onChange=${() => update({ tags: !showsTags(boxes) })} />Show the names
        </label>`}
      <small id="box-keys" class="quiet">
        The wheel, a pinch, + and − zoom. Shift and a drag pan. Arrows move a box, Shift and arrows resize it, and Delete removes it.
      </small>
    </form>`;
}

const EmptyPanel = () => html`
  <div class="card panel">
    <h2 id="teach-title">Teach it to find</h2>
    <ol class="steps">
      <li>Add pictures of the scene, as the camera will see it.</li>
      <li>Put a box or a dot on each object, and name it. After a few, the rest can be found for you.</li>
      <li>From the second picture on, the model draws the boxes and you correct them.</li>
    </ol>
    <${Onward} isNext />
  </div>`;

const Queue = ({ sheets }) => html`
  <div id="queue" class="strip" aria-label="Pictures to box">
    ${sheets.map((sheet, at) => html`
      <button key=${sheet.photo.key} aria-pressed=${at === 0} aria-label=${fileName(sheet.photo.path)} onClick=${() => showFirst(sheet)}>
        <${Preview} photo=${sheet.photo} />
      </button>`)}
  </div>`;

export function Boxing() {
  const { sheets, camera, model } = state;
  const sheet = camera ? undefined : sheets[0];
  const [chosen, choose] = useState();
  const isLooking = Boolean(sheet) && !sheet.asked && (model.finds || isLearning());
  const mayAsk = isLooking && !isLearning(); // The picture before this one is to count.
  useEffect(() => void (mayAsk && proposeBoxes(sheet.photo)), [mayAsk, sheet?.photo.key]);
  const put = (box) => {
    putBox(sheet.photo, box);
    if (state.asDots) return;
    choose(box.key);
    document.querySelector(`[data-key="${box.key}"]`)?.focus({ preventScroll: true });
  };
  return html`
    <${DropZone} id="teach" class="bench" aria-labelledby="teach-title" take=${take}>
      <div class="view">
        <div class=${camera || sheet ? "stage dark" : "stage empty"}>
          ${camera && html`<${Video} key="video" /><${Shutter} take=${capture} />`}
          ${sheet && html`
            <${Framed} key=${sheet.photo.key} photo=${sheet.photo} alt="The picture to box" side=${4096}>
              <${BoxEditor} boxes=${sheet.boxes} chosen=${chosen} choose=${choose} newLabel=${state.name}
                asDots=${state.asDots} showsTags=${showsTags(sheet.boxes)}
                put=${put} remove=${(box) => removeBox(sheet.photo, box)} />
            <//>`}
          ${!camera && !sheet && html`
            <${Invitation} icon="box" title="Drop pictures of the objects">Three to ten are a fair start, or a short clip.<//>`}
        </div>
        <${Sources} take=${take} folders isNext=${!sheet && !camera} />
        ${sheets.length > 1 && html`<${Queue} sheets=${sheets} />`}
      </div>
      ${sheet ? html`<${SheetPanel} sheet=${sheet} chosen=${chosen} choose=${choose} isLooking=${isLooking} />` : html`<${EmptyPanel} />`}
    <//>`;
}

// Teaching by name: photos and frames gather where they can be seen and removed, and are then taught as one label.
import { form, json } from "./api.js";
import { Invitation, Onward, Sources } from "./bench.js";
import { addBricks } from "./bricks.js";
import { Shutter, Video } from "./camera.js";
import { NameInput } from "./dialogs.js";
import { DropZone, isBrick } from "./files.js";
import { Icon } from "./icons.js";
import { photosAmong } from "./intake.js";
import { settle } from "./labelling.js";
import { isLearning, teach } from "./lessons.js";
import { announce, ask, notify, showProgress } from "./notices.js";
import { Preview } from "./pictures.js";
import { propose } from "./plan.js";
import { html } from "./preact.js";
import { answerLabels, purpose, state, update } from "./state.js";
import { counted, fileName } from "./text.js";

const WORDS = {
  naming: {
    title: "Teach a label",
    invitation: "Drop photos of one thing",
    hint: "Five or more, or a short clip. Folders can name several labels at once.",
    question: "What do the photos show?",
    example: "Such as Kiwi",
  },
  flaws: {
    title: "Teach a part",
    invitation: "Drop pictures of good parts",
    hint: "Eight or more, or a short clip. Take them as the real ones will be taken.",
    question: "Which part do these good pictures show?",
    example: "Such as Washer",
  },
};

const add = (photos) => update({ waiting: [...state.waiting, ...photos] });
const takeOut = (photos) => update({ waiting: state.waiting.filter((photo) => !photos.includes(photo)) });

async function take(items) {
  if (items.length && items.every(isBrick)) return addBricks(items);
  const { photos, notes } = await photosAmong(items);
  if (!photos.length) return notify("There are no photos in that.", { notes });
  if (photos.some(({ path }) => path.includes("/"))) return propose(photos, notes);
  if (notes.length) notify(`Added ${counted(photos.length, "photo")}, and left some out.`, { notes });
  add(photos);
  document.getElementById("label")?.focus({ preventScroll: true });
}

async function teachWaiting(photos, typed) {
  const label = await settle(typed);
  if (!label || !state.waiting.includes(photos[0])) return;
  const giveBack = (rest) => update({ waiting: [...rest, ...state.waiting], name: state.name || typed });
  const taught = teach([{ label, photos }], { giveBack });
  takeOut(photos);
  update({ name: "" }); // Or the next photos would join this label by mistake.
  await taught;
}

async function teachByWords(typed) {
  if (!typed.trim()) throw new Error("Type the label's name first.");
  const label = await settle(typed);
  const field = { label: "Its name, or a few words such as “a brown, furry kiwi fruit”", value: label, suggestions: [] };
  const lines = ["Words are a start. A few photos make the label much surer."];
  const words = label && (await ask(`What does ${label} look like?`, { teach: "Teach the words" }, { field, lines }));
  if (!words) return;
  showProgress("words", `Learning ${label}`);
  const outcome = await json("POST", "learn", {}, form([], { label, words })).finally(() => showProgress("words"));
  if (!state.waiting.length) update({ name: "" });
  await announce(outcome.step ? `Taught ${label} as “${words}”.` : "The model already had that.", outcome);
}

async function discard(photos) {
  if (await ask(`Discard ${counted(photos.length, "photo")}?`, { discard: "Discard" }, { danger: "discard" })) takeOut(photos);
}

function Tray({ photos }) {
  const remove = (photo, at) => {
    takeOut([photo]);
    const buttons = document.querySelectorAll("#tray button");
    (buttons[Math.min(at, buttons.length - 1)] ?? document.getElementById("choose-photos")).focus();
  };
  return html`
    <ul id="tray" class="photos" aria-label="Photos to teach">
      ${photos.map((photo, at) => html`
        <li key=${photo.key} title=${photo.path}>
          <${Preview} photo=${photo} />
          <button type="button" class="corner" aria-label=${`Remove ${fileName(photo.path)}`} onClick=${() => remove(photo, at)}>
            <${Icon} name="close" />
          </button>
        </li>`)}
    </ul>`;
}

function advice() {
  const { waiting, camera } = state;
  const count = answerLabels().length;
  if (waiting.length) return "Remove any that do not belong, before you teach them.";
  if (isLearning()) return "The model is learning. You can add the next photos meanwhile.";
  if (camera) return "Hold the button, and turn the thing slowly to show it from all sides.";
  if (count === 1 && purpose() === "naming") return "Now teach a second label, so that there is something to tell apart.";
  return count ? "Add photos for a new label, or for one that needs more." : "Start by adding photos, or use the camera.";
}

export function Teach() {
  const { waiting, camera, name } = state;
  const words = WORDS[purpose() ?? "naming"];
  const submit = (event) => {
    event.preventDefault();
    return teachWaiting(waiting, name);
  };
  return html`
    <${DropZone} id="teach" class="bench" aria-labelledby="teach-title" take=${take}>
      <div class="view">
        <div class=${camera ? "stage dark" : waiting.length ? "stage" : "stage empty"}>
          ${camera && html`<${Video} key="video" /><${Shutter} records take=${(photo) => add([photo])} />`}
          ${!camera && waiting.length > 0 && html`<${Tray} photos=${waiting} />`}
          ${!camera && !waiting.length && html`<${Invitation} title=${words.invitation}>${words.hint}<//>`}
        </div>
        <${Sources} take=${take} folders isNext=${!waiting.length && !camera} />
      </div>
      <form class="card panel" onSubmit=${submit}>
        <h2 id="teach-title">${words.title}</h2>
        <label class="field">
          ${words.question}
          <${NameInput} id="label" required placeholder=${words.example}
            value=${name} onInput=${(event) => update({ name: event.target.value })} />
        </label>
        <div class="buttons">
          <button id="teach-waiting" class="primary wide" disabled=${!waiting.length}>
            Teach${waiting.length > 0 && ` ${counted(waiting.length, "photo")}`}
          </button>
          <button type="button" disabled=${!waiting.length} onClick=${() => discard(waiting)}>Discard</button>
        </div>
        ${camera && waiting.length > 0 && html`<${Tray} photos=${waiting} />`}
        <p class="quiet">${advice()}</p>
        ${purpose() !== "flaws" && html`<button type="button" class="link" onClick=${() => teachByWords(name)}>Teach it by its name or a few words</button>`}
        <${Onward} isNext=${!waiting.length} />
      </form>
    <//>`;
}

// Pictures that wait for their boxes. A sheet is { photo, boxes, asked, wasTaught }, and the first is on the stage.
import { form, json, rowsFor } from "./api.js";
import { boxesIn, hasArea, inPixels, inShares, middleOf } from "./boxes.js";
import { itemOf } from "./files.js";
import { settleAll } from "./labelling.js";
import { teach } from "./lessons.js";
import { ask, notify, showProgress } from "./notices.js";
import { bitmapOf, jpegOf } from "./pictures.js";
import { newKey, state, update } from "./state.js";
import { counted } from "./text.js";
import { plain } from "./wording.js";

const taughtPhotos = new Map(); // By path, until the page is left. The model does not keep whole pictures.
const boxesBefore = new WeakMap(); // For a list of boxes, the list before a mark was last added, moved or removed.

export const sheetOf = (photo) => state.sheets.find((sheet) => sheet.photo.key === photo.key);
export const dropSheet = (photo) => update({ sheets: state.sheets.filter((sheet) => sheet.photo.key !== photo.key) });
export const showFirst = (sheet) => update({ sheets: [sheet, ...state.sheets.filter(({ photo }) => photo.key !== sheet.photo.key)] });
export const addSheets = (photos) => update({ sheets: [...state.sheets, ...photos.map((photo) => ({ photo, boxes: [], asked: false }))] });
export const photoCalled = (name) => [...taughtPhotos].findLast(([path]) => path === name || path.endsWith(`/${name}`))?.[1];

export function revise(photo, changes) {
  update({ sheets: state.sheets.map((sheet) => (sheet.photo.key === photo.key ? { ...sheet, ...changes } : sheet)) });
}

// Once the person has touched the boxes, the model proposes none.
export function changeBoxes(photo, change) {
  const { boxes } = sheetOf(photo);
  const changed = change(boxes);
  if (changed.length !== boxes.length || changed.some((box, at) => box.edges !== boxes[at].edges)) boxesBefore.set(changed, boxes);
  else if (boxesBefore.has(boxes)) boxesBefore.set(changed, boxesBefore.get(boxes));
  revise(photo, { boxes: changed, asked: true });
}

export const canUndoMark = ({ boxes }) => boxesBefore.has(boxes);
export const undoMark = (sheet) => canUndoMark(sheet) && revise(sheet.photo, { boxes: boxesBefore.get(sheet.boxes) });

// Work in progress on the picture is never replaced.
export function openSheet(photo) {
  showFirst(sheetOf(photo) ?? { photo, boxes: [], asked: false });
  update({ tab: "teach", opened: null });
}

// The photo to send, its size, and the boxes that were `taught` on it, or null.
// Browsers and the server turn only a JPEG alike, so others go as they are shown, unless the model knows the file.
async function asKnown(photo) {
  const image = await bitmapOf(photo);
  const size = [image.width, image.height];
  const shown = photo.file.type === "image/jpeg" ? photo : itemOf(jpegOf(image, ...size), photo.path);
  image.close();
  for (const sent of state.model.finds && !state.offline ? new Set([photo, shown]) : []) {
    const taught = await json("POST", "boxes", {}, form([sent])).catch(() => null);
    if (taught) return { sent, size, taught };
  }
  return { sent: shown, size, taught: null };
}

// A picture that was taught gets those boxes. Any other gets the model's own, but never in place of the person's.
export async function proposeBoxes(photo) {
  const offer = (changes) => sheetOf(photo)?.asked === false && revise(photo, changes);
  try {
    const { size, taught } = await asKnown(photo);
    if (taught) return offer({ wasTaught: true, boxes: taught.map(({ box, label }) => ({ key: newKey(), edges: inShares(box, size), label })) });
    const [answer] = await rowsFor("find", {}, [photo]);
    if (answer.error) throw new Error(`${photo.path}: ${plain(answer)}`);
    offer({ boxes: boxesIn(answer) });
  } finally {
    revise(photo, { asked: true });
  }
}

const asSent = (edges, size) => inPixels(hasArea(edges) ? edges : middleOf(edges), size);

// From the person's marks of one label, to the rest of its objects. Earlier proposals for it give way.
export async function proposeRest(photo, label) {
  const own = () => sheetOf(photo).boxes.filter((box) => !(box.proposed && box.label === label));
  showProgress("alike", "Looking for the rest…");
  try {
    const { sent, size } = await asKnown(photo);
    const marks = own().filter((box) => box.label === label).map(({ edges }) => ({ box: asSent(edges, size) }));
    const found = await json("POST", "alike", {}, form([sent], { boxes: JSON.stringify([marks]) }));
    if (!sheetOf(photo)) return;
    const isTaken = ([left, top, right, bottom]) => own().map(({ edges }) => middleOf(edges)).some(([x, y]) => left < x && x < right && top < y && y < bottom);
    const fresh = found.map((box) => inShares(box, size)).filter((edges) => !isTaken(edges));
    changeBoxes(photo, () => [...own(), ...fresh.map((edges) => ({ key: newKey(), edges, label, proposed: true }))]);
    notify(fresh.length ? `Proposed ${counted(fresh.length, "object")} besides your own. Correct them before you teach.` : "Nothing else looks like those.");
  } finally {
    showProgress("alike");
  }
}

function confirmEmpty() {
  const lines = ["All of it is then taught as background. Anything in it that should be found needs a box first."];
  return ask("Is there nothing to find in this picture?", { empty: "Teach it as empty" }, { lines });
}

export async function teachSheet(sheet) {
  if (!sheet.boxes.length && !(await confirmEmpty())) return;
  const labelOf = await settleAll(sheet.boxes.map(({ label }) => label));
  if (!labelOf) return;
  const { sent, size } = await asKnown(sheet.photo);
  if (!sheetOf(sheet.photo)) return; // A second press, while the first was under way.
  const boxes = sheet.boxes.map(({ edges, label }) => ({ box: asSent(edges, size), label: labelOf.get(label) }));
  const taught = teach([{ boxes, photos: [sent] }], { giveBack: () => showFirst(sheet) });
  taughtPhotos.set(sheet.photo.path, sheet.photo);
  dropSheet(sheet.photo);
  await taught;
}
